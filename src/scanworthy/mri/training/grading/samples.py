"""One training slice with its targets, as a function of its random generator."""

from dataclasses import dataclass, replace

import numpy as np

from scanworthy.artefacts import ARTEFACTS, CONTRASTS
from scanworthy.mri.slices import CELL, grader_inputs
from scanworthy.mri.training.grading import corruption, finishing
from scanworthy.mri.training.grading.stacks import ALONE, THROUGH_THE_HEAD, WITH_NEIGHBOURS, Stack, Stacks

SIDE = 160
_LEAST_SIDE = 32
_DECOY_SHARE = 0.05
_COUNT_SHARES = (0.17, 0.5, 0.28, 0.05)
_ARTEFACT_SHARES = np.array([3.0, 0.7, 0.6, 1.6, 0.4, 1.2, 1.5])  # Motion is the commonest, and the hardest.
_THROUGH_PLANE_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Sample:
    """A slice and the grader's targets, which are NaN where unknown."""

    pixels: np.ndarray
    pixel_mm: np.ndarray
    echoes: np.ndarray
    severities: np.ndarray
    contrasts: np.ndarray
    traits: np.ndarray
    maps: np.ndarray


def draw_sample(stacks: Stacks, rng: np.random.Generator) -> Sample:
    count = rng.choice(len(_COUNT_SHARES), p=_COUNT_SHARES)
    names = rng.choice(ARTEFACTS, count, replace=False, p=_ARTEFACT_SHARES / _ARTEFACT_SHARES.sum())
    drawn = {str(name): 0.12 + 0.88 * rng.uniform() ** 1.3 for name in names}
    axis, depth = int(rng.integers(1, 3)), WITH_NEIGHBOURS if "motion" in drawn else ALONE
    if is_decoy := rng.uniform() < _DECOY_SHARE:
        drawn.pop("motion", None)
    elif set(drawn) & set(corruption.THROUGH_PLANE) and rng.uniform() < _THROUGH_PLANE_SHARE:
        axis, depth = 0, THROUGH_THE_HEAD
    stack = stacks.draw_decoy(rng) if is_decoy else stacks.draw(depth, rng)
    if rng.uniform() < 0.06:
        stack = replace(stack, planes=finishing.with_lesions(stack, rng))

    noisy_air = stack.contrast == "T1w" and rng.uniform() < 0.1
    mask = finishing.draw_mask(stack, rng) if rng.uniform() < 0.4 and not noisy_air else None
    # Masking follows the artefact in real life, but precedes it when users corrupt their own scans.
    if mask is not None and axis and rng.uniform() < 0.45:
        stack, mask = replace(stack, planes=stack.planes * mask), None
    corrupted = corruption.corrupt(stack, drawn, axis, rng)
    kept = np.ones(stack.brain.shape, bool) & (True if mask is None else mask)
    kept &= finishing.draw_field(stack, rng) if corrupted.field is None else corrupted.field

    pixels = finishing.reconstructed(corrupted.pixels, stack.spacing_mm, rng)
    if noisy_air:
        pixels = finishing.with_noisy_air(pixels, stack.slice, rng)
    zoom = _draw_zoom(stack, rng)
    window = _draw_window(stack.brain * kept, kept, round(SIDE / zoom), rng)
    in_view = np.zeros_like(kept)
    in_view[window] = kept[window]
    severities, maps = corruption.measure(stack, corrupted, drawn, in_view)
    if rng.uniform() < 0.17 and "bias" not in drawn:  # Equalising would flatten the field.
        pixels = finishing.equalised(pixels * kept, rng)
    layers = np.stack([layer[window] for layer in (pixels * kept, stack.brain * kept, *maps)]).astype(np.float32)
    if zoom == 0.5:
        layers[0] = layers[0] if rng.uniform() < 0.7 else finishing.reconstructed(layers[0], stack.spacing_mm, rng)
        layers = layers[:, ::2, ::2]
        severities[ARTEFACTS.index("blur")] *= 0.65  # The scale of blur follows the size of a pixel.
    elif zoom != 1 or rng.uniform() < 0.33:
        layers = finishing.resampled(layers, zoom, rng)
    return _packed(stack, layers, np.divide(stack.spacing_mm[1:], zoom), severities, noisy_air, rng)


def _draw_zoom(stack: Stack, rng: np.random.Generator) -> float:
    """Fine scans are also stored at half their resolution, and interpolated to more than they have."""
    kind, finest_mm = rng.uniform(), min(stack.spacing_mm[1:])
    if kind < 0.13 and max(stack.spacing_mm[1:]) < 1.2:
        return 0.5
    return rng.uniform(1.1, 1.55) if kind > 0.9 and finest_mm > 0.85 else 1.0


def _draw_window(brain: np.ndarray, kept: np.ndarray, side: int, rng: np.random.Generator) -> tuple[slice, ...]:
    """Most of the brain, and often the air on one side of it."""
    window = []
    for axis, size in enumerate(brain.shape):
        area = brain.sum(axis=1 - axis) + 1e-6
        centre = area @ np.arange(size) / area.sum() + rng.uniform(-0.25, 0.25) * side
        first, last = 0, size
        if (used := np.flatnonzero(kept.any(axis=1 - axis))).size > _LEAST_SIDE and rng.uniform() < 0.7:
            first, last = int(used[0]), int(used[-1]) + 1  # A scan's array ends where its field of view does.
        start = int(np.clip(centre - side / 2, first, max(first, last - side)))
        window.append(slice(start, min(last, start + side)))
    return tuple(window)


def _packed(
    stack: Stack,
    layers: np.ndarray,
    pixel_mm: np.ndarray,
    severities: np.ndarray,
    noisy_air: bool,
    rng: np.random.Generator,
) -> Sample:
    layers = layers[:, :SIDE, :SIDE]
    spare = [SIDE - side for side in layers.shape[1:]]
    layers = np.pad(
        layers, [(0, 0), *((before := rng.integers(room + 1) * rng.integers(2), room - before) for room in spare)]
    )
    tissue = layers[0][layers[1] > 0.5 if layers[1].any() else layers[0] >= layers[0].mean()]
    level = (float(np.median(tissue[::3])) + 0.01) * np.exp(rng.normal(0, 0.1))
    if rng.uniform() < 0.4:
        step = level / rng.uniform(30, 150)
        layers[0] = np.round(layers[0] / step) * step
    maps = layers[1:].reshape(-1, SIDE // CELL, CELL, SIDE // CELL, CELL).mean(axis=(2, 4))
    maps[1:] = np.sqrt(maps[1:]).clip(0, 1)
    if not stack.brain_is_known:  # The inside of the head may be brain or neck.
        maps[0][layers[0].reshape(maps.shape[1], CELL, -1, CELL).max(axis=(1, 3)) > 0.3 * level] = np.nan
    contrasts = np.array([name == stack.contrast if stack.contrast else np.nan for name in CONTRASTS])
    inputs = grader_inputs(layers[:1], pixel_mm.tolist(), level)
    targets = severities if stack.is_brain else severities * np.nan, contrasts, [stack.is_brain, noisy_air]
    return Sample(*(one[0] for one in inputs.values()), *(np.array(t, np.float32) for t in (*targets, maps)))
