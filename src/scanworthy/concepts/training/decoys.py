"""Pictures that look like ultrasound and show no plane, made from ones that do. They teach `other`."""

from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage

from scanworthy.concepts.training.dataset import Case
from scanworthy.concepts.training.views import X, Y, draw_view, smooth_noise, smoothed, write_on

Pick = Callable[[], Case]
_THIN = 0.06  # Of the canvas: a bone takes less, and a section more.


def draw_decoy(base: Case, pick: Pick, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, bool]:
    """Pixels, what lies inside the picture, and whether it is surely free of any structure's outline."""
    view, kind = draw_view(base, rng), rng.uniform()
    pixels, anatomy = view.pixels, sum(view.masks.values(), np.zeros_like(view.pixels)).clip(0, 1)
    if kind < 0.04:
        return _screen(rng), view.inside, True
    if kind < 0.45 and 50 < anatomy.sum() < _THIN * anatomy.size:
        return (_in_beads if kind < 0.27 else _grazed)(pixels, anatomy, rng) * view.inside, view.inside, True
    if kind < 0.66 and anatomy.sum() > 50:
        soft = smoothed(anatomy, 10)
        hollow, core = kind < 0.56 and anatomy.mean() > _THIN, np.clip((soft - 0.8) * 7, 0, 1)
        solid = hollow and np.average(pixels, weights=core + 1e-9) > 0.95 * np.average(
            pixels, weights=(pixels > 0.04) + 1e-9
        )
        if solid and kind < 0.36:
            return _with_pockets(pixels, anatomy, core, rng), view.inside, False
        # The right surroundings, and at times the right rim, round the wrong inside.
        swapped = core if hollow else np.clip(12 * soft - 0.3, 0, 1)
        foreign = _patchwork(pick, rng, int(rng.integers(1, 4)))
        foreign *= np.clip((pixels * swapped).sum() / ((foreign * swapped).sum() + 1e-3), 0.5, 2)
        return (pixels + swapped * (foreign - pixels)) * view.inside, view.inside, not hollow
    if kind < 0.76:
        moved = [grid + rng.uniform(9, 18) * smooth_noise(rng, 36) for grid in (Y, X)]
        return ndimage.map_coordinates(pixels, moved, order=1) * view.inside, view.inside, False
    if kind < 0.84 and anatomy.mean() > _THIN:  # A piece of a section's wall can pass for a bone.
        for _ in range(5):
            piece = draw_view(base, rng, rng.uniform(1.6, 2.4), wander=0.3)
            if 0.05 < min(piece.in_view.values()) < 0.3:
                return piece.pixels, piece.inside, False
    inside = draw_view(pick(), rng, wander=0.4).inside
    return _patchwork(pick, rng, int(rng.integers(2, 5))) * inside, inside, False


def _in_beads(pixels: np.ndarray, anatomy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A long bone broken into rows of bright spots, as a spine or ribs are."""
    band = np.clip(8 * smoothed(anatomy, 4) - 0.4, 0, 1)
    phase = (X + 3 * smooth_noise(rng, 40)) * (2 * np.pi / rng.uniform(8, 20))
    beads = band * np.clip(rng.uniform(0.3, 0.7) + 1.5 * np.sin(phase), 0, 1) * pixels
    second_row = np.roll(beads, int(rng.choice([-1, 1]) * rng.uniform(10, 26)), 0) * (rng.uniform() < 0.6)
    return np.maximum(pixels * (1 - rng.uniform(0.6, 0.85) * band), np.maximum(beads, second_row))


def _grazed(pixels: np.ndarray, anatomy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A bone that the beam only grazes: a bright patch of speckle with no edge, often in dim and even tissue."""
    # The tissue above the bone is moved down over it, so that no outline is left.
    hole, lit = np.clip(5 * smoothed(anatomy, 7) - 0.2, 0, 1), pixels > 0.01
    without = pixels + hole * (np.roll(pixels, int(rng.uniform(25, 45)), 0) - pixels)
    grain = np.clip((without + 0.02) / (smoothed(without, 2) + 0.02), 0.3, 2)
    even = smoothed(without, 30) / (smoothed(lit, 30) + 1e-3)
    tissue = without + rng.uniform() * (grain * even - without)
    glow = smoothed(anatomy * np.exp(0.6 * smooth_noise(rng, 30)), rng.uniform(5, 11))
    return lit * (tissue * rng.uniform(0.6, 1) + grain * glow * rng.uniform(0.15, 0.45) / (glow.max() + 1e-6))


def _with_pockets(pixels: np.ndarray, anatomy: np.ndarray, core: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A solid organ with a cluster of fluid pockets between walls, as a section at another level has."""
    radius, middle = np.sqrt(anatomy.sum() / np.pi), [np.average(grid, weights=anatomy) for grid in (X, Y)]
    x, y = (
        grid - at + radius * (rng.normal(0, 0.15) + 0.07 * smooth_noise(rng, 20))
        for grid, at in zip((X, Y), middle, strict=True)
    )
    turns = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, rng.integers(3, 7), endpoint=False)
    reaches = radius * rng.uniform(0.15, 0.45, len(turns))
    distances = np.sort(
        [np.hypot(x - r * np.cos(t), y - r * np.sin(t)) for r, t in zip(reaches, turns, strict=True)], axis=0
    )
    depth = np.minimum(
        radius * rng.uniform(0.2, 0.4) - distances[0],
        (distances[1] - distances[0]) / 2 - radius * rng.uniform(0.01, 0.06),
    )
    return pixels * (
        1 - core * rng.uniform(0.5, 0.92) * np.clip(0.5 + depth / (radius * rng.uniform(0.04, 0.15)), 0, 1)
    )


def _patchwork(pick: Pick, rng: np.random.Generator, count: int) -> np.ndarray:
    """Magnified pieces of several pictures, turned any way, with soft seams."""
    pieces = np.stack([draw_view(pick(), rng, rng.uniform(1.05, 2.1), wander=0.25).pixels for _ in range(count)])
    weights = np.exp(5 * np.stack([smooth_noise(rng, 48) for _ in range(count)]))
    return (pieces * weights).sum(axis=0) / weights.sum(axis=0)


def _screen(rng: np.random.Generator) -> np.ndarray:
    """Blank, noise or a menu."""
    level = rng.uniform() ** 2 + rng.uniform(0, 0.3) * rng.integers(2) * smooth_noise(rng, np.exp(rng.uniform(0, 4)))
    picture = Image.fromarray((255 * level).clip(0, 255).astype(np.uint8))
    write_on(picture, int(rng.integers(60) * rng.integers(2)), rng)
    return np.asarray(picture, np.float32) / 255
