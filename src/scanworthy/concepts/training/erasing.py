"""Taking a landmark, or all that a structure holds, out of a picture. What is left keeps its conclusion."""

import numpy as np

from scanworthy.concepts.training.views import X, Y, smooth_noise, smoothed

_SMALLEST_RADIUS = 4.5  # A landmark must fill some of the masks' cells.


def disc_mask(discs: np.ndarray, widening: float = 1.0, edge: float = 1.0) -> np.ndarray:
    """On the canvas, fading over `edge` pixels."""
    mask = np.zeros_like(X)
    for x, y, radius in discs.tolist():
        depth = max(_SMALLEST_RADIUS, widening * radius) - np.sqrt((X[:1] - x) ** 2 + (Y[:, :1] - y) ** 2)
        mask = np.maximum(mask, np.clip(0.5 + depth / edge, 0, 1))
    return mask


def core_of(anatomy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The inside of a structure, without its wall."""
    radius = np.sqrt(anatomy.sum() / np.pi)
    return np.clip((smoothed(anatomy, radius * rng.uniform(0.07, 0.16)) - 0.82) * 8, 0, 1)


def erased(pixels: np.ndarray, hole: np.ndarray, rng: np.random.Generator, around: np.ndarray) -> np.ndarray:
    """Filled to the level of the tissue `around`, in one of several ways, so that no way is the sign."""
    # Bone and fluid say little of the tissue's level.
    known = around * (pixels < 2 * np.average(pixels, weights=around + 1e-9))
    reach = max(6.0, np.sqrt(hole.sum() / np.pi)) * rng.uniform(0.7, 1.2)
    level = smoothed(pixels * known, reach) / (smoothed(known, reach) + 1e-6)
    kind = rng.uniform()
    if kind < 0.15:
        grain: np.ndarray | float = 1.0
    elif kind < 0.55:  # The picture's own, from beside the hole.
        own = np.clip((pixels + 0.02) / (smoothed(pixels, 2) + 0.02), 0.4, 1.7)
        grain = np.roll(own, (rng.choice([-1, 1], 2) * rng.uniform(8, 24, 2)).astype(int).tolist(), (0, 1))
    else:
        size = rng.uniform(1, 2.5)
        grain = np.abs(1 + rng.uniform(0.08, 0.45) * smooth_noise(rng, size * rng.uniform(1, 3), size))
    return pixels + hole * (level * grain - pixels)
