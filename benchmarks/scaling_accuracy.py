"""Held-out choices by people: our scaling beside choix at its best setting, by log loss in five folds."""

import argparse
from collections import defaultdict
from pathlib import Path

import choix
import numpy as np
from scipy.special import expit

from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.posterior import scale
from scanworthy.tables.reading import read_table

ALPHAS = (0.001, 0.01, 0.03, 0.1, 0.3, 1)
# Each file's two conditions, and whether the first was chosen.
STUDIES = {
    "ex3_tmo_cmp_data.csv": lambda c: (c["condition_a"], c["condition_b"], c["is_a_selected"] == "1"),
    "lf_quality_pwcmps.csv": lambda c: (
        c["dist_type1"] + c["dist_level1"],
        c["dist_type2"] + c["dist_level2"],
        c["selected"] == "1",
    ),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
folder = parser.parse_args().data / "pairwise"
print("| study | choices | ours | ours, ignoring who chose | choix, best | its setting |\n" + "| --- " * 6 + "|")
for name, parse in STUDIES.items():
    scenes, chances = defaultdict(list), defaultdict(list)
    for row in read_table(folder / name, ("observer", "scene")):
        a, b, first = parse(row.cells)
        if a != b:
            scenes[row.cells["scene"]].append((*((a, b) if first else (b, a)), row.cells["observer"]))
    for choices in scenes.values():
        items, pairs = np.unique([choice[:2] for choice in choices], return_inverse=True)
        pairs, observers = pairs.reshape(-1, 2), np.array([choice[2] for choice in choices])
        folds = np.random.default_rng(0).permutation(len(pairs)) % 5
        for fold in range(5):
            seen, unseen = folds != fold, folds == fold
            for key, raters in (("ours", observers), ("pooled", np.full(len(pairs), ""))):
                fitted = scale(
                    len(items), [Judgement(tuple(p), r) for p, r in zip(pairs[seen], raters[seen], strict=True)]
                )
                for rater in np.unique(raters[unseen]):
                    chances[key] += list(fitted.chance(rater, *pairs[unseen & (raters == rater)].T))
            for alpha in ALPHAS:
                for fit in (choix.ilsr_pairwise, choix.opt_pairwise):
                    scores = fit(len(items), pairs[seen].tolist(), alpha=alpha)
                    chances[f"{fit.__name__}, alpha {alpha}"] += list(expit(-np.diff(scores[pairs[unseen]])[:, 0]))
    losses = {key: -np.log(values).mean() for key, values in chances.items()}
    best = min(losses.keys() - {"ours", "pooled"}, key=losses.get)
    print(
        f"| {name} | {len(chances['ours'])} | {losses['ours']:.4f} | {losses['pooled']:.4f} | {losses[best]:.4f} | {best} |",
        flush=True,
    )
