"""From a scan on its own grid to what the networks see, and back. Training calls this too."""

from dataclasses import dataclass, replace

import numpy as np
from nibabel import orientations

from scanworthy.images.volumes.arrays import Array, multiply_axis, namespace, other_axes, sparse_sample, tissue_level
from scanworthy.images.volumes.volume import Grid, Volume

BRIGHTEST = 4.0  # In tissue levels: above fat, below a stray voxel.
_LANCZOS_LOBES = 4
_MIN_PLANE_MM2 = 30.0


def magnitudes(volume: Volume) -> Volume:
    """The scan upright, finite and not negative, with air at 0 and tissue at about 1."""
    upright = volume.upright()
    voxels = upright.voxels
    if not np.isfinite(voxels.sum(dtype=np.float64)):
        voxels = np.nan_to_num(voxels, nan=0, posinf=0, neginf=0)
    if floor := air_floor(voxels):
        voxels = voxels - np.float32(floor)
    return Volume(normalise(voxels), upright.affine)


def air_floor(voxels: np.ndarray) -> float:
    """Air that was shifted under 0, as by z-scoring, is a flat floor; the negative lobes of stripes are not."""
    lowest, low = np.quantile(np.nan_to_num(sparse_sample(voxels)[0], nan=0, posinf=0, neginf=0), [0.005, 0.15])
    return float(lowest) if low < 0.9 * lowest < 0 else 0.0


def normalise(voxels: Array) -> Array:
    xp = namespace(voxels)
    voxels = xp.abs(voxels)
    voxels /= tissue_level(voxels) or 1.0
    return xp.clip(voxels, 0, BRIGHTEST, out=voxels)


@dataclass(frozen=True, eq=False)
class WorkingGrid:
    """An isotropic grid along an upright scan's own axes, since artefacts follow those.

    It spans the planes that hold signal, so padding changes nothing. `positions` are its planes on each
    axis, in voxels of the `source`.
    """

    source: Grid
    spacing_mm: float
    positions: tuple[np.ndarray, ...]

    @classmethod
    def covering(cls, upright: Volume, spacing_mm: float) -> WorkingGrid:
        grid, signal = upright.grid, upright.voxels > 0.01
        positions = []
        for axis, voxel_mm in enumerate(grid.spacing_mm):
            area_mm2 = signal.sum(axis=other_axes(axis), dtype=np.int32) * grid.voxel_ml * 1000 / voxel_mm
            first, last = np.flatnonzero(area_mm2 >= min(_MIN_PLANE_MM2, area_mm2.max()))[[0, -1]]
            step = round(spacing_mm / voxel_mm, 4)
            positions.append(first + step * np.arange(int((last - first) / step + 1e-3) + 1))
        return cls(grid, spacing_mm, tuple(positions))

    @property
    def voxel_ml(self) -> float:
        return self.source.voxel_ml * self.spacing_mm**3 / float(np.prod(self.source.spacing_mm))

    @property
    def extent_mm(self) -> np.ndarray:
        """Of the planes that hold signal."""
        spans_mm = np.array([np.ptp(places) for places in self.positions]) * self.source.spacing_mm
        return spans_mm + np.maximum(self.spacing_mm, self.source.spacing_mm)

    def in_source(self, box: np.ndarray) -> np.ndarray:
        """A box (3, 2) of working planes, in voxels of the source."""
        return np.array([places[ends] for places, ends in zip(self.positions, box, strict=True)])

    def around(self, source_box: np.ndarray, margin_mm: float) -> tuple[WorkingGrid, tuple[slice, ...]]:
        """The part of this grid that is near a box of the source's voxels, and where that part lies in it."""
        ends = source_box + np.outer(margin_mm / np.array(self.source.spacing_mm), (-1, 1))
        part = tuple(slice(*np.searchsorted(p, end).tolist()) for p, end in zip(self.positions, ends, strict=True))
        return replace(self, positions=tuple(p[own] for p, own in zip(self.positions, part, strict=True))), part

    def averaged(self, voxels: np.ndarray) -> np.ndarray:
        """Each working voxel as a weighted mean of those it covers: the view for segmenting."""
        widths = [max(1.0, self.spacing_mm / voxel_mm) for voxel_mm in self.source.spacing_mm]
        weights = [np.maximum(0, 1 - np.abs(self._offsets(axis)) / widths[axis]) for axis in range(3)]
        return np.ascontiguousarray(_resample(voxels, [rows / rows.sum(axis=1, keepdims=True) for rows in weights]))

    def sampled(self, voxels: np.ndarray) -> np.ndarray:
        """Point samples by windowed sinc: the view for measuring.

        Averaging would hide a fine scan's noise and stripes. Sampling keeps their amplitude.
        """
        weights = []
        for offsets in map(self._offsets, range(3)):
            rows = np.sinc(offsets) * np.sinc(offsets / _LANCZOS_LOBES) * (np.abs(offsets) < _LANCZOS_LOBES)
            weights.append(rows.round(6) / rows.sum(axis=1, keepdims=True))
        return np.abs(_resample(voxels, weights), order="C")

    def restored(self, working: np.ndarray, like: Grid) -> Volume:
        """A working volume interpolated linearly onto the scan's own grid, `like`; 0 beyond the signal."""
        change = orientations.ornt_transform(*map(orientations.io_orientation, (self.source.affine, like.affine)))
        weights = {}
        for axis, (place, sign) in enumerate(change.astype(int)):
            rows = np.maximum(0, 1 - np.abs(self._offsets(axis).T) * self.source.spacing_mm[axis] / self.spacing_mm)
            weights[place] = (rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-3))[::sign, ::sign]
        # Turned while it is small, into the order in which NIfTI stores voxels.
        turned = np.asfortranarray(orientations.apply_orientation(working, change))
        return Volume(_resample(turned, [weights[place] for place in range(3)]), like.affine)

    def _offsets(self, axis: int) -> np.ndarray:
        return np.arange(self.source.shape[axis]) - self.positions[axis][:, None]


def _resample(voxels: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    # Work in the order in which the voxels lie in memory: a transposing copy costs more than the products.
    order = np.argsort([-abs(stride) for stride in voxels.strides])
    voxels = np.ascontiguousarray(voxels.transpose(order))
    for place, axis in enumerate(order):
        voxels = multiply_axis(voxels, weights[axis], place)
    return voxels.transpose(np.argsort(order))
