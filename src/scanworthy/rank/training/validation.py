"""Scores of patients whom a model did not see, and what is calibrated on them."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from scipy import optimize

from scanworthy.progress import track
from scanworthy.rank import metrics
from scanworthy.rank.preference import dropout_masks, log_odds
from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.kernels import best_block
from scanworthy.rank.training.methods import METHODS
from scanworthy.rank.training.networks.scorer import Scorer
from scanworthy.stats import with_interval

FOLDS = 5
_MAX_PAIRS = 100_000
_SLOPE_PRIOR_SD = 8.0


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For each row, from the fit that did not see it: its fold, score, passes (n, passes), distance and encoder."""

    folds: np.ndarray
    scores: np.ndarray
    passes: np.ndarray
    distances: np.ndarray
    blocks: np.ndarray

    @classmethod
    def joined(cls, folds: np.ndarray, parts: list[HeldOut]) -> HeldOut:
        """From a part for each fold, in order."""
        places = np.argsort(np.argsort(folds, kind="stable"))
        return cls(folds, *(np.concatenate([getattr(p, f.name) for p in parts])[places] for f in fields(cls)[1:]))


def predict(scorer: Scorer, data: Dataset, seed: int, block: int = 0) -> HeldOut:
    with torch.no_grad():
        masks = torch.from_numpy(dropout_masks(scorer.head.units, seed))
        scores, distances = (part.numpy() for part in scorer(torch.from_numpy(data.features), masks))
    return HeldOut(np.zeros(len(data), int), scores[0], scores[1:].T, distances, np.full(len(data), block))


def fit_and_predict(method: str, training: Dataset, unseen: Dataset, seed: int) -> HeldOut:
    """The encoder is chosen on the training rows alone, as every setting is."""
    block = best_block(training, seed)
    return predict(METHODS[method](training.block(block), seed), unseen.block(block), seed, block)


def cross_validate(data: Dataset, method: str, seed: int) -> HeldOut:
    folds = data.folds(FOLDS, seed)
    parts = [
        fit_and_predict(method, data[folds != fold], data[folds == fold], seed)
        for fold in track(range(FOLDS), "Cross-validating")
    ]
    return HeldOut.joined(folds, parts)


def measure(metric: metrics.Metric, data: Dataset, scores: np.ndarray, seed: int) -> tuple[float, float, float]:
    """Within each set, with its interval."""
    return with_interval(
        lambda r: metrics.within(metric, data.percentiles[r], scores[r], data.sets[r]), data.groups, seed
    )


def preferences(data: Dataset, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows, better and worse, that one rater labelled differently within a set and a fold."""
    rows, raters = np.nonzero(~np.isnan(data.opinions))
    cells = np.unique(np.column_stack([raters, data.sets[rows], folds[rows]]), axis=0, return_inverse=True)[1].ravel()
    order, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    rng = np.random.default_rng(0)
    a = rng.integers(len(rows), size=min(2 * _MAX_PAIRS, 4 * int(sizes @ sizes)))
    b = order[(np.cumsum(sizes) - sizes)[cells[a]] + rng.integers(sizes[cells[a]])]
    values = data.opinions[rows, raters]
    preferred = values[a] > values[b]
    return rows[a[preferred]], rows[b[preferred]]


def leads(held_out: HeldOut, better: np.ndarray, worse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair: how far the better one's score is ahead, and the model's doubt of that."""
    differences = held_out.passes[better] - held_out.passes[worse]
    return held_out.scores[better] - held_out.scores[worse], differences.std(axis=1, ddof=1)


def fit_rater_noise(lead: np.ndarray, doubt: np.ndarray, patients: int) -> float:
    """The SD, beyond the model's own doubt, that best explains how often raters disagree with a lead."""

    def loss(log_noise: float) -> float:
        fit = np.logaddexp(0, -log_odds(lead, doubt, np.exp(log_noise))).mean() if lead.size else 0
        # The pairs are worth about one observation for each patient, so a few cannot make it sure.
        return patients * fit + (log_odds(1.0, 0.0, np.exp(log_noise)) / _SLOPE_PRIOR_SD) ** 2 / 2

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-5, 5), method="bounded").x))
