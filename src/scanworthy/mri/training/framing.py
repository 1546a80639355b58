"""Placing a head in a random field of view."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.mri.training.scans import Scan

_HEAD_FIELD_MM = ((144, 208), (192, 256), (160, 240))
_TURN_SD_DEG = (13, 4, 5)  # Heads are pitched far more than they are rolled or turned.


def draw_field(rng: np.random.Generator, spacing_mm: float) -> tuple[int, ...]:
    """A field of view in voxels. Multiples of 16 keep the shapes, each compiled once, few."""
    return tuple(
        16 * max(1, round(rng.uniform(low, high + 16) / spacing_mm / 16 - 0.01)) for low, high in _HEAD_FIELD_MM
    )


def draw_centre_mm(brain_box_mm: np.ndarray, height_mm: float, rng: np.random.Generator) -> np.ndarray:
    """Where a field of view is centred: the top of the head is in it, and the neck takes what is left."""
    centre = brain_box_mm.mean(axis=0) + rng.uniform([-8, -4, 0], [8, 16, 0])
    spare = max(0, height_mm - np.ptp(brain_box_mm[:, 2]))
    centre[2] += min(rng.uniform(2, 40), spare * 0.7) - spare / 2
    return centre


def frame(
    image: Tensor, scan: Scan, shape: tuple[int, ...], spacing_mm: float, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """`image` and the scan's labels, shifted, perhaps mirrored, turned and scaled, in a field of `shape`."""
    centre = draw_centre_mm(scan.box * spacing_mm, shape[2] * spacing_mm, rng) / spacing_mm
    start = (centre - np.array(shape) / 2).round().astype(int)
    # Any interpolation blurs a little, so many samples are left on their own grid.
    if rng.uniform() < 0.45:
        image, labels = crop(image, start, shape).float(), crop(scan.labels, start, shape).float()
    else:
        axis = int(rng.choice([0, 0, 0, 1, 2]))
        angle = np.radians(rng.normal(0, _TURN_SD_DEG[axis]))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = turn * rng.uniform(0.92, 1.14) * rng.uniform(0.96, 1.04, 2)
        image = _warp(image[None], axis, matrix, start, shape, "bicubic")[0].abs()
        labels = _warp(scan.labels, axis, matrix, start, shape, "bilinear")
    return (image.flip(0), labels.flip(1)) if rng.uniform() < 0.5 else (image, labels)


def crop(volume: Tensor, start: np.ndarray, shape: tuple[int, ...]) -> Tensor:
    """A box from the last three axes, zero where it lies outside."""
    margins = [(-int(at), int(at) + new - old) for at, new, old in zip(start, shape, volume.shape[-3:], strict=True)]
    return functional.pad(volume, [margin for pair in reversed(margins) for margin in pair])


def _warp(
    channels: Tensor, axis: int, matrix: np.ndarray, start: np.ndarray, shape: tuple[int, ...], mode: str
) -> Tensor:
    """Resample the planes across `axis`. In 2D, with the planes as channels, it is vectorised and bicubic."""
    order = [axis, *(other for other in range(3) if other != axis)]
    stack = channels.movedim(axis + 1, 1)
    source, target, corner = np.array(stack.shape[2:]), np.array(shape)[order], start[order]
    stack = crop(stack, np.array([corner[0], 0, 0]), (target[0], *source)).float()
    offsets = np.moveaxis(np.indices(target[1:].tolist()), 0, -1) - target[1:] / 2
    places = (offsets @ matrix.T + corner[1:] + target[1:] / 2) / (source - 1) * 2 - 1
    grid = torch.as_tensor(places[None, ..., ::-1].copy(), dtype=torch.float32, device=stack.device)
    out = functional.grid_sample(stack.flatten(0, 1)[None], grid, mode=mode, align_corners=True)
    return out.reshape(len(channels), *target).movedim(1, axis + 1).contiguous()
