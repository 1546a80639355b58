"""The ways in which good scans differ, applied to clean and corrupted samples alike to leave no shortcut."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from scanworthy import simulate
from scanworthy.images.volumes.arrays import Vector
from scanworthy.mri.training.scans import MARGIN_EDGE, Scan
from scanworthy.simulate.head import Head
from scanworthy.simulate.kspace import separable

# Every scanner leaves a little of these: (how often, up to what severity).
_EVERYDAY_ARTEFACTS = {"bias": (0.3, 0.12), "blur": (0.25, 0.18), "noise": (0.4, 0.2)}


def labelled_share(labels: Tensor) -> Tensor:
    return ((labels[1] - MARGIN_EDGE) / (1 - MARGIN_EDGE)).clamp(0, 1)


def vary_contrast(image: Tensor, labels: Tensor, scan: Scan, rng: np.random.Generator) -> Tensor:
    """Another T1 weighting: more or less grey-white contrast, darker or lighter fluid, fat and muscle."""
    if rng.uniform() < 0.25:
        return image
    middle = (scan.grey_level + scan.white_level) / 2
    image = image * (1 + rng.uniform(-0.1, 0.45) * torch.sigmoid((image - middle) * rng.uniform(5, 10)))
    image = torch.exp(torch.log(image + 1e-9) * float(np.exp(rng.uniform(-0.35, 0.35))))
    gain = np.exp(rng.uniform(-0.5, 0.4)) - 1 + rng.uniform(0, 0.3) * image
    return image * (1 + _scalp(labels) * gain)


def vary_shading(image: Tensor, labels: Tensor, spacing_mm: Vector, rng: np.random.Generator) -> Tensor:
    """Another coil: the middle of the brain brighter or not, and scalp and neck lit in any way."""
    head = Head(labels[1], spacing_mm)
    if rng.uniform() < 0.6:
        curvature = rng.uniform(-0.1, 0.55) * rng.uniform(0.8, 1.2, 3) * (1, 0.6, 1)
        slope = rng.uniform([-0.03, -0.12, -0.08], [0.03, 0.06, 0.22])
        radii = [np.clip(head.offsets_mm(axis) / 75, -1.1, 1.1) for axis in range(3)]
        x, y, z = (np.exp(c * (r**2 - 0.2) + s * r) for c, s, r in zip(curvature, slope, radii, strict=True))
        image = image * separable(x, y, z, image)
    if rng.uniform() < 0.6:
        waves = [np.sin(head.offsets_mm(a) / rng.uniform(30, 90) + rng.uniform(0, 7)) for a in range(3)]
        x, y, z = (np.exp(rng.uniform(0, top) * wave) for top, wave in zip((0.1, 0.3, 0.4), waves, strict=True))
        image = torch.lerp(image, image * separable(x, y, z, image), _scalp(labels))
    return image


def _scalp(labels: Tensor) -> Tensor:
    return (1 - 4 * labels[1]).clamp(min=0)


def everyday_severities(rng: np.random.Generator) -> dict[str, float]:
    return {name: rng.uniform(0, top) for name, (share, top) in _EVERYDAY_ARTEFACTS.items() if rng.uniform() < share}


def sharpen(image: Tensor, spacing_mm: Vector, rng: np.random.Generator) -> Tensor:
    smooth = simulate.replay(image, {"blur": simulate.Blur((2.5, 2.5, 2.5))}, spacing_mm=spacing_mm)
    return (image + rng.uniform(0, 0.5) * (image - smooth)).abs()


def soften(image: Tensor, spacing_mm: Vector, rng: np.random.Generator) -> Tensor:
    """Training scans may be point samples of finer ones, and so sharper than any acquired at their size."""
    widths = rng.uniform(0.6, 1.15) * np.array(spacing_mm)
    return simulate.replay(image, {"blur": simulate.Blur(tuple(widths.tolist()))}, spacing_mm=spacing_mm)


def delay_motion(plan: simulate.Plan, spacing_mm: Vector, rng: np.random.Generator) -> simulate.Plan:
    """A fine scan has lines further out in k-space, where a move leaves only fine ringing."""
    if not isinstance(motion := plan.get("motion"), simulate.Motion):
        return plan
    stretch = max(1.0, 2 / spacing_mm[motion.axis]) ** rng.uniform(0, 1.2)
    return plan | {"motion": replace(motion, moves_per_mm=tuple(move * stretch for move in motion.moves_per_mm))}


def brain_mask(labels: Tensor, rng: np.random.Generator) -> Tensor:
    """As skull stripping leaves it, from tight to generous."""
    return labels[1] > rng.uniform(0.2, 0.9)


def head_mask(image: Tensor, labels: Tensor, spacing_mm: Vector, rng: np.random.Generator) -> Tensor:
    smooth = simulate.replay(image, {"blur": simulate.Blur((12, 12, 12))}, spacing_mm=spacing_mm)
    return (smooth > rng.uniform(0.06, 0.2)) | (labels[1] > 0.02)


def defacing_mask(labels: Tensor, rng: np.random.Generator) -> Tensor:
    front, up = (torch.linspace(0, 1, size, device=labels.device) for size in labels.shape[2:])
    face = front[:, None] - rng.uniform(0.4, 1.2) * (up - 0.3) > rng.uniform(0.6, 0.8)
    return ~face | (labels[1] > 0.1)


def field_mask(image: Tensor, plan: simulate.Plan, spacing_mm: Vector, rng: np.random.Generator) -> Tensor:
    """A field of view that ends inside the head: where it folds if it does, or else on any axis."""
    head, fold = Head(image, spacing_mm), plan.get("wrap")
    if isinstance(fold, simulate.FoldOver):
        axis, length_mm = fold.axis, fold.period_voxels(head) * spacing_mm[fold.axis]
    else:
        axis = int(rng.integers(3))
        length_mm = np.ptp(head.bounds_mm[axis]) - rng.uniform(-10, 45)
    shift_mm = rng.uniform(-10, 10)
    if axis == 2 and not isinstance(fold, simulate.FoldOver) and rng.uniform() < 0.7:
        shift_mm += rng.uniform(10, 50)  # Most often it is the neck that is left out.
    inside = np.abs(head.offsets_mm(axis) - shift_mm) <= length_mm / 2
    return torch.as_tensor(inside, device=image.device).reshape([-1 if a == axis else 1 for a in range(3)])
