"""Decisions that the adaptive strategy needs to match the paper's merge sort, with simulated raters."""

import argparse
import math
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from scipy.stats import spearmanr

from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.posterior import scale
from scanworthy.study import adaptive, probes
from scanworthy.study.mergesort import Replay, merge_sort
from scanworthy.study.store import Entry

ITEMS, TASTE, NOISE = 300, 0.732, 0.598
# Raters, whether features guide them, and the totals of decisions at which to measure.
CASES = [(1, False, range(600, 1801, 150)), (3, False, range(1800, 4951, 450)), (3, True, range(1350, 3601, 450))]


class Panel:
    """Simulated raters: true quality, plus a lasting taste for each item, plus fresh noise at each showing."""

    def __init__(self, seed, raters, items=ITEMS):
        self.rng = np.random.default_rng(seed)
        self.quality = self.rng.normal(size=items)
        self.own = {str(name): self.quality + self.rng.normal(0, TASTE, items) for name in range(raters)}
        # 32 features of which the best mixture correlates with quality at 0.7.
        hidden = self.rng.normal(size=(items, 32))
        hidden[:, 0] = 0.7 * self.quality + math.sqrt(1 - 0.7**2) * hidden[:, 0]
        self.features = hidden @ np.linalg.qr(self.rng.normal(size=(32, 32)))[0]

    def judge(self, rater, items):
        seen = self.own[rater][list(items)] + self.rng.normal(0, NOISE, len(items))
        return Judgement(tuple(items[index] for index in np.argsort(-seen)), rater)

    def accuracy(self, scores):
        return spearmanr(scores, self.quality)[0]


def sort(seed, raters):
    """Decisions, and accuracy by the sorts' mean rank and by refitting every judgement."""
    panel, judgements, ranks = Panel(seed, raters), [], []
    for rater in panel.own:
        replay = Replay(merge_sort([panel.rng.permutation(ITEMS).tolist()], 6), [])
        while replay.question:
            judgements.append(panel.judge(rater, replay.question))
            replay.learn(judgements[-1].order)
        ranks.append(np.argsort(replay.ranking))
    decisions = sum(math.log2(math.factorial(len(judgement.order))) for judgement in judgements)
    return decisions, panel.accuracy(-np.mean(ranks, axis=0)), panel.accuracy(scale(ITEMS, judgements).quality.mean)


def adapt(seed, raters, guided, totals):
    """Accuracy, the intervals' coverage and the answers left, at each total. Hidden questions count too."""
    panel, judgements, figures = Panel(seed, raters), [], []
    features, logs = panel.features if guided else None, {rater: [] for rater in panel.own}
    batch = adaptive.answers_between_fits(ITEMS)
    for answered in range(totals[-1] // raters):
        if answered % batch == 0:
            fitted = scale(ITEMS, judgements, features, seed=answered, rough=True)
            queues = {rater: adaptive.informative_pairs(fitted, rater, batch, panel.rng) for rater in panel.own}
        for rater in panel.own:
            kind, items = probes.probe(logs[rater], range(ITEMS), seed) or ("", queues[rater].pop(0))
            judgements.append(panel.judge(rater, items))
            logs[rater].append(Entry("", rater, "order", judgements[-1].order, kind))
        if len(judgements) in totals:
            final = scale(ITEMS, judgements, features)
            # One rater can only reveal their own values, on the scale where those have variance 1.
            truth = panel.quality if raters > 1 else panel.own["0"] / math.hypot(1, TASTE)
            (low, high), truth, first = final.quality.interval, truth - truth.mean(), final.raters["0"]
            left = adaptive.answers_left(final, "0", answered + 1)
            figures.append(
                [
                    panel.accuracy(final.quality.mean),
                    np.mean((low <= truth) & (truth <= high)),
                    left,
                    first.noise,
                    first.taste,
                ]
            )
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ProcessPoolExecutor(options.jobs) as pool:
        for raters, guided, totals in CASES:
            decisions, own_order, refit = np.mean(list(pool.map(partial(sort, raters=raters), seeds)), axis=0)
            curve = np.mean(list(pool.map(partial(adapt, raters=raters, guided=guided, totals=totals), seeds)), axis=0)
            print(
                f"\n{raters} raters{', with features' * guided}. Merge sort: {decisions:.0f} decisions, Spearman {own_order:.3f} (refitted, {refit:.3f})"
            )
            print("| decisions | Spearman | 90% intervals cover | answers left | noise | taste |")
            for total, figures in zip(totals, curve, strict=True):
                print(f"| {total} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |")
            for name, target in (("its own order", own_order), ("its refit", refit)):
                needed = np.interp(target, np.maximum.accumulate(curve[:, 0]), totals, left=np.nan, right=np.nan)
                print(f"Matches {name} at {needed:.0f} decisions: {decisions / needed:.2f}x fewer", flush=True)
