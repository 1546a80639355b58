"""Heads of any contrast, painted from 1 mm whole-head label maps with FreeSurfer's codes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage, special

from scanworthy.errors import InputError
from scanworthy.images.volumes.arrays import mask_box
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.sources import find_sources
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
_GREYS = (_GREY, _DEEP_GREY, _PALE_GREY)
_BRAIN = (
    *_GREYS,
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
    """At 1 mm. `codes` is tissue x _LEVELS + texture; `box` is (3, 2): where the `brain` starts and ends."""

    codes: np.ndarray
    brain: np.ndarray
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
    brain = tissues < len(_BRAIN)
    return LabelMap(tissues * _LEVELS + levels, brain, mask_box(brain))


def paint_planes(head: LabelMap, axis: int, indices: np.ndarray, contrast: str, rng: np.random.Generator) -> np.ndarray:
    """Noiseless 1 mm planes across `axis`, (planes, height, width), each the mean of those in its row of `indices`."""
    codes = head.codes.take(indices, axis, mode="clip")
    planes = draw_palette(contrast, rng)[np.moveaxis(codes, (axis, axis + 1), (0, 1))].mean(axis=1)
    # No boundary in a real head is as sharp as a label's.
    sigma = rng.uniform(0.9, 1.7) / _FWHM_PER_SIGMA
    return ndimage.gaussian_filter(planes, sigma, axes=(1, 2), radius=2)


def draw_palette(contrast: str, rng: np.random.Generator) -> np.ndarray:
    """The brightness of each code. `other` is proton density."""
    ranges = np.array([{"T1w": t.t1, "FLAIR": t.flair}.get(contrast, t.t2) for t in _TISSUES])
    means = rng.uniform(*ranges.T)
    brain = slice(len(_BRAIN))
    if contrast == "other":
        means[brain] = 1 + np.minimum(means[brain] - 1, 0.9) * rng.uniform(0.2, 0.4)
    elif contrast == "T1w" and rng.uniform() < 0.4:  # From spin echo's little contrast to MP2RAGE's much.
        means[: len(_GREYS)] **= rng.uniform(0.3, 1.6)
    textures = np.array([tissue.texture for tissue in _TISSUES]) * rng.uniform(0.3, 1, len(_TISSUES))
    palette = means[:, None] * np.exp(textures[:, None] * _DEVIATES)
    fat = rng.uniform(0.3, 2.6) * special.expit((_DEVIATES - rng.uniform(0.3, 1.1)) * rng.uniform(2, 5))
    palette[_TISSUES.index(_MUSCLE)] += rng.uniform(0.3, 0.8) * fat
    return palette.ravel().astype(np.float32)
