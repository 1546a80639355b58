"""A first, coarse look at a head of any contrast: where its brain is, what is missing of it, and which way it faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scanworthy.images.volumes.arrays import mask_box, multiply_axis
from scanworthy.images.volumes.volume import Grid
from scanworthy.models.runtime import Runtime
from scanworthy.mri.prepare import WorkingGrid

SPACING_MM = 5.0
SIDE = 48
VOXEL_ML = SPACING_MM**3 / 1000
DIRECTIONS = ("right", "left", "front", "back", "top", "bottom")  # Of the header's axes: +x, -x, +y, and so on.
TRAITS = ("is_brain", "stripped", "defaced")
_BRAIN_UNDER_TOP_MM = 100
_MOST_LOOKS = 3


@dataclass(frozen=True, eq=False)
class Survey:
    """On a cube of SIDE voxels round the brain. `positions` are its planes on each axis, in voxels of the scan.

    `brain` is the share of each voxel that should be brain, and `missing` the share of that which has no signal.
    `top` and `front` are the chances that the head's top, or its face, points in each of the DIRECTIONS.
    """

    positions: tuple[np.ndarray, ...]
    image: np.ndarray
    brain: np.ndarray
    missing: np.ndarray
    top: np.ndarray
    front: np.ndarray
    traits: dict[str, float]

    @property
    def present(self) -> np.ndarray:
        return self.brain - self.missing > 0.5

    @property
    def brain_level(self) -> float:
        return float(np.median(self.image[self.present]))

    def resampled(self, values: np.ndarray, positions: Sequence[np.ndarray]) -> np.ndarray:
        """One of its maps at other planes of the scan, interpolated linearly."""
        for axis, (own, wanted) in enumerate(zip(self.positions, positions, strict=True)):
            values = multiply_axis(values, np.maximum(0, 1 - np.abs(wanted[:, None] - own) / (own[1] - own[0])), axis)
        return values

    def box(self, mask: np.ndarray) -> np.ndarray:
        """(3, 2): a mask's first and last planes, in voxels of the scan. They may lie outside it."""
        return np.array([places[planes] for places, planes in zip(self.positions, mask_box(mask), strict=True)])


def survey(surveyor: Runtime, averaged: np.ndarray, working: WorkingGrid) -> Survey:
    """`averaged` is the scan on the `working` grid. The cube is moved until the brain is in its middle."""
    step = SPACING_MM / working.spacing_mm
    planes = tuple(step * np.arange(int((size - 1) / step) + 1) for size in averaged.shape)
    fine = Grid(averaged.shape, np.diag([working.spacing_mm] * 3 + [1]))
    coarse = WorkingGrid(fine, SPACING_MM, planes).averaged(averaged)
    tissue = coarse >= min(0.4, coarse.max())
    centre = np.array(ndimage.center_of_mass(tissue))
    centre[2] = max(centre[2], mask_box(tissue)[2, 1] - _BRAIN_UNDER_TOP_MM / SPACING_MM)
    for _ in range(_MOST_LOOKS):
        corner = np.round(centre - (SIDE - 1) / 2).astype(int)
        out = surveyor({"cube": (cube := _cut_cube(coarse, corner))[None]})
        brain, missing = out["maps"][0]
        centre, last = corner + ndimage.center_of_mass(largest_part(brain > 0.5) + 1e-6), centre
        if np.abs(centre - last).max() < 2:
            break
    brain = brain * ndimage.binary_dilation(largest_part(brain > 0.5))
    positions = tuple(
        places[0] + (start + np.arange(SIDE)) * SPACING_MM / voxel_mm
        for places, start, voxel_mm in zip(working.positions, corner, working.source.spacing_mm, strict=True)
    )
    traits = dict(zip(TRAITS, out["traits"][0].tolist(), strict=True))
    return Survey(positions, cube, brain, np.minimum(missing, brain), out["top"][0], out["front"][0], traits)


def _cut_cube(volume: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """Zero where it lies outside."""
    before, after = np.maximum(0, -corner), np.maximum(0, corner + SIDE - volume.shape)
    return np.pad(volume, np.column_stack([before, after]))[
        tuple(slice(at, at + SIDE) for at in corner + before)
    ].copy()


def largest_part(mask: np.ndarray) -> np.ndarray:
    parts = ndimage.label(mask)[0]
    return mask & (parts == np.bincount(parts[mask], minlength=1).argmax())
