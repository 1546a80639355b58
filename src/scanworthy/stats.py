"""Correlations, the area under a ROC curve, ridge regression, and intervals by bootstrap over patients."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import stats
from scipy.sparse.linalg import lsqr

DRAWS = 300
_ENDS = (0.025, 0.975)


def resamples(groups: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Rows of whole groups, drawn with replacement."""
    numbers, rng = np.unique(groups, return_inverse=True)[1], np.random.default_rng(seed)
    count, rows = numbers.max() + 1, np.arange(len(groups))
    for _ in range(DRAWS):
        yield rows.repeat(np.bincount(rng.integers(count, size=count), minlength=count)[numbers])


def ends(draws: np.ndarray) -> tuple[float, float]:
    """The 95% interval of those draws that are defined."""
    defined = draws[~np.isnan(draws)]
    low, high = np.quantile(defined, _ENDS) if defined.size else (np.nan, np.nan)
    return float(low), float(high)


def with_interval(figure: Callable[[np.ndarray], float], groups: np.ndarray, seed: int) -> tuple[float, float, float]:
    """A figure of some rows, on them all, and its 95% interval."""
    if not len(groups):
        return np.nan, np.nan, np.nan
    draws = np.array([figure(rows) for rows in resamples(groups, seed)], dtype=float)
    return float(figure(np.arange(len(groups)))), *ends(draws)


def pearson(labels: np.ndarray, scores: np.ndarray) -> float:
    """NaN if the labels all tie, and 0 if the scores do."""
    if len(labels) < 2 or not np.ptp(labels):
        return np.nan
    return float(np.corrcoef(labels, scores)[0, 1]) if np.ptp(scores) else 0.0


def spearman(labels: np.ndarray, scores: np.ndarray) -> float:
    return pearson(stats.rankdata(labels), stats.rankdata(scores))


def auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive outscores a negative; a tie counts one half. NaN without both."""
    count = int(positive.sum())
    if not 0 < count < len(positive):
        return np.nan
    return float((stats.rankdata(scores)[positive].sum() - count * (count + 1) / 2) / (count * (len(positive) - count)))


def ridge_weights(features: np.ndarray, targets: np.ndarray, penalty: float, tolerance: float = 1e-8) -> np.ndarray:
    """The w that minimises `|features @ w - (targets - their mean)|² + penalty |w|²`, for centred features.

    Solved by LSQR (Paige and Saunders 1982), which suits wide and tall tables alike and needs no extra.
    """
    centred = (targets - targets.mean()).astype(features.dtype)
    return lsqr(features, centred, penalty**0.5, atol=tolerance, btol=tolerance)[0]
