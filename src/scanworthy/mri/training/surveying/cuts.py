"""What takes signal away: the edge of a field of view, defacing, a void or blank slices.

Each function returns the share of each voxel of the cube that is kept.
"""

import numpy as np

from scanworthy.mri.survey import SIDE, SPACING_MM
from scanworthy.mri.training.decoys import smooth_noise
from scanworthy.mri.training.surveying.heads import OFFSETS_MM


def _within(distance_mm: np.ndarray, edge_mm: float = SPACING_MM) -> np.ndarray:
    return np.clip(0.5 + distance_mm / edge_mm, 0, 1)


def _beyond_brain_mm(brain: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """How far each voxel lies past the brain's end in a direction."""
    along = np.tensordot((direction / np.linalg.norm(direction)).astype(np.float32), OFFSETS_MM, 1)
    return along - along[brain >= min(0.5, brain.max())].max() - SPACING_MM / 2


def tight_field(brain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A field of view that ends near the brain on some sides, and spares it."""
    kept, share = np.ones_like(brain), rng.uniform()
    for direction in (*np.eye(3), *-np.eye(3)):
        if rng.uniform() < share:
            kept *= _within(rng.uniform(-1, 30) - _beyond_brain_mm(brain, direction))
    return kept


def defacing(brain: np.ndarray, depth_mm: float, rng: np.random.Generator) -> np.ndarray:
    """A slanted plane or a corner, `depth_mm` into the brain; negative where it spares the brain."""
    slant = np.array([rng.normal(0, 0.06), 1, -rng.uniform(0.4, 1.5)])
    if rng.uniform() < 0.5:
        return _within(-depth_mm - _beyond_brain_mm(brain, slant))
    # The corner slides back and up until it meets the brain.
    _, front, up = OFFSETS_MM + np.float32(rng.normal(0, 0.2)) * np.stack(
        [OFFSETS_MM[0], OFFSETS_MM[2], -OFFSETS_MM[1]]
    )
    inside = brain >= min(0.5, brain.max())
    into = np.minimum(front - front[inside].max() + rng.uniform(20, 55), up[inside].min() + rng.uniform(25, 60) - up)
    return _within(into[inside].max() + SPACING_MM / 2 - depth_mm - into)


def lost_brain(brain: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """Also says whether what is left is only a slab."""
    kind, axis, inside = rng.uniform(), rng.choice(3, p=(0.25, 0.25, 0.5)), brain >= min(0.5, brain.max())
    point_mm = OFFSETS_MM[:, inside][:, rng.integers(inside.sum())]
    if kind < 0.45:
        direction = np.eye(3)[axis] * rng.choice([-1, 1]) + rng.normal(size=3) * rng.choice([0, 0, 0.2, 1])
        return _within(-3 - 60 * rng.uniform() ** 1.6 - _beyond_brain_mm(brain, direction)), False
    if kind < 0.76:
        radii_mm = rng.uniform(12, 45) * rng.uniform(0.75, 1.25, 3)
        radius = np.linalg.norm((OFFSETS_MM.T - point_mm) / radii_mm, axis=-1).T
        radius += rng.uniform(0, 0.15) * smooth_noise((SIDE,) * 3, (5, 5, 5), rng)
        return _within((radius - 1) * radii_mm.mean(), rng.uniform(5, 14)), False
    apart_mm = np.abs(OFFSETS_MM[axis] - point_mm[axis])
    if kind < 0.88:
        thickness_mm = rng.uniform(3, 20)
        return 1 - _within(thickness_mm / 2 - apart_mm) * min(1, thickness_mm / SPACING_MM), False
    middle_mm = OFFSETS_MM[axis][inside].mean() + rng.uniform(-35, 35)
    return _within(rng.uniform(4, 50) - np.abs(OFFSETS_MM[axis] - middle_mm)), True
