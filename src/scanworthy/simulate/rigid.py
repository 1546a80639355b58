"""Trilinear resampling: the one step that picks an array library."""

import numpy as np

from scanworthy.images.volumes.arrays import Array, constant


def resample(volume: Array, matrix: np.ndarray) -> Array:
    """`out[i] = volume[matrix @ (i, 1)]` for a 4 x 4 matrix in voxels. The edge voxels extend outwards."""
    if isinstance(volume, np.ndarray):
        from scipy import ndimage

        return ndimage.affine_transform(volume, matrix[:3], order=1, mode="nearest")

    from torch.nn.functional import grid_sample

    # grid_sample wants coordinates from -1 to 1, last axis first.
    to_unit = (matrix[:3] * 2 / np.maximum(np.array(volume.shape) - 1, 1)[:, None])[::-1]
    x, y, z = (np.arange(size)[:, None] * to_unit[:, axis] for axis, size in enumerate(volume.shape))
    rows = constant((y[:, None] + z + to_unit[:, 3] - 1).reshape(1, -1, 3), volume)
    out = volume.new_empty(volume.shape)
    # On a CPU, a few planes at a time keep the grid in cache.
    planes = 4 if volume.device.type == "cpu" else len(x)
    for start in range(0, len(x), planes):
        grid = rows + constant(x[start : start + planes, None], volume)
        moved = grid_sample(volume[None, None], grid[None, None], padding_mode="border", align_corners=True)
        out[start : start + planes] = moved.reshape(-1, *volume.shape[1:])
    return out
