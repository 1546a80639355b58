"""Fitting `quality` to people's ratings, simply enough for a hundred rated scans."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from sklearn.linear_model import Ridge

from scanworthy.images.volumes.read import read_volume
from scanworthy.mri.assess import measure
from scanworthy.mri.calibration import SeverityScale
from scanworthy.mri.grade import Grades
from scanworthy.mri.metrics import Metrics
from scanworthy.mri.quality import Familiarity, RatingModel, rating_terms
from scanworthy.mri.ratings import GOOD
from scanworthy.mri.training.calibration.trials import Bench, masked_copies
from scanworthy.progress import say
from scanworthy.stats import spearman
from scanworthy.tables.reading import Row
from scanworthy.tables.splits import deal_folds

FEWEST = 30
FOLDS = 10
UNRATED = RatingModel(best=0.9, review_below=GOOD)
GOOD_SCANS_REVIEWED = 0.09
_PENALTIES = (0.1, 0.3, 1, 3)
_FEATURE_SHARES = (0, 0.25, 0.5, 0.75, 0.9)  # Of the inputs' variance; the metrics have the rest.
_INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class View:
    """A scan, or a masked copy of it, as `quality` sees it."""

    grades: Grades
    severities: np.ndarray
    metrics: Metrics


@dataclass(frozen=True, eq=False)
class Rated:
    """`views` are of the scan as it is, and then masked. `rating` runs from 0 to 1."""

    views: Sequence[View]
    rating: float
    patient: str


def view(bench: Bench, scale: SeverityScale, row: Row) -> list[View]:
    """As it is, with its air zeroed, and stripped. The copies are measured on the first one's segmentation."""
    seen = bench.observe(read_volume(row.file("image")))
    segmentation, _, severities = bench.segment(seen, scale)
    views = [View(replace(seen.grades, slices=()), severities, metrics := measure(seen, segmentation))]
    for copy in map(bench.observe, masked_copies(seen)):
        views.append(
            View(replace(copy.grades, slices=()), scale.severities(copy.grades.severities), replace(metrics, halo=None))
        )
    return views


def fit_familiarity(known: Sequence[np.ndarray], ignored_count: int = 0) -> Familiarity:
    """Of the grader's brain features, less their first `ignored_count` principal components."""
    features = np.array(known, float)
    mean, deviation = features.mean(axis=0).round(4), features.std(axis=0)
    scale = (deviation + 0.1 * deviation.mean() + 1e-3).round(4)
    ignored = np.linalg.svd((features - mean) / scale, full_matrices=False)[2][:ignored_count]
    fitted = Familiarity(mean.tolist(), scale.tolist(), 1, np.round(ignored, 4).tolist())
    return replace(fitted, furthest=round(max(1e-3 if ignored_count else 1.0, *map(fitted.distance, features)), 4))


def calibrate_quality(rated: Sequence[Rated], seed: int) -> tuple[RatingModel, dict[str, float]]:
    """The model, and how it does on patients that it leaves out."""
    ratings = np.array([scan.rating for scan in rated])
    if len({scan.patient for scan in rated}) < FEWEST or not np.ptp(ratings):
        say(f"`quality` is not fitted to ratings, which takes {FEWEST} patients with a `mean_rating` that varies.")
        return UNRATED, {}
    unseen = cross_validate(rated, deal(rated, FOLDS, seed), seed)
    good = unseen[ratings >= GOOD - 1e-9]
    review_below = float(np.quantile(good, GOOD_SCANS_REVIEWED)) if good.size else GOOD
    figures = {"quality_spearman": spearman(ratings, unseen[:, 0]), "masked_spearman": spearman(ratings, unseen[:, 1])}
    model = replace(fit(rated, seed), review_below=round(review_below, 3))
    return model, {"rated_scans": len(rated)} | {name: round(figure, 4) for name, figure in figures.items()}


def deal(rated: Sequence[Rated], count: int, seed: int) -> np.ndarray:
    return deal_folds(
        np.array([scan.patient for scan in rated]), np.array([scan.rating for scan in rated]), count, seed
    )


def cross_validate(rated: Sequence[Rated], folds: np.ndarray, seed: int) -> np.ndarray:
    """(scans, views): each one's quality, by the fit that left its fold out."""
    fits = {fold: fit(list(itertools.compress(rated, folds != fold)), seed) for fold in set(folds)}
    views = min(len(scan.views) for scan in rated)
    return np.array(
        [
            [fits[fold].quality(v.severities, v.grades, v.metrics) for v in scan.views[:views]]
            for scan, fold in zip(rated, folds, strict=True)
        ]
    )


def fit(rated: Sequence[Rated], seed: int) -> RatingModel:
    """The fit for masked air is stretched to the spread of the other, so that masking does not lift a poor scan."""
    folds, fits, spread = deal(rated, _INNER_FOLDS, seed), {}, None
    for name, with_air in (("with_air", True), ("without_air", False)):
        own = [
            (*rating_terms(one.grades, one.metrics), scan.rating, fold)
            for scan, fold in zip(rated, folds, strict=True)
            for one in scan.views
            if (one.metrics.halo is not None) == with_air
        ]
        if len(own) >= FEWEST // 2:
            logs, features, ratings, inner = map(np.array, zip(*own, strict=True))
            fits[name], spread = _regression(logs, features, ratings, inner, spread)
    familiarity = fit_familiarity([one.grades.brain_features for scan in rated for one in scan.views])
    sizes = [round(scan.views[0].grades.pixel_mm, 3) for scan in rated]
    return RatingModel(round(max(scan.rating for scan in rated), 3), GOOD, familiarity, fits, (min(sizes), max(sizes)))


def _regression(
    logs: np.ndarray, features: np.ndarray, ratings: np.ndarray, folds: np.ndarray, spread: float | None
) -> tuple[list[float], float]:
    """An intercept and weights for the ratings' log-odds, and the SD of their predictions for patients left out.

    Ridge regression, with the penalty and the features' share chosen by cross-validation.
    """
    inputs, targets = np.hstack([logs, features]).astype(float), special.logit(ratings.clip(0.05, 0.95))
    deviations = np.concatenate([logs.std(axis=0), features.std(axis=0) + 0.1 * features.std(axis=0).mean()]) + 1e-6

    def fitted(share: float, penalty: float, rows: np.ndarray) -> np.ndarray:
        scale = np.repeat(
            np.sqrt([(1 - share) / logs.shape[1], share / features.shape[1]]), [logs.shape[1], features.shape[1]]
        )
        ridge = Ridge(penalty * rows.sum() / 10).fit(inputs[rows] * scale / deviations, targets[rows])
        return np.concatenate([[ridge.intercept_], ridge.coef_ * scale / deviations])

    def left_out(setting: tuple[float, float]) -> np.ndarray:
        said = np.zeros(len(targets))
        for inside in (folds == fold for fold in set(folds)):
            weights = fitted(*setting, ~inside)
            said[inside] = weights[0] + inputs[inside] @ weights[1:]
        return said

    said = {setting: left_out(setting) for setting in itertools.product(_FEATURE_SHARES, _PENALTIES)}
    best = min(said, key=lambda setting: np.square(said[setting] - targets).sum())
    weights, own_spread = fitted(*best, np.ones(len(targets), bool)), float(said[best].std())
    weights[1:] *= (spread or own_spread) / (own_spread + 1e-9)
    weights[0] = targets.mean() - inputs.mean(axis=0) @ weights[1:]
    return weights.round(7).tolist(), own_spread
