"""What `rank evaluate` does not show on CAMUS: 270 labels, noisy merge-sort labels, and unfamiliar images."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from printing import table
from scipy.stats import rankdata

from scanworthy.batch.workers import Workers
from scanworthy.cli.encoders import load_encoder
from scanworthy.rank.evaluation import experiments, findings
from scanworthy.rank.evaluation.experiments import Experiment
from scanworthy.rank.labels import Example, read_labels
from scanworthy.rank.training import validation
from scanworthy.rank.training.features import encode
from scanworthy.rank.training.methods import DEFAULT, METHODS
from scanworthy.rank.training.train import FAMILIAR_SHARE
from scanworthy.stats import spearman
from scanworthy.study.mergesort import Replay, merge_sort
from scanworthy.tables.reading import read_table
from scanworthy.training.standardising import familiar_distance

TASTE, NOISE = 0.732, 0.598  # The simulated rater of annotation_effort.py.


def few_labels(data, untuned):
    folds = data.folds(10, 0)
    done = experiments.run({method: Experiment(method, data, folds, 0, most=270) for method in METHODS}, Workers())
    calibration = {row["method"]: row for row in findings.calibration(data, done, folds)[0]}
    rows = [
        {key: value for key, value in row.items() if key.startswith(("method", "spearman", "lead"))}
        | {"untuned patients": spearman(data.percentiles[untuned], done[row["method"]].scores[untuned])}
        | {key: calibration[row["method"]][key] for key in ("calibration_error", "log_loss", "dropout_log_loss")}
        for row in findings.cross_validation(data, done, [], 0)
    ]
    table("Each of 10 folds trains on 270 random frames", rows)
    whole = experiments.run({method: Experiment(method, data, folds, 0) for method in (DEFAULT, "ridge")}, Workers())
    figures = {m: spearman(data.percentiles[untuned], held.scores[untuned]) for m, held in whole.items()}
    table("All the labels, on the untuned patients", [figures])


def merge_sorted(quality, rng):
    """One simulated rater's percentiles, by the paper's scheme."""
    seen = quality + rng.normal(0, TASTE, len(quality))
    sort = Replay(merge_sort([list(range(len(quality)))], 6), [])
    while sort.question:
        sort.learn(sorted(sort.question, key=lambda item: -seen[item] - rng.normal(0, NOISE)))
    return 1 - (np.argsort(sort.ranking) + 0.5) / len(quality)


def noisy_labels(data, repeats=5):
    plan, agreement = {}, []
    for repeat in range(repeats):
        rng, tested = np.random.default_rng(repeat), data.folds(repeats, 0) == repeat
        rows = np.concatenate([rng.permutation(np.flatnonzero(~tested))[:300], np.flatnonzero(tested)])
        part, folds = data[rows], tested[rows] - 1
        grades = part.percentiles[:300]
        noisy = merge_sorted((grades - grades.mean()) / grades.std(), rng)
        agreement.append(spearman(grades, noisy))
        for name, labels in (("grades", (rankdata(grades) - 0.5) / 300), ("merge sort", noisy)):
            relabelled = replace(part, percentiles=np.concatenate([labels, part.percentiles[300:]]))
            plan |= {(method, name, repeat): Experiment(method, relabelled, folds, repeat) for method in METHODS}
    done = experiments.run(plan, Workers())
    figures = {key: spearman(plan[key].data.percentiles[300:], held.scores) for key, held in done.items()}
    rows = [
        {"method": method}
        | {
            name: float(np.mean([figures[method, name, n] for n in range(repeats)]))
            for name in ("grades", "merge sort")
        }
        for method in METHODS
    ]
    title = f"Spearman with the grades of unseen patients, after 300 labels. The sort agrees with the grades at {np.mean(agreement):.2f}"
    table(title, sorted(rows, key=lambda row: -row["merge sort"]))


def unfamiliar(name, data, foreign):
    unseen = data.folds(3, 1) == 0
    limit = familiar_distance(validation.cross_validate(data[~unseen], DEFAULT, 0).distances, FAMILIAR_SHARE)
    scorer = METHODS[DEFAULT](data[~unseen], 0)
    own, other = (
        float(np.mean(validation.predict(scorer, part, 0).distances > limit)) for part in (data[unseen], foreign)
    )
    return {"model": name, "unseen patients": own, "the other kind": other}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder, encoder = parser.parse_args().data, load_encoder(None)
    echo, taken = encode([(read_labels(folder / "camus" / "grades.csv"), None)], [encoder], with_ladders=True)
    # The default was designed on the patients whose number leaves 0, 1 or 2 over 8.
    few_labels(echo, np.array([int(example.patient[-4:]) % 8 >= 3 for _, example in taken]))
    noisy_labels(echo)

    # There are no fetal grades, and familiarity does not depend on the labels.
    rows = read_table(folder / "fetal-planes" / "planes.csv", ("image", "plane"))
    examples = [Example(row.file("image"), None, row.cells["patient"], "", row.number % 2) for row in rows]
    fetal, planes = encode([(examples, None)], [encoder])[0], np.array([row.cells["plane"] for row in rows])
    heads, femurs = (fetal[planes == f"Fetal {name}"] for name in ("brain", "femur"))
    table(
        "Marked unfamiliar",
        [unfamiliar("echo, and fetal images", echo, fetal), unfamiliar("heads, and femurs", heads, femurs)],
    )


if __name__ == "__main__":
    main()
