"""What a header must promise before any voxel is read."""

import math
from os import PathLike

import numpy as np

from scanworthy.errors import InputError, UnsupportedError

MAX_VOXELS = 640**3
MAX_SIDE = 4096
FEWEST_SLICES = 6


def check_shape(shape: tuple[int, ...], source: str | PathLike[str]) -> None:
    size = " x ".join(map(str, shape))
    if any(side < 1 for side in shape):
        raise InputError(source, f"The header gives an impossible size ({size}); export the scan again.")
    if len(shape) < 3:
        raise UnsupportedError(source, f"This is a single picture ({size}), not a 3D scan.")
    if math.prod(shape[:3]) > MAX_VOXELS or max(shape[:3]) > MAX_SIDE:
        raise InputError(
            source,
            f"The header claims {size} voxels, above the limit of {MAX_VOXELS:,} in all "
            f"or {MAX_SIDE} a side; crop or downsample the scan.",
        )
    if (count := math.prod(shape[3:])) > 1:
        raise UnsupportedError(
            source, f"This is a series of {count} volumes, as in fMRI or diffusion, not one anatomical scan."
        )


def is_affine(affine: np.ndarray | None) -> bool:
    return affine is not None and bool(np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3)


def check_affine(affine: np.ndarray | None, source: str | PathLike[str]) -> np.ndarray:
    if affine is None or not is_affine(affine):
        raise InputError(
            source,
            "The header gives no orientation, so up and front are unknown; convert it again from DICOM.",
        )
    return affine
