"""Images that a scanner could give and that hold no brain: phantoms, limbs and noise."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional


def draw_decoy(shape: Sequence[int], spacing_mm: Sequence[float], rng: np.random.Generator) -> np.ndarray:
    """A volume of `shape`, or a slice if its first side is 1, with tissue at about 1."""

    def field(size_mm: float) -> np.ndarray:
        return smooth_noise(shape, np.divide(size_mm, spacing_mm), rng)

    offsets_mm = np.ix_(
        *((np.arange(n, dtype=np.float32) - n // 2) * mm for n, mm in zip(shape, spacing_mm, strict=True))
    )

    def radius(radii_mm: np.ndarray, centre_mm: np.ndarray, power: float = 2.0) -> np.ndarray:
        terms = (
            np.abs((x - at * (x.size > 1)) / r) ** power
            for x, at, r in zip(offsets_mm, centre_mm, radii_mm, strict=True)
        )
        return np.asarray(sum(terms)) ** (1 / power)

    kind, radii_mm, centre_mm = rng.uniform(), rng.uniform(45, 100) * rng.uniform(0.8, 1.2, 3), rng.normal(0, 8, 3)
    if rng.uniform() < 0.5:
        radii_mm[rng.integers(3)] *= 4  # A bottle or a limb runs out of the field.
    if kind < 0.12:
        return np.abs(rng.uniform(0, 1.5) + field(np.exp(rng.uniform(0, 3))))
    outline = radius(radii_mm, centre_mm, int(rng.choice([2, 2, 2, 6])))
    if kind < 0.45:
        image: np.ndarray = np.ones(shape, np.float32)
    elif kind < 0.8:  # Muscles parted by fat, under more fat.
        outline += 0.06 * field(50)
        image = rng.uniform(0.3, 1) * (1 + 0.1 * field(5)) + rng.uniform(0, 1.5) * (np.abs(field(25)) < 0.1)
        image = np.where(outline > rng.uniform(0.75, 0.97), rng.uniform(0.3, 2), image)
    else:
        outline += 0.15 * field(50)
        image = rng.uniform(0, 2, 6)[np.digitize(field(rng.uniform(12, 50)), [-1, -0.5, 0, 0.5, 1])]
    for _ in range(rng.integers(6) * rng.integers(2)):  # Inserts, or bones with their marrow.
        insert = radius(rng.uniform(5, 35) * rng.choice([1, 1, 3], 3), centre_mm + rng.normal(0, 25, 3))
        image = np.select([insert < rng.uniform(0.7, 1), insert < 1], [rng.uniform(0, 2), 0.05], image)
    return (np.abs(image) * (outline < 1) * np.exp(rng.uniform(0, 0.25) * field(90))).astype(np.float32)


def smooth_noise(shape: Sequence[int], apart: Sequence[float] | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal deviates `apart` voxels from each other on each axis, interpolated linearly."""
    counts = [min(size, 2 + int(size / step)) for size, step in zip(shape, apart, strict=True)]
    knots = torch.from_numpy(rng.standard_normal(counts, dtype=np.float32))[None, None]
    return functional.interpolate(knots, tuple(shape), mode="trilinear", align_corners=True)[0, 0].numpy()
