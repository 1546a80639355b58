"""Where the face is, so that no page shows it: reports travel, and a profile identifies a person."""

import numpy as np

from scanworthy.images.volumes.arrays import mask_box, sparse_sample, tissue_level
from scanworthy.images.volumes.volume import Volume

BRAIN_HEIGHT_MM = 160  # Under the top of the head. Lower slices show the neck, and most of the face.
_MUCH = 0.05  # Of the fullest plane.
_SCALP_MM = 12
_BROW_DEPTH_MM = 80  # Under the top of the head.
_DEEPEST_CUT_MM = 60  # Behind the forehead.
_CUT_PER_DEPTH = 0.7  # The cut slants back under the frontal lobe, and stays ahead of the temporal one.


def head_box(upright: Volume) -> np.ndarray:
    """(3, 2): the first and last planes on each axis that hold much tissue."""
    tissue, strides = _tissue(upright)
    return mask_box(tissue, _MUCH) * np.array(strides)[:, None]


def face_region(upright: Volume, brain_box: np.ndarray | None = None) -> np.ndarray:
    """(y, z): true ahead of and under the brow. It holds in every sagittal plane.

    Where the brain's box (3, 2) is known it places the brow, since bright air could pass for the head.
    """
    _, y_mm, z_mm = upright.grid.spacing_mm
    top, forehead = (
        _outline(upright) if brain_box is None else brain_box[[2, 1], 1] + _SCALP_MM / np.array([z_mm, y_mm])
    )
    depth_mm = (top - np.arange(upright.voxels.shape[2])) * z_mm - _BROW_DEPTH_MM
    behind_mm = (forehead - np.arange(upright.voxels.shape[1])) * y_mm
    return (depth_mm > 0) & (behind_mm[:, None] < np.minimum(_CUT_PER_DEPTH * depth_mm, _DEEPEST_CUT_MM))


def _outline(upright: Volume) -> tuple[float, float]:
    """The planes of the top of the head, and of the forehead."""
    (tissue, strides), top = _tissue(upright), head_box(upright)[2, 1]
    brow = max(0, int((top - _BROW_DEPTH_MM / upright.grid.spacing_mm[2]) / strides[2]))
    return top, mask_box(tissue[:, :, brow:], _MUCH)[1, 1] * strides[1]


def _tissue(upright: Volume) -> tuple[np.ndarray, tuple[int, ...]]:
    sample, strides = sparse_sample(upright.voxels)
    return sample > tissue_level(sample) / 2, strides
