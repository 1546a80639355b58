"""Cross-validation by patient, and what is calibrated on it."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import optimize, stats

from scanworthy.networks.orbnet import WIDTHS, Scorer
from scanworthy.progress import track
from scanworthy.training.rank.features import Dataset
from scanworthy.training.rank.fitting import Recipe, fit_orbnet

FOLDS = 5
_MAX_PAIRS = 200_000
_LOG_ODDS_PRIOR_SD = 8.0
_FAMILIAR_SHARE = 0.995


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For each row: its fold, and its score and distance from the model that did not see it."""

    folds: np.ndarray
    scores: np.ndarray
    distances: np.ndarray


def fit(data: Dataset, recipe: Recipe, seed: int) -> Scorer:
    return fit_orbnet(data.features, data.percentiles, data.sets, recipe, seed)


def cross_validate(data: Dataset, recipe: Recipe, seed: int) -> HeldOut:
    # Patients of like quality are dealt round the folds, so that each fold spans the range.
    means = np.bincount(data.groups, data.percentiles) / np.bincount(data.groups)
    order = np.lexsort((np.random.default_rng(seed).uniform(size=len(means)), means.round(6)))
    folds = (np.argsort(order) % FOLDS)[data.groups]
    scores, distances = np.zeros((2, len(folds)))
    for fold in track(range(FOLDS), "Cross-validating"):
        inside = folds == fold
        scorer = fit(data[~inside], recipe, seed)
        scores[inside], distances[inside] = scorer(torch.tensor(data.features[inside]), torch.ones(1, sum(WIDTHS)))
    return HeldOut(folds, scores, distances)


def spearman(data: Dataset, held_out: HeldOut) -> float:
    """Within each set, averaged by the sets' sizes."""
    figures, sizes = [], []
    for inside in (data.sets == number for number in np.unique(data.sets)):
        if np.ptp(data.percentiles[inside]) and np.ptp(held_out.scores[inside]):
            figures.append(stats.spearmanr(data.percentiles[inside], held_out.scores[inside]).statistic)
            sizes.append(inside.sum())
    return float(np.average(figures, weights=sizes)) if sizes else 0.0


def log_odds_per_score(data: Dataset, held_out: HeldOut) -> float:
    """The slope of a logistic fit on held-out pairs that one model scored and whose labels differ."""
    a, b = np.random.default_rng(0).integers(len(data.sets), size=(2, FOLDS * _MAX_PAIRS))
    fair = (held_out.folds[a] == held_out.folds[b]) & (data.sets[a] == data.sets[b])
    fair &= data.percentiles[a] != data.percentiles[b]
    leads = (np.sign(data.percentiles[a] - data.percentiles[b]) * (held_out.scores[a] - held_out.scores[b]))[fair]
    if not leads.size:
        return 0.0

    def loss(slope: float) -> float:
        # The pairs are worth about one observation for each patient, so a few cannot make it sure.
        return (data.groups.max() + 1) * np.logaddexp(0, -slope * leads).mean() + (slope / _LOG_ODDS_PRIOR_SD) ** 2 / 2

    return float(optimize.minimize_scalar(loss, bounds=(0, 100), method="bounded").x)


def familiar_distance(held_out: HeldOut) -> float:
    """Beyond nearly all held-out images. A log-normal fit stands in where too few show the tail."""
    logs = np.log(held_out.distances + 1e-6)
    return float(
        np.exp(max(np.quantile(logs, _FAMILIAR_SHARE), logs.mean() + stats.norm.ppf(_FAMILIAR_SHARE) * logs.std()))
    )
