"""Fitting `quality` to people's ratings, simply enough for a hundred rated scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from scanworthy.images.volumes.read import read_volume
from scanworthy.models.runtime import Runtime
from scanworthy.mri.calibration import RatingFit, metric_terms
from scanworthy.mri.metrics import Metrics
from scanworthy.mri.model import predict
from scanworthy.mri.prepare import WorkingGrid, magnitudes
from scanworthy.mri.ratings import GOOD, read_ratings
from scanworthy.mri.summarise import quality
from scanworthy.progress import say, track
from scanworthy.stats import ridge_weights, spearman
from scanworthy.tables.patients import patient_of
from scanworthy.tables.reading import Row
from scanworthy.tables.splits import deal_folds, distinct_images

FEWEST = 30
FOLDS = 10
_PENALTY = 0.2  # For each feature.
_GOOD_SCANS_REVIEWED = 0.09


@dataclass(frozen=True, eq=False)
class Rated:
    """`rating` runs from 0 to 1."""

    metrics: Metrics
    severities: np.ndarray
    features: np.ndarray
    rating: float
    patient: str


def measure(runtime: Runtime, spacing_mm: float, rows: Sequence[Row]) -> list[Rated]:
    """Those of the rows that have a rating."""
    rated = []
    for row, rating in track(read_ratings(distinct_images(rows)), "Reading rated scans"):
        upright = magnitudes(read_volume(row.file("image")))
        prediction = predict(runtime, upright, WorkingGrid.covering(upright, spacing_mm))
        rated.append(Rated(prediction.metrics, prediction.severities, prediction.features, rating, patient_of(row)))
    return rated


def calibrate_quality(rated: Sequence[Rated], seed: int) -> tuple[RatingFit | None, dict[str, float]]:
    """The fit, and how it does on patients that it leaves out."""
    ratings = np.array([scan.rating for scan in rated])
    if len({scan.patient for scan in rated}) < FEWEST or not np.ptp(ratings):
        say(f"`quality` is not fitted to ratings, which takes {FEWEST} patients with a `mean_rating` that varies.")
        return None, {}
    unseen = cross_validate(rated, deal(rated, seed))
    good = unseen[ratings >= GOOD - 1e-9]
    review_below = float(np.quantile(good, _GOOD_SCANS_REVIEWED)) if good.size else 0.0
    figures = {"rated_scans": len(rated), "quality_spearman": round(spearman(ratings, unseen), 4)}
    return replace(fit(rated), review_below=round(review_below, 3)), figures


def deal(rated: Sequence[Rated], seed: int) -> np.ndarray:
    return deal_folds(np.array([s.patient for s in rated]), np.array([s.rating for s in rated]), FOLDS, seed)


def cross_validate(rated: Sequence[Rated], folds: np.ndarray) -> np.ndarray:
    fits = {fold: fit([scan for scan, own in zip(rated, folds, strict=True) if own != fold]) for fold in set(folds)}
    return np.array(
        [quality(s.severities, s.metrics, s.features, fits[fold]) for s, fold in zip(rated, folds, strict=True)]
    )


def fit(rated: Sequence[Rated]) -> RatingFit:
    with_air = [scan for scan in rated if scan.metrics.halo is not None]
    halos = [scan.metrics.halo or 0.0 for scan in with_air] or [1.0]
    best = float(min(scan.metrics.grain for scan in rated)), max(1e-3, min(halos))
    without_air = _metric_weights([replace(scan, metrics=Metrics(None, scan.metrics.grain)) for scan in rated], best)

    features, ratings = np.array([scan.features for scan in rated], float), np.array([scan.rating for scan in rated])
    mean, deviation = features.mean(axis=0).round(4), features.std(axis=0)
    scale = (deviation + 0.1 * deviation.mean() + 1e-3).round(4)
    x = (features - mean) / scale
    weights = ridge_weights(x, ratings, _PENALTY * x.shape[1])
    return RatingFit(
        with_air=_metric_weights(with_air, best) if len(with_air) >= FEWEST // 2 else (*without_air, 0.0),
        without_air=without_air,
        best=best,
        mean=mean.tolist(),
        scale=scale.tolist(),
        weights=weights.round(7).tolist(),
        intercept=float(ratings.mean()),
        familiar=max(1.0, float((x * x).mean(axis=1).max())),
    )


def _metric_weights(rated: Sequence[Rated], best: Sequence[float]) -> tuple[float, ...]:
    """More of a metric can only lower a rating."""
    terms, ratings = (
        np.array([metric_terms(scan.metrics, best) for scan in rated]),
        np.array([scan.rating for scan in rated]),
    )
    upper = np.array([np.inf, *[0.0] * (terms.shape[1] - 1)])
    start = np.array([0.0, *[-0.01] * (terms.shape[1] - 1)])
    solution = optimize.least_squares(lambda w: special.expit(terms @ w) - ratings, start, bounds=(-np.inf, upper))
    return tuple(solution.x.tolist())
