"""Profiles of k-space, in which spikes, ghosts and lost lines stand out more than they do in the image."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scanworthy.images.volumes.arrays import Vector, other_axes

BINS = 64
LINE_BINS = 128
_FINEST_PER_MM = 0.72  # The edge of k-space for 0.7 mm voxels.
_LINES_APART_MM = 5
_TAPER_MM = 8


def spectral_profiles(volume: np.ndarray) -> np.ndarray:
    """(3 axes, 6, BINS), from the centre of k-space to its edge, each of order 1.

    The profiles are the mean log amplitude of each plane, its step from the plane before, its peak,
    that peak over its neighbours', the cepstrum (which peaks at the shift of any copy of the head), and
    the position itself.
    """
    log_amplitude = np.log(np.abs(np.fft.rfftn(volume, norm="ortho")) + 1e-4)
    profiles = []
    for axis, size in enumerate(volume.shape):
        mean = log_amplitude.mean(axis=other_axes(axis))
        peak = log_amplitude.max(axis=other_axes(axis))
        half = np.arange(size // 2 + 1)
        if axis < 2:  # The real FFT has already folded the last axis.
            mean, peak = (mean[half] + mean[-half]) / 2, np.maximum(peak[half], peak[-half])
        step = np.diff(mean, prepend=mean[0])
        cepstrum = np.fft.irfft(mean, size)[half] * (half > 3)
        rows = [
            3 * (mean - mean.mean()),
            np.arcsinh(30 * step),
            peak - mean - 3,
            2 * (peak - _running_median(peak)) * (half > 1),
            np.arcsinh(150 * cepstrum),
        ]
        nearest = np.linspace(0, half[-1], BINS).round().astype(int)
        profiles.append([*(row[nearest] for row in rows), np.linspace(-1, 1, BINS)])
    return np.array(profiles, dtype=np.float32)


def line_profiles(volume: np.ndarray, spacing_mm: Vector) -> np.ndarray:
    """(3 axes, 6, LINE_BINS): the mean spectrum of lines through the scan, at its own resolution.

    Bins are in cycles per millimetre, so a voxel size only sets where the profiles end. They are the log
    amplitude, its slope, its departure from its neighbours', its cepstrum (by millimetres of shift), whether
    the scan reaches this bin, and the position itself.
    """
    bins, profiles = np.linspace(0, _FINEST_PER_MM, LINE_BINS), []
    for axis, (size, voxel_mm) in enumerate(zip(volume.shape, spacing_mm, strict=True)):
        strides = [1 if other == axis else max(1, round(_LINES_APART_MM / spacing_mm[other])) for other in range(3)]
        lines = np.moveaxis(volume[tuple(slice(None, None, stride) for stride in strides)], axis, -1).reshape(-1, size)
        # A head that the field of view cuts would otherwise leak into every frequency.
        from_end_mm = np.minimum(np.arange(size) + 0.5, size - np.arange(size) - 0.5) * voxel_mm
        taper = (np.sin(np.pi / 2 * np.minimum(1, from_end_mm / _TAPER_MM)) ** 2).astype(np.float32)
        amplitude = lines.mean(axis=1) @ np.abs(np.fft.rfft(lines * taper))
        frequency = np.fft.rfftfreq(size, voxel_mm)
        level = np.log(amplitude + 1e-6 * amplitude[0] + 1e-12)
        level -= np.interp(np.linspace(0.03, 0.08, 12), frequency, level).mean()
        smooth = _running_median(level)
        rows = [1 + level / 1.5, np.arcsinh(np.gradient(smooth, frequency) / 15), np.arcsinh(25 * (level - smooth))]
        reached = bins <= frequency[-1]
        cepstrum = np.fft.irfft((level - smooth) * (frequency > 0.02), size)[: size // 2]
        echoes = np.interp(np.arange(LINE_BINS), np.arange(size // 2) * voxel_mm, cepstrum, right=0)
        shown = [np.interp(bins, frequency, row) * reached for row in rows]
        profiles.append([*shown, np.arcsinh(300 * echoes), reached, np.linspace(-1, 1, LINE_BINS)])
    return np.array(profiles, dtype=np.float32)


def _running_median(values: np.ndarray) -> np.ndarray:
    return np.median(sliding_window_view(np.pad(values, 4, mode="symmetric"), 9), axis=1)
