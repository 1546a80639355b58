"""From maps to numbers."""

from dataclasses import dataclass

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.model import Calibration, Prediction

_QUALITY_NORM = 3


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


def doubt(variance: np.ndarray, foreground: np.ndarray) -> float:
    """The share of Dice that a variance map expects to lose, before calibration.

    Variance is trained towards twice the cross-entropy, so `exp(-v / 2)` is the right label's probability.
    """
    wrong_voxels = -np.expm1(-0.5 * variance).sum(dtype=np.float64)
    return float(np.clip(wrong_voxels / (2 * foreground.sum(dtype=np.float64) + 1), 1e-4, 1))


def summarise(prediction: Prediction, voxel_ml: float, calibration: Calibration) -> Summary:
    def shortfall(variance: np.ndarray) -> float:
        return min(1.0, calibration.dice_scale * doubt(variance, prediction.foreground) ** calibration.dice_power)

    total = shortfall(prediction.variances.sum(axis=0))
    volume_ml = float(prediction.foreground.sum(dtype=np.float64)) * voxel_ml
    margin = float(np.exp(calibration.volume_margin * total))
    return Summary(
        severities={name: round(float(s), 3) for name, s in zip(ARTEFACTS, prediction.severities, strict=True)},
        # The worst artefact decides, and others add a little.
        quality=round(max(0.0, 1 - float(np.linalg.norm(prediction.severities, _QUALITY_NORM))), 3),
        task=round(shortfall(prediction.variances[0]), 3),
        expected_dice=round(1 - total, 3),
        gm_ml=round(volume_ml, 1),
        gm_ml_low=round(volume_ml / margin, 1),
        gm_ml_high=round(volume_ml * margin, 1),
    )
