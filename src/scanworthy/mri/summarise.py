"""From a segmentation to the grey-matter figures."""

from dataclasses import dataclass

import numpy as np

from scanworthy.mri.calibration import SegmentationErrors
from scanworthy.mri.segment import Segmentation


@dataclass(frozen=True)
class GreyMatter:
    task: float
    expected_dice: float
    gm_ml: float
    gm_ml_low: float | None
    gm_ml_high: float | None


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return float(2 * np.sum(a & b) / max(1, int(a.sum() + b.sum())))


def dice_at_risk(variance: np.ndarray, foreground: np.ndarray) -> float:
    """The share of Dice that a variance map expects to lose, before calibration.

    Variance is trained towards twice the cross-entropy, so `exp(-v / 2)` is the right label's probability.
    """
    wrong_voxels = -np.expm1(-0.5 * variance).sum(dtype=np.float64)
    return float(np.clip(wrong_voxels / (2 * foreground.sum(dtype=np.float64) + 1), 1e-4, 1))


def summarise(
    segmentation: Segmentation, severities: np.ndarray, errors: SegmentationErrors, familiar: bool
) -> GreyMatter:
    """`familiar` is whether the scan is like those that the segmenter learnt from."""
    variances, foreground = segmentation.variances, segmentation.foreground
    task = errors.shortfall(dice_at_risk(variances[0], foreground), np.zeros_like(severities))
    total = errors.shortfall(dice_at_risk(variances.sum(axis=0), foreground), severities)
    volume_ml = float(foreground.sum(dtype=np.float64)) * segmentation.working.voxel_ml
    margin = errors.margin(total, severities, familiar)
    low, high = (None if margin is None else round(volume_ml * float(np.exp(side * margin)), 1) for side in (-1, 1))
    return GreyMatter(round(task, 3), round(1 - total, 3), round(volume_ml, 1), low, high)
