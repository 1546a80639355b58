"""The slices that are graded, at the scan's own resolution. Training prepares its samples with these too."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from scanworthy.images.volumes.arrays import Vector, other_axes
from scanworthy.mri.prepare import BRIGHTEST

CELL = 8  # Pixels to a side of a cell of the grader's maps.
SIDE_MULTIPLE = 32
ECHO_FEATURES = 14
SLAB_MM = 80  # No whole brain is thinner.
_USUAL_PIXEL_MM = 1.15
_MOST_OBLONG = 1.9
_SLICES = 18
_LONGEST_LAG = 128
_MARGIN_MM = 36  # Round the brain: the scalp, and the air in which ghosts and folds show.


@dataclass(frozen=True, eq=False)
class Slices:
    """Parallel slices across `axis` of an upright scan, at `indices`. `window` is their part of the other axes.

    It may reach beyond the scan, so that padding a scan or cropping its air changes nothing.
    """

    axis: int
    indices: np.ndarray
    window: tuple[slice, ...]
    pixel_mm: tuple[float, ...]

    def cut(self, voxels: np.ndarray) -> np.ndarray:
        """(slices, height, width)."""
        planes = np.moveaxis(voxels, self.axis, 0)
        rows, columns = (np.arange(side.start, side.stop, side.step) for side in self.window)
        inside = ((rows >= 0) & (rows < planes.shape[1]))[:, None] & ((columns >= 0) & (columns < planes.shape[2]))
        return inside * np.stack(
            [planes[n].take(rows, 0, mode="clip").take(columns, 1, mode="clip") for n in self.indices]
        )


def pixel_step(pixel_mm: float) -> int:
    """Of very fine pixels, which are mostly interpolated, every second or third is taken.

    They are not averaged, since that would hide noise and stripes.
    """
    return max(1, int(_USUAL_PIXEL_MM / pixel_mm))


def graded_axes(spacing_mm: Vector, extent_mm: np.ndarray) -> list[int]:
    """The axes across which slices show the scan as it was acquired: all three, or one if it is thick or a slab."""
    pixels_mm = np.array([size * pixel_step(size) for size in spacing_mm])
    if min(extent_mm) < SLAB_MM:
        return [int(np.argmin(extent_mm))]
    return [0, 1, 2] if pixels_mm.max() <= _MOST_OBLONG * pixels_mm.min() else [int(pixels_mm.argmax())]


def choose_slices(spacing_mm: Vector, brain_box: np.ndarray, axes: Sequence[int]) -> list[Slices]:
    """Evenly through the middle of the brain, whose first and last voxels on each axis are `brain_box` (3, 2)."""
    chosen = []
    for axis in axes:
        first, last = brain_box[axis]
        is_slab = (last - first + 1) * spacing_mm[axis] < SLAB_MM
        shares = np.linspace(0 if is_slab else 0.2, 1 if is_slab else 0.84, _SLICES // len(axes))
        window, pixel_mm = [], []
        for other in other_axes(axis):
            margin, step = _MARGIN_MM / spacing_mm[other], pixel_step(spacing_mm[other])
            start, stop = (brain_box[other] + (-margin, margin + 1)).round().astype(int)
            window.append(slice(start, stop, step))
            pixel_mm.append(step * spacing_mm[other])
        indices = np.unique(np.round(first + shares * (last - first)).astype(int))
        chosen.append(Slices(axis, indices, tuple(window), tuple(pixel_mm)))
    return chosen


def grader_inputs(slices: np.ndarray, pixel_mm: Sequence[float], brain_level: float) -> dict[str, np.ndarray]:
    """Slices (n, height, width) with the brain at about 1, so that stripping the scalp changes nothing."""
    padding = [(0, 0), *((0, max(-side % SIDE_MULTIPLE, 2 * SIDE_MULTIPLE - side)) for side in slices.shape[1:])]
    scaled = np.minimum(slices / np.float32(brain_level), BRIGHTEST, dtype=np.float32)
    return {
        "slices": np.pad(scaled, padding),
        "pixel_mm": np.tile(np.array(pixel_mm, np.float32), (len(slices), 1)),
        "echoes": np.stack([echoes(scaled), echoes(scaled.swapaxes(1, 2))], axis=1),
    }


def echoes(slices: np.ndarray) -> np.ndarray:
    """(n, ECHO_FEATURES): how the detail in each row repeats along it.

    A ghost makes a peak in its cepstrum, at a distance too great for a convolution to see. The autocorrelation at
    the shortest lags says how sharp such a peak can be.
    """
    length = 2 * (slices.shape[2] // 2 + _LONGEST_LAG // 2 + 16)
    slope = np.diff(slices, axis=2)
    amplitude = np.abs(fft.rfft(np.tanh(8 * np.diff(slope, axis=1)), length)).mean(axis=1)
    level = np.log(amplitude + 1e-6)
    ripple = (level - ndimage.uniform_filter1d(level, length // 14)) * np.hanning(level.shape[1])
    cepstrum = np.abs(fft.irfft(ripple, length))
    bands = [cepstrum[:, first:last] for first, last in itertools.pairwise((6, 14, 30, 60, _LONGEST_LAG))]
    far = np.log(np.column_stack([pool(band, axis=1) for pool in (np.mean, np.max) for band in bands]) + 1e-4)
    slope = np.tanh(2 * slope[:, ::2])
    near = np.column_stack([np.einsum("nij,nij->n", slope[..., lag:], slope[..., : -lag or None]) for lag in range(7)])
    return np.column_stack([near[:, 1:] / (near[:, :1] + 1e-6) * (2, 4, 6, 8, 10, 10), 1.5 * (far + 5.5)]).astype(
        np.float32
    )
