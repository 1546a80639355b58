"""What the model cannot judge. Each function returns the reason, or None for a scan that it can."""

import numpy as np

from scanworthy.artefacts import OTHER_CONTRASTS
from scanworthy.images.volumes.arrays import sparse_sample
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.calibration import Calibration
from scanworthy.mri.model import Prediction
from scanworthy.mri.prepare import WorkingGrid

MIN_FIELD_MM = 80
MAX_FIELD_MM = 450
_COARSEST_VOXEL = 1.3  # Times the model's own: beyond that, thick slices pass for blur.
_MIN_GREY_LEVELS = 24
_BRAIN_SIZE_SLACK = (0.45, 1.4)
_SHARE_SLACK = (0.6, 1.35)


def refuse_volume(volume: Volume, model_spacing_mm: float) -> str | None:
    sample = sparse_sample(volume.voxels)[0]
    sample = sample[np.isfinite(sample)]
    levels = np.unique(sample)
    if len(levels) < 2:
        return "The volume is blank: its voxels all have one value."
    if len(levels) < _MIN_GREY_LEVELS or _is_flat_in_patches(volume.voxels):
        return "The volume is made of flat regions, as a label map or a mask is, not a scan."
    if (np.abs(sample + 1000) < 50).mean() > 0.1 and (np.abs(sample - 30) < 50).mean() > 0.05:
        return "The values are Hounsfield units, so this is CT, not MRI."
    spacing_mm = volume.grid.spacing_mm
    field_mm = np.multiply(volume.voxels.shape, spacing_mm)
    if field_mm.max() > MAX_FIELD_MM:
        return f"The field of view is {field_mm.max():.0f} mm long, above the limit of {MAX_FIELD_MM} mm."
    if max(spacing_mm) > (limit_mm := _COARSEST_VOXEL * model_spacing_mm):
        return f"The slices are {max(spacing_mm):.2g} mm thick, and the model judges up to {limit_mm:.2g} mm."
    return None


def refuse_extent(working: WorkingGrid) -> str | None:
    thinnest_mm = min(map(len, working.positions)) * working.spacing_mm
    if thinnest_mm < MIN_FIELD_MM:
        return f"The coverage is a slab only {thinnest_mm:.3g} mm thick, not a whole head."
    return None


def _is_flat_in_patches(voxels: np.ndarray) -> bool:
    # Two voxels apart, so that a scan upsampled by repetition is not taken for a label map.
    here, there = voxels[:-2:4, :-2:4, :-2:4], voxels[2::4, 2::4, 2::4]
    inside = here > here.min(initial=np.inf)
    return bool((here == there)[inside].sum() > 0.45 * inside.sum())


def refuse_prediction(prediction: Prediction, voxel_ml: float, calibration: Calibration) -> str | None:
    brain = np.count_nonzero(prediction.labelled > 0.5)
    least, most = np.multiply(calibration.labelled_ml_range, _BRAIN_SIZE_SLACK)
    if not least <= brain * voxel_ml <= most:
        return (
            f"No whole brain was found ({brain * voxel_ml:.0f} ml, not {least:.0f} to {most:.0f}): "
            "this is not a T1-weighted head, or most of the coverage is missing."
        )
    if prediction.contrasts.sum() > 0.5:
        name = OTHER_CONTRASTS[prediction.contrasts.argmax()]
        return f"The contrast resembles {name}, and the model judges only T1-weighted scans."
    least, most = np.multiply(calibration.foreground_share_range, _SHARE_SLACK)
    if not least <= (share := np.count_nonzero(prediction.foreground > 0.5) / brain) <= most:
        return f"Grey matter came out as {share:.0%} of the brain, so this is not a T1-weighted head."
    return None
