"""The ranking paper's six metrics. Each takes labels and scores, higher is better, and is NaN if the labels tie."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from scanworthy.stats import pearson, spearman

Metric = Callable[[np.ndarray, np.ndarray], float]


def kendall(labels: np.ndarray, scores: np.ndarray) -> float:
    """Tau-b, which allows for ties."""
    if not np.ptp(labels) or not np.ptp(scores):
        return pearson(labels, scores)
    return float(stats.kendalltau(labels, scores).statistic)


def pair_accuracy(labels: np.ndarray, scores: np.ndarray) -> float:
    """The share of pairs with different labels that the scores order rightly; tied scores count one half."""

    def untied_pairs(values: np.ndarray) -> float:
        return float(len(values) ** 2 - np.square(np.unique(values, return_counts=True)[1]).sum())

    return (1 + kendall(labels, scores) * (untied_pairs(scores) / (untied_pairs(labels) or 1)) ** 0.5) / 2


def ndcg(labels: np.ndarray, scores: np.ndarray, top: int) -> float:
    """The gain is the label's percentile and the discount `1 / log2(1 + place)`. Tied scores share their places."""
    if not np.ptp(labels):
        return np.nan
    discounts = 1 / np.log2(np.arange(len(labels)) + 2) * (np.arange(len(labels)) < top)
    _, ties, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    gains = (np.bincount(ties, labels) / sizes).repeat(sizes)
    return float(gains @ discounts / (np.sort(labels)[::-1] @ discounts))


METRICS: dict[str, Metric] = {
    "spearman": spearman,
    "pair_accuracy": pair_accuracy,
    "pearson": pearson,
    "kendall": kendall,
    "ndcg_3": lambda labels, scores: ndcg(labels, scores, 3),
    "ndcg_5": lambda labels, scores: ndcg(labels, scores, 5),
}


def within(metric: Metric, labels: np.ndarray, scores: np.ndarray, sets: np.ndarray) -> float:
    """The metric within each set, averaged by the sets' sizes."""
    numbers, sizes = np.unique(sets, return_counts=True)
    figures = np.array([metric(labels[sets == number], scores[sets == number]) for number in numbers])
    defined = ~np.isnan(figures)
    return float(np.average(figures[defined], weights=sizes[defined])) if defined.any() else np.nan


def reliability(chances: np.ndarray, bins: int = 10) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the chances given to what then happened: each bin's mean chance, frequency and share of the pairs.

    Every pair counts both ways round, since which image is called A is arbitrary.
    """
    # Rounded, or float32's 1 - 0.6 would fall just short of the bin that 0.4 is in.
    both = np.concatenate([chances, 1 - chances]).astype(float).round(6)
    happened = np.repeat([1.0, 0.0], len(chances))
    places = np.unique(np.minimum((both * bins + 1e-9).astype(int), bins - 1), return_inverse=True)[1]
    counts = np.bincount(places)
    return np.bincount(places, both) / counts, np.bincount(places, happened) / counts, counts / counts.sum()


def calibration_error(chances: np.ndarray) -> float:
    said, happened, shares = reliability(chances)
    return float(np.abs(said - happened) @ shares)


def log_loss(chances: np.ndarray) -> float:
    """A chance of 0 counts as 0.001."""
    return float(-np.log(chances.clip(1e-3)).mean())
