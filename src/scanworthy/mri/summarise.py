"""From maps to numbers."""

from dataclasses import dataclass

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.calibration import Calibration, RatingFit
from scanworthy.mri.metrics import Metrics
from scanworthy.mri.model import Prediction

_QUALITY_NORM = 3
_HARMLESS = 0.15


@dataclass(frozen=True)
class Summary:
    severities: dict[str, float]
    quality: float
    task: float
    expected_dice: float
    gm_ml: float
    gm_ml_low: float
    gm_ml_high: float


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return float(2 * np.sum(a & b) / max(1, int(a.sum() + b.sum())))


def dice_at_risk(variance: np.ndarray, foreground: np.ndarray) -> float:
    """The share of Dice that a variance map expects to lose, before calibration.

    Variance is trained towards twice the cross-entropy, so `exp(-v / 2)` is the right label's probability.
    """
    wrong_voxels = -np.expm1(-0.5 * variance).sum(dtype=np.float64)
    return float(np.clip(wrong_voxels / (2 * foreground.sum(dtype=np.float64) + 1), 1e-4, 1))


def quality(severities: np.ndarray, metrics: Metrics, features: np.ndarray, ratings: RatingFit | None) -> float:
    """The rating that people are expected to give, from 0 to 1, scaled down by any plain artefact.

    The worst artefact decides, and others add a little. Few rated scans have one, so that part is not fitted.
    """
    harm = float(np.linalg.norm(severities, _QUALITY_NORM))
    if ratings is None:
        return max(0.0, 1 - harm)
    return ratings.rating(metrics, features) * float(np.interp(harm, (_HARMLESS, 1.1), (1, 0)))


def summarise(prediction: Prediction, voxel_ml: float, calibration: Calibration) -> Summary:
    severities, foreground = prediction.severities, prediction.foreground
    task = calibration.shortfall(dice_at_risk(prediction.variances[0], foreground), np.zeros_like(severities))
    total = calibration.shortfall(dice_at_risk(prediction.variances.sum(axis=0), foreground), severities)
    volume_ml = float(foreground.sum(dtype=np.float64)) * voxel_ml
    margin = float(np.exp(calibration.margin(total, severities)))
    return Summary(
        severities={name: round(float(s), 3) for name, s in zip(ARTEFACTS, severities, strict=True)},
        quality=round(quality(severities, prediction.metrics, prediction.features, calibration.ratings), 3),
        task=round(task, 3),
        expected_dice=round(1 - total, 3),
        gm_ml=round(volume_ml, 1),
        gm_ml_low=round(volume_ml / margin, 1),
        gm_ml_high=round(volume_ml * margin, 1),
    )
