"""Profiles of k-space, in which spikes, ghosts and lost lines stand out more than they do in the image."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scanworthy.images.arrays import Array, namespace, other_axes, to_numpy

PROFILES = 6
BINS = 64


def spectral_profiles(volume: Array) -> np.ndarray:
    """(3 axes, PROFILES, BINS), from the centre of k-space to its edge, each of order 1.

    The profiles are the mean log amplitude of each plane, its step from the plane before, its peak,
    that peak over its neighbours', the cepstrum (which peaks at the shift of any copy of the head), and
    the position itself.
    """
    xp = namespace(volume)
    log_amplitude = xp.log(xp.abs(xp.fft.rfftn(volume, norm="ortho")) + 1e-4)
    profiles = []
    for axis, size in enumerate(volume.shape):
        mean = to_numpy(xp.mean(log_amplitude, axis=other_axes(axis)))
        peak = to_numpy(xp.max(log_amplitude, axis=other_axes(axis)))
        half = np.arange(size // 2 + 1)
        if axis < 2:  # The real FFT has already folded the last axis.
            mean, peak = (mean[half] + mean[-half]) / 2, np.maximum(peak[half], peak[-half])
        step = np.diff(mean, prepend=mean[0])
        cepstrum = np.fft.irfft(mean, size)[half] * (half > 3)
        neighbours = np.median(sliding_window_view(np.pad(peak, 4, mode="symmetric"), 9), axis=1)
        rows = [
            3 * (mean - mean.mean()),
            np.arcsinh(30 * step),
            peak - mean - 3,
            2 * (peak - neighbours) * (half > 1),
            np.arcsinh(150 * cepstrum),
        ]
        nearest = np.linspace(0, half[-1], BINS).round().astype(int)
        profiles.append([*(row[nearest] for row in rows), np.linspace(-1, 1, BINS)])
    return np.array(profiles, dtype=np.float32)
