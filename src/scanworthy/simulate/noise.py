"""Thermal noise: complex Gaussian in each coil, so Rician for one coil and non-central chi for more."""

from dataclasses import dataclass

import numpy as np

from scanworthy.images.arrays import Array, constant, namespace
from scanworthy.simulate.head import Head
from scanworthy.simulate.kspace import separable

_HUMP_WIDTH_MM = 70.0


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
        # Drawn by NumPy whatever the library, so that a seed gives one result everywhere.
        rng = np.random.Generator(np.random.SFC64(self.seed))
        shape = tuple(volume.shape)
        sigma = self.sigma * head.level
        if self.periphery != 1:
            x, y, z = (np.exp(-0.5 * (head.offsets_mm(axis) / _HUMP_WIDTH_MM) ** 2) for axis in range(3))
            sigma = separable(x * sigma * (1 - self.periphery), y, z, volume) + sigma * self.periphery
        in_phase = constant(rng.standard_normal(shape, dtype=np.float32), volume) * sigma + volume
        if self.coils == 1:
            other_channels = rng.standard_normal(shape, dtype=np.float32) ** 2
        else:
            other_channels = 2 * rng.standard_gamma(self.coils - 0.5, shape, dtype=np.float32)
        return namespace(volume).sqrt(in_phase * in_phase + constant(other_channels, volume) * sigma**2)


def draw_noise(severity: float, rng: np.random.Generator, axis: int) -> Noise:
    coils = int(rng.choice([1, 1, 1, 2, 4]))
    periphery = rng.uniform(0.3, 0.8) if rng.uniform() < 0.35 else 1.0
    # More coils raise the floor, and a hump spares the cortex: keep the visible harm about level.
    sigma = 0.36 * severity**1.35 / coils**0.12 / (0.6 + 0.4 * periphery)
    return Noise(sigma, int(rng.integers(2**63)), coils, periphery)
