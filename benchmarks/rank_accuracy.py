"""The ranker on patients kept out of training, through `rank train` and `Ranker`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import spearmanr
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scanworthy.images.pixels import encoder_input
from scanworthy.rank import Ranker
from scanworthy.rank.labels import read_labels
from scanworthy.tables import read_table, write_table
from scanworthy.training.rank.encoders import DEFAULT_ENCODER, load_encoder
from scanworthy.training.rank.train import train

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
data = parser.parse_args().data.resolve()
camus = read_table(data / "camus" / "grades.csv", ("image", "grade"))
fetal = read_table(data / "fetal-planes" / "planes.csv", ("image", "plane"))


def folds(rows):
    patients = [row.cells["patient"] for row in rows]
    for parts in GroupKFold(5, shuffle=True, random_state=0).split(rows, groups=patients):
        yield [[rows[index] for index in part] for part in parts]


def trained(rows, grades, recipe="default"):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "labels.csv")
        cells = [
            {"image": row.file("image"), "patient": row.cells["patient"], "grade": grade}
            for row, grade in zip(rows, grades, strict=True)
        ]
        write_table(table, list(cells[0]), cells)
        train(read_labels(table), table, Path(folder, "model"), recipe_name=recipe)
        return Ranker.load(Path(folder, "model"))


def scored(ranker, rows):
    return ranker.score(row.file("image") for row in rows)


def unfamiliar(scores):
    return f"{np.mean([score.unfamiliar for score in scores]):.1%}"


def grades(rows):
    return np.array([int(row.cells["grade"]) for row in rows])


def report(recipe, values, figures, rows):
    # The default's settings were chosen on the patients whose number leaves 0, 1 or 2 over 8.
    untuned = np.array([int(row.cells["patient"][-4:]) % 8 >= 3 for row in rows])
    pooled = [spearmanr(values[part], grades(rows)[part])[0] for part in (slice(None), untuned)]
    print(
        f"| {recipe} | {np.mean(figures):.3f} | {min(figures):.3f}, {max(figures):.3f} | {pooled[0]:.3f} | {pooled[1]:.3f} |"
    )


print(
    "| recipe | Spearman, mean of folds | lowest, highest | pooled | pooled, untuned patients |\n" + "| --- " * 5 + "|"
)
for recipe in ("paper", "default"):
    rows, scores, figures, foreign = [], [], [], []
    for seen, unseen in folds(camus):
        ranker = trained(seen, grades(seen).tolist(), recipe)
        rows, scores = rows + unseen, scores + scored(ranker, unseen)
        figures.append(spearmanr([s.score for s in scores[-len(unseen) :]], grades(unseen))[0])
        foreign += scored(ranker, fetal) if recipe == "default" else []
    report(recipe, np.array([score.score for score in scores]), figures, rows)

encoder, pooled, figures = load_encoder(DEFAULT_ENCODER), [], []
for seen, unseen in folds(camus):
    x, new = (
        [encoder.features(encoder_input(Image.open(row.file("image")), 224)) for row in part] for part in (seen, unseen)
    )
    predicted = make_pipeline(StandardScaler(), Ridge(2.5 * len(x[0]))).fit(x, grades(seen)).predict(new)
    pooled, figures = [*pooled, *predicted], [*figures, spearmanr(predicted, grades(unseen))[0]]
report("ridge regression", np.array(pooled), figures, rows)
print(f"\nUnfamiliar under an echo model: unseen echo {unfamiliar(scores)}, fetal {unfamiliar(foreign)}")

heads, femurs = ([row for row in fetal if row.cells["plane"] == f"Fetal {name}"] for name in ("brain", "femur"))
own, foreign = [], []
for seen, unseen in folds(heads):
    # There are no fetal grades, and familiarity does not depend on the labels.
    ranker = trained(seen, [int(row.cells["brain_plane"] == "Trans-thalamic") for row in seen])
    own, foreign = own + scored(ranker, unseen), foreign + scored(ranker, femurs)
print(f"Unfamiliar under a head model: unseen heads {unfamiliar(own)}, femurs {unfamiliar(foreign)}")
