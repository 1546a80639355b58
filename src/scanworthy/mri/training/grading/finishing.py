"""What scanners and pipelines do to good and bad scans alike. None of it may pass for an artefact."""

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from scanworthy import simulate
from scanworthy.images.volumes.arrays import Vector
from scanworthy.mri.training.decoys import smooth_noise
from scanworthy.mri.training.grading.stacks import Stack, enlarged, head_outline

_TILES, _GREY_LEVELS = 8, 64


def draw_mask(stack: Stack, rng: np.random.Generator) -> np.ndarray:
    """What stripping, masking the air or defacing leaves of a slice."""
    kind, shape = rng.uniform(), stack.brain.shape
    if kind < 0.55 and stack.is_brain:
        # No tool follows the brain's edge: here it bites into the cortex, and there it leaves dura or skull.
        wander = rng.uniform(0, 0.25) * smooth_noise((1, *shape), np.divide(30, stack.spacing_mm), rng)[0]
        nearness = ndimage.uniform_filter(stack.brain, rng.choice([5, 7, 11]))
        return nearness > np.clip(rng.uniform(0.05, 0.75) + wander, 0.01, 0.95)
    if kind < 0.7:
        return enlarged(ndimage.maximum_filter(head_outline(stack.slice), rng.integers(1, 6)), shape) > 0.5
    if kind < 0.82:
        return ndimage.uniform_filter(stack.slice, rng.choice([1, 1, 3])) > rng.uniform(0.04, 0.2)
    kept, (down, across) = np.zeros(shape, bool), np.ogrid[: shape[0], : shape[1]]
    for angle in rng.uniform(0, 2 * np.pi) + np.array([0, rng.uniform(0, 1.6)]):
        along = np.cos(angle) * down + np.sin(angle) * across
        kept |= along < np.quantile(along[stack.slice > 0.3][::7].tolist() or [0], rng.uniform(0.55, 0.97))
    return kept | (stack.brain > 0)


def draw_field(stack: Stack, rng: np.random.Generator) -> np.ndarray:
    """Where there is signal. Tissue must often end at an edge with no fold, or any such edge would pass for one."""
    inside = np.ones(stack.brain.shape, bool)
    for axis in (0, 1):
        head, lines = np.flatnonzero((stack.slice > 0.3).any(axis=1 - axis)), inside.swapaxes(0, axis)
        if rng.uniform() < 0.17 and head.size:
            low, high = (rng.uniform(0, 0.25, 2) * (rng.uniform(size=2) < 0.75) * np.ptp(head)).astype(int)
            lines[: head[0] + low] = lines[head[-1] + 1 - high :] = False
        if rng.uniform() < 0.015:  # Blank slices.
            lines[(start := rng.integers(len(lines))) : start + rng.integers(1, 10)] = False
    if rng.uniform() < 0.04:  # Voids.
        inside &= smooth_noise((1, *inside.shape), np.divide(50, stack.spacing_mm), rng)[0] < 1
    return inside


def reconstructed(pixels: np.ndarray, spacing_mm: Vector, rng: np.random.Generator) -> np.ndarray:
    """With a coil's gentle shading, a little noise, and the ringing, smoothing or sharpening of a scanner's filter."""
    plan: simulate.Plan = {}
    if rng.uniform() < 0.5:
        rows, columns = (np.linspace(-1, 1, side, dtype=np.float32) for side in pixels.shape)
        radius = np.minimum(rows[:, None] ** 2 + columns**2, 1) * np.prod(pixels.shape) * np.prod(spacing_mm[1:]) / 5e4
        pixels = pixels * np.exp(rng.uniform(-0.25, 0.3) * (radius - 0.3) + rng.normal(0, 0.05) * rows[:, None])
    if rng.uniform() < 0.4:
        plan["noise"] = simulate.Noise(rng.uniform(0, 0.03), int(rng.integers(2**63)), int(rng.choice([1, 2, 4])))
    if rng.uniform() < 0.4:
        truncated = bool(rng.uniform() < 0.5)
        widths = (
            rng.uniform(0, 0.9 if truncated else 1.25) * rng.uniform(0.4, 1, 2) * np.maximum(spacing_mm[1:], 1) ** 0.5
        )
        plan["blur"] = simulate.Blur((0.0, *widths.tolist()), truncated)
    pixels = simulate.replay(pixels[None], plan, spacing_mm=spacing_mm)[0]
    if (kind := rng.uniform()) < 0.2:
        smooth = ndimage.uniform_filter(pixels, 3)
        detail, strength = pixels - smooth, rng.uniform(0.3, 1)
        # Sharpened, or denoised with its edges kept.
        pixels = pixels + strength * detail * (0.6 if kind < 0.12 else -np.exp(-np.square(detail / 0.05)))
    return np.abs(pixels)


def with_noisy_air(pixels: np.ndarray, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As MP2RAGE's ratio image has it: salt and pepper wherever there was little signal."""
    signal, limit = ndimage.uniform_filter(clean, 3), rng.uniform(0.08, 0.25)
    share = np.clip((limit - signal) / (limit * rng.uniform(0.02, 0.6)), 0, 1)
    noise = rng.random(pixels.shape, np.float32)
    if rng.uniform() < 0.5:
        noise = np.clip(0.5 + rng.uniform(0.15, 0.4) * rng.standard_normal(pixels.shape, np.float32), 0, 1)
    return pixels + share * (rng.uniform(1.1, 2.2) * noise - pixels)


def equalised(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Contrast-limited adaptive histogram equalisation (Zuiderveld 1994), which some pipelines apply."""
    levels = np.minimum(pixels / (np.quantile(pixels[::3, ::3], 0.998) * rng.uniform(1, 1.5) + 1e-6), 1)
    down, across = (np.arange(side) * _TILES // side for side in pixels.shape)
    bins = (down[:, None] * _TILES + across) * _GREY_LEVELS + (levels * (_GREY_LEVELS - 1)).astype(int)
    counts = np.bincount(bins.ravel(), minlength=_TILES**2 * _GREY_LEVELS).reshape(_TILES, _TILES, _GREY_LEVELS)
    shares = np.minimum(counts / (counts.sum(axis=2, keepdims=True) + 1e-9), rng.uniform(1.2, 3) / _GREY_LEVELS)
    curves = np.cumsum(shares + (1 - shares.sum(axis=2, keepdims=True)) / _GREY_LEVELS, axis=2)
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, side) for side in pixels.shape), indexing="ij")
    places = torch.from_numpy(np.stack([2 * levels - 1, columns, rows], axis=-1)).float()[None, None]
    table = torch.from_numpy(curves).float()[None, None]
    return functional.grid_sample(table, places, padding_mode="border", align_corners=False)[0, 0, 0].numpy()


def resampled(layers: np.ndarray, zoom: float, rng: np.random.Generator) -> np.ndarray:
    """Layers (n, height, width) turned a little and scaled, as registration or zero filling leaves them."""
    angle, size = rng.normal(0, 0.15) * rng.integers(2), [round(side * zoom) for side in layers.shape[1:]]
    turn = torch.tensor([[[np.cos(angle), -np.sin(angle), 0.002], [np.sin(angle), np.cos(angle), 0.003]]]).float()
    grid = functional.affine_grid(turn, [1, 1, *size], align_corners=False)
    source, mode = torch.from_numpy(layers)[None], "bilinear" if rng.uniform() < 0.3 else "bicubic"
    first = functional.grid_sample(source[:, :1], grid, mode, align_corners=False).abs()
    return torch.cat([first, functional.grid_sample(source[:, 1:], grid, "nearest", align_corners=False)], 1)[0].numpy()


def with_lesions(stack: Stack, rng: np.random.Generator) -> np.ndarray:
    """The planes with bright or dark blots in the brain: disease is no fault of the scan."""
    blots = smooth_noise((1, *stack.brain.shape), np.divide(rng.uniform(6, 25), stack.spacing_mm), rng)[0]
    share = np.clip((blots - rng.uniform(1.1, 1.8)) * rng.uniform(3, 10), 0, 1) * stack.brain
    return (stack.planes + share * (rng.choice([0.3, 0.6, 1.6, 2.2]) - stack.planes)).astype(np.float32)
