"""Where the face is, so that no page shows it: reports travel, and a profile identifies a person."""

import numpy as np

from scanworthy.images.volumes.arrays import other_axes, sparse_sample, tissue_level
from scanworthy.images.volumes.volume import Volume

_BROW_DEPTH_MM = 80  # Under the top of the head.
_DEEPEST_CUT_MM = 60  # Behind the forehead.
_CUT_PER_DEPTH = 0.7  # The cut slants back under the frontal lobe, and stays ahead of the temporal one.


def head_box(upright: Volume) -> np.ndarray:
    """(3, 2): the first and last planes on each axis that hold much tissue."""
    tissue, strides = _tissue(upright)
    return np.array([_ends(tissue.sum(axis=other_axes(axis))) * strides[axis] for axis in range(3)])


def face_region(upright: Volume) -> np.ndarray:
    """(y, z): true ahead of and under the brow. It holds in every sagittal plane."""
    (tissue, strides), (_, y_mm, z_mm) = _tissue(upright), upright.grid.spacing_mm
    depth_mm = (head_box(upright)[2, 1] - np.arange(upright.voxels.shape[2])) * z_mm - _BROW_DEPTH_MM
    forehead = _ends(tissue[:, :, depth_mm[:: strides[2]] <= 0].sum(axis=(0, 2)))[1] * strides[1]
    behind_mm = (forehead - np.arange(upright.voxels.shape[1])) * y_mm
    return (depth_mm > 0) & (behind_mm[:, None] < np.minimum(_CUT_PER_DEPTH * depth_mm, _DEEPEST_CUT_MM))


def _tissue(upright: Volume) -> tuple[np.ndarray, tuple[int, ...]]:
    sample, strides = sparse_sample(upright.voxels)
    return sample > tissue_level(sample) / 2, strides


def _ends(areas: np.ndarray) -> np.ndarray:
    return np.flatnonzero(areas >= 0.05 * areas.max())[[0, -1]]
