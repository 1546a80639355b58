"""Thermal noise: complex Gaussian in each coil, so Rician for one coil and non-central chi for more."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from scanworthy.images.volumes.arrays import Array, constant, namespace
from scanworthy.simulate.head import Head
from scanworthy.simulate.kspace import separable

_HUMP_WIDTH_MM = 70.0
_PLANES = 2


@dataclass(frozen=True)
class Noise:
    """`sigma` is each channel's standard deviation at the head's centre, over the level of tissue.

    Far from the centre it falls to `periphery` times that, as it does with parallel imaging.
    """

    sigma: float
    seed: int
    coils: int = 1
    periphery: float = 1.0

    def apply(self, volume: Array, head: Head) -> Array:
        sigma: Array = self.sigma * head.level
        if self.periphery != 1:
            x, y, z = (np.exp(-0.5 * (head.offsets_mm(axis) / _HUMP_WIDTH_MM) ** 2) for axis in range(3))
            sigma = separable(x * sigma * (1 - self.periphery), y, z, volume) + sigma * self.periphery
        # Drawn by NumPy whatever the library, so that a seed gives one result everywhere.
        bits, (normal, chi_square), xp = np.random.SFC64(self.seed), _quantiles(self.coils), namespace(volume)
        out = xp.empty_like(volume)
        # On a CPU, a few planes at a time stay in cache.
        planes = _PLANES if "cpu" in str(volume.device) else len(volume)
        for part in (slice(start, start + planes) for start in range(0, len(volume), planes)):
            clean, scale = volume[part], sigma if self.periphery == 1 else sigma[part]
            words = bits.random_raw((len(clean), -(-math.prod(clean.shape[1:]) // 2))).view(np.uint16)
            picks = words[:, : 2 * math.prod(clean.shape[1:])].reshape(len(clean), 2, *clean.shape[1:])
            in_phase = constant(normal.take(picks[:, 0], mode="wrap"), volume) * scale + clean
            others = constant(chi_square.take(picks[:, 1], mode="wrap"), volume) * (scale * scale)
            out[part] = xp.sqrt(in_phase * in_phase + others)
        return out


@cache
def _quantiles(coils: int) -> tuple[np.ndarray, np.ndarray]:
    """65,536 quantiles of the signal's channel, and of the others' power. Looking one up beats drawing it."""
    from scipy import special

    shares = (np.arange(2**16) + 0.5) / 2**16
    return special.ndtri(shares).astype(np.float32), 2 * special.gammaincinv(coils - 0.5, shares).astype(np.float32)


def draw_noise(severity: float, rng: np.random.Generator, axis: int) -> Noise:
    coils = int(rng.choice([1, 1, 1, 2, 4]))
    periphery = rng.uniform(0.3, 0.8) if rng.uniform() < 0.35 else 1.0
    # More coils raise the floor, and a hump spares the cortex: keep the visible harm about level.
    sigma = 0.36 * severity**1.35 / coils**0.12 / (0.6 + 0.4 * periphery)
    return Noise(sigma, int(rng.integers(2**63)), coils, periphery)
