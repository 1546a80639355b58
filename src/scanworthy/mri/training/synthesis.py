"""T1-like heads at any voxel size, painted from 1 mm whole-head label maps with FreeSurfer's codes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage, special
from torch import Tensor

from scanworthy.errors import InputError
from scanworthy.images.volumes.arrays import Vector, multiply_axis
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.sources import find_sources
from scanworthy.mri.training.scans import with_margin
from scanworthy.progress import track

_Range = tuple[float, float]


@dataclass(frozen=True)
class _Tissue:
    """`texture` is the largest SD within the tissue, over its mean. Brightness is relative to white matter's."""

    codes: tuple[int, ...]
    texture: float
    t1: _Range
    t2: _Range
    flair: _Range


_GREY = _Tissue((3, 42, 8, 47, 17, 53, 18, 54), 0.13, (0.48, 0.78), (1.2, 1.7), (1.15, 1.55))
_DEEP_GREY = _Tissue((11, 50, 12, 51, 26, 58), 0.07, (0.7, 0.85), (1.0, 1.4), (1.05, 1.3))
_PALE_GREY = _Tissue((10, 49, 13, 52), 0.08, (0.82, 0.95), (0.7, 1.2), (0.8, 1.15))
_BRAIN = (
    _GREY,
    _DEEP_GREY,
    _PALE_GREY,
    _Tissue((2, 41, 7, 46, 16, 28, 60, 85, 251, 252, 253, 254, 255), 0.05, (1, 1), (1, 1), (1, 1)),
    _Tissue((4, 43, 5, 44, 14, 15, 72), 0.12, (0.08, 0.32), (2.2, 4), (0.08, 0.4)),
    _Tissue((24,), 0.55, (0.12, 0.36), (1.8, 3.5), (0.15, 0.55)),
    _Tissue((25, 57, 77), 0.1, (0.65, 0.95), (1.2, 2), (1.2, 2)),
    _Tissue((30, 62, 31, 63, 136, 137, 163, 164), 0.25, (0.35, 0.7), (1, 2), (0.7, 1.4)),
)
_MUSCLE = _Tissue((507,), 0.3, (0.35, 0.75), (0.3, 0.8), (0.5, 1))  # And any code that is not listed.
_AIR = _Tissue((0,), 0, (0, 0), (0, 0), (0, 0))
_TISSUES = (
    *_BRAIN,
    _MUSCLE,
    _AIR,
    _Tissue((511,), 0.25, (0.35, 0.95), (0.3, 1.2), (0.4, 1.2)),  # Skin.
    _Tissue((515,), 0.6, (0.04, 0.22), (0.04, 0.25), (0.04, 0.25)),  # Bone.
    _Tissue((516,), 0.4, (0.3, 1.2), (0.4, 1.6), (0.4, 1.5)),  # Marrow.
    _Tissue((506,), 0.12, (0.1, 0.35), (2.2, 4), (0.1, 0.5)),  # Eyes.
    _Tissue((508, 509), 0.3, (0.35, 0.75), (0.8, 2), (0.8, 1.6)),  # Mucosa.
    _Tissue((502, 514), 0.35, (0.2, 1.5), (0.05, 0.6), (0.05, 0.6)),  # Vessels.
)
_LEVELS = 16  # Of texture: with 16 tissues, a voxel is one byte.
_DEVIATES = special.ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS)
_FWHM_PER_SIGMA = 2.355


@dataclass(frozen=True, eq=False)
class LabelMap:
    """At 1 mm. `codes` is tissue x _LEVELS + texture; `labels` and `box` are as a Scan's."""

    codes: np.ndarray
    labels: np.ndarray
    box: np.ndarray


def load_label_maps(folder: Path) -> list[LabelMap]:
    if len(sources := find_sources([folder])) < 2:
        raise InputError(folder, "At least two label maps are needed here: one to learn from and one to validate.")
    noise = np.random.default_rng(0).standard_normal((128,) * 3, dtype=np.float32)
    scales = [ndimage.gaussian_filter(noise, sigma, mode="wrap") for sigma in (0.7, (1.2, 1.8, 3), 6)]
    texture = sum(scale / scale.std() for scale in scales) / 2.1
    return [
        _load(source.path, np.roll(texture, 37 * index, (0, 1, 2)))
        for index, source in enumerate(track(sources, "Reading label maps"))
    ]


def _load(path: Path, texture: np.ndarray) -> LabelMap:
    volume = read_volume(path).upright()
    if not np.allclose(volume.grid.spacing_mm, 1, atol=0.05) or not np.isin(_GREY.codes[:2], volume.voxels).all():
        raise InputError(path, "This is not a label map at 1 mm with FreeSurfer's codes.")
    values = volume.voxels.round().clip(0, 999).astype(np.int16)
    values = np.pad(np.ascontiguousarray(values[ndimage.find_objects((values > 0).view(np.uint8))[0]]), 1)
    lookup = np.full(1000, _TISSUES.index(_MUSCLE), np.uint8)
    for index, tissue in enumerate(_TISSUES):
        lookup[list(tissue.codes)] = index
    tissues = lookup[values]
    texture = np.tile(texture, [-(-size // len(texture)) for size in values.shape])[tuple(map(slice, values.shape))]
    # Fat, which is the brightest of muscle's levels, gathers under the skin.
    near_air = ndimage.uniform_filter((values == 0).astype(np.float32), 19)
    texture = texture + (tissues == _TISSUES.index(_MUSCLE)) * (np.minimum(9 * near_air, 1.6) - 0.4)
    levels = np.searchsorted((_DEVIATES[1:] + _DEVIATES[:-1]) / 2, texture).astype(np.uint8)
    grey, brain = tissues <= _TISSUES.index(_PALE_GREY), tissues < len(_BRAIN)
    places = np.argwhere(brain)
    labels = np.stack([grey, with_margin(brain, 1.0)]).astype(np.float16)
    return LabelMap(tissues * _LEVELS + levels, labels, np.array([places.min(axis=0), places.max(axis=0)]))


def draw_voxel_size(rng: np.random.Generator) -> Vector:
    """Mostly what users bring. Fine voxels are slow to simulate, so the finest come on one axis at a time."""
    kind, sizes = rng.uniform(), np.ones(3)
    if kind < 0.25:
        sizes[:] = rng.uniform(1.3, 2.1)
    elif kind < 0.7:
        sizes = rng.permutation([rng.uniform(0.65, 1.05), rng.uniform(0.9, 1.25), rng.uniform(1, 1.6)])
    x, y, z = sizes.round(2).tolist()
    return x, y, z


def paint(
    head: LabelMap,
    centre_mm: np.ndarray,
    field_mm: np.ndarray,
    spacing_mm: Vector,
    contrast: str | None,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """A noiseless image and its labels, scaled and perhaps mirrored. `contrast` is None for T1."""
    image, labels = torch.from_numpy(_palette(contrast, rng)[head.codes]), head.labels
    # No boundary in a real head is as sharp as a label's.
    softness_mm, voxel_share = rng.uniform(0.8, 1.55), rng.uniform(0.1, 0.9)
    scales = rng.uniform(0.92, 1.1) * rng.uniform(0.96, 1.04, 3) * (rng.choice([-1, 1]), 1, 1)
    for axis, size in enumerate(head.codes.shape):
        count = round(field_mm[axis] / spacing_mm[axis])
        places = centre_mm[axis] + (np.arange(count) - count / 2) * spacing_mm[axis] * scales[axis]
        sigma = np.hypot(softness_mm, voxel_share * spacing_mm[axis]) / _FWHM_PER_SIGMA
        offsets = (np.arange(-8, size + 8) - places[:, None]) / sigma
        weights = np.exp(-0.5 * offsets**2) * (np.abs(offsets) < 5)
        image = multiply_axis(image, (weights / (weights.sum(axis=1, keepdims=True) + 1e-9))[:, 8:-8], axis)
        labels = labels.take(places.round().astype(int), axis + 1, mode="clip")
    return image, torch.from_numpy(labels).float()


def _palette(contrast: str | None, rng: np.random.Generator) -> np.ndarray:
    """The brightness of each code."""
    ranges = np.array([{None: t.t1, "FLAIR": t.flair}.get(contrast, t.t2) for t in _TISSUES])
    textures = np.array([tissue.texture for tissue in _TISSUES]) * rng.uniform(0.3, 1, len(_TISSUES))
    palette = rng.uniform(*ranges.T)[:, None] * np.exp(textures[:, None] * _DEVIATES)
    fat = rng.uniform(0.6, 2.3) * special.expit((_DEVIATES - rng.uniform(0.3, 1.1)) * rng.uniform(2, 5))
    palette[_TISSUES.index(_MUSCLE)] += rng.uniform(0.3, 0.8) * fat
    return palette.ravel().astype(np.float32)
