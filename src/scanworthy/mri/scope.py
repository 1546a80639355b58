"""What no model can judge, as the voxels and their sizes show it."""

import numpy as np

from scanworthy.images.volumes.arrays import sparse_sample
from scanworthy.images.volumes.limits import FEWEST_SLICES
from scanworthy.images.volumes.volume import Volume

MAX_FIELD_MM = 450
THICKEST_SLICE_MM = 10  # 8 mm and a gap.
COARSEST_PIXEL_MM = 2.6
_MIN_GREY_LEVELS = 24


def refuse_volume(volume: Volume) -> str | None:
    """The reason, or None for a volume that may be a scan of a brain."""
    if (count := min(volume.voxels.shape)) < FEWEST_SLICES:
        return (
            f"With only {count} of the {FEWEST_SLICES} slices that are needed, this is a localiser or a few pictures."
        )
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
    if (thickness_mm := round(max(spacing_mm), 2)) > THICKEST_SLICE_MM:
        return f"The slices are {thickness_mm:.3g} mm apart, above the limit of {THICKEST_SLICE_MM} mm."
    if (pixel_mm := sorted(spacing_mm)[1]) > COARSEST_PIXEL_MM:
        return f"The pixels are {pixel_mm:.2g} mm wide, as in fMRI or diffusion; the limit is {COARSEST_PIXEL_MM} mm."
    return None


def _is_flat_in_patches(voxels: np.ndarray) -> bool:
    # Two voxels apart, so that a scan upsampled by repetition is not taken for a label map.
    here, there = voxels[:-2:4, :-2:4, :-2:4], voxels[2::4, 2::4, 2::4]
    # The air may be the lowest value, or a flat floor above a part that was zeroed.
    values, counts = np.unique(here[::2, ::2, ::2], return_counts=True)
    inside = (here > values[0]) & (here != values[counts.argmax()])
    return bool((here == there)[inside].sum() > 0.45 * inside.sum())
