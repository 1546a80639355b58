"""Clean slices, with as many of their neighbours as an artefact needs, cut from real scans or painted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from scanworthy import simulate
from scanworthy.artefacts import CONTRASTS
from scanworthy.images.volumes.arrays import Vector, mask_box, other_axes
from scanworthy.images.volumes.face import head_box
from scanworthy.mri.training.decoys import draw_decoy, smooth_noise
from scanworthy.mri.training.examples import Example, balanced_chances
from scanworthy.mri.training.synthesis import LabelMap, paint_planes

ALONE, WITH_NEIGHBOURS, THROUGH_THE_HEAD = range(3)
_PAINTED_SHARE = 0.2
_PAINTED_CONTRASTS = (0.35, 0.25, 0.32, 0.08)
_NEIGHBOURS_MM = 2.5
_SCALP_MM = 16
_LEAST_FIELD = 48
_NECK_UNDER_TOP_MM = 170
_MOST_OF_A_SPAN = np.array([[0.88, 0.08], [0.12, 0.92]])


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel planes (n, height, width), of which `middle` is the slice to grade.

    `brain` is that slice's; unless `brain_is_known`, it is only the inside of the head. A `contrast` of "" is
    none that a scanner gives.
    """

    planes: np.ndarray
    middle: int
    spacing_mm: Vector
    brain: np.ndarray
    brain_is_known: bool
    contrast: str
    is_brain: bool = True

    @property
    def slice(self) -> np.ndarray:
        return self.planes[self.middle]


@dataclass(frozen=True)
class Stacks:
    examples: Sequence[Example]
    label_maps: Sequence[LabelMap]

    @cached_property
    def _chances(self) -> tuple[np.ndarray, np.ndarray]:
        """Of every example, and of the volumes alone."""
        chances = balanced_chances(self.examples)
        volumes = chances * [not example.is_picture for example in self.examples]
        return chances, volumes / volumes.sum()

    def draw(self, depth: int, rng: np.random.Generator) -> Stack:
        if self.label_maps and rng.uniform() < _PAINTED_SHARE * (2 if depth == THROUGH_THE_HEAD else 1):
            stack = _painted(self.label_maps[int(rng.integers(len(self.label_maps)))], depth, rng)
        else:
            chances = self._chances[depth == THROUGH_THE_HEAD]
            stack = _cut(self.examples[rng.choice(len(chances), p=chances)], depth, rng)
        return _relit(_placed(stack, rng), rng)

    def draw_decoy(self, rng: np.random.Generator) -> Stack:
        """A slice without a brain: of a real head's neck, or else of a made-up thing."""
        example = self.examples[rng.choice(len(self.examples), p=self._chances[1])]
        top = _neck_top(example)
        if rng.uniform() < 0.3 or top < 1:
            return _made_up(rng)
        neck = example.voxels[None, :, :, rng.integers(int(max(0, top - 50 / example.spacing_mm[2])), top)]
        if (neck > 0.3).mean() < 0.1:
            return _made_up(rng)
        spacing_mm, no_brain = (1.0, *example.spacing_mm[:2]), np.zeros(neck.shape[1:], np.float32)
        return _relit(_placed(Stack(neck.astype(np.float32), 0, spacing_mm, no_brain, True, "", False), rng), rng)


def _made_up(rng: np.random.Generator) -> Stack:
    pixel_mm = rng.uniform(0.8, 2)
    shape, spacing_mm = (1, *[round(230 / pixel_mm)] * 2), (1.0, pixel_mm, pixel_mm)
    planes = _acquired(ndimage.gaussian_filter(draw_decoy(shape, spacing_mm, rng), 0.5, axes=(1, 2)), spacing_mm, rng)
    return Stack(planes, 0, spacing_mm, np.zeros(shape[1:], np.float32), True, "", is_brain=False)


def _plane_indices(
    span: Sequence[float], size: int, voxel_mm: float, depth: int, rng: np.random.Generator
) -> tuple[np.ndarray, int, float]:
    """Which planes to take for a slice within `span`, the place of that slice among them, and their distance."""
    # The middle more often, since the midline looks unlike any other plane.
    place = rng.uniform(span[0], span[1]) if rng.uniform() < 0.85 else rng.normal((span[0] + span[1]) / 2, 3 / voxel_mm)
    index = int(np.clip(round(place), 0, size - 1))
    step = max(1, round((rng.uniform(4, 8) if depth == THROUGH_THE_HEAD else _NEIGHBOURS_MM) / voxel_mm))
    if depth == THROUGH_THE_HEAD:
        reach = round(25 / voxel_mm)
        indices = np.arange(index % step, size, step)
        indices = indices[(indices >= min(index, span[0] - reach)) & (indices <= max(index, span[1] + reach))]
        return indices, int(np.searchsorted(indices, index)), step * voxel_mm
    return np.clip(index + step * np.arange(-depth, depth + 1), 0, size - 1), depth, step * voxel_mm


@cache
def _brain_span(example: Example) -> np.ndarray:
    """(3, 2): between which planes a slice surely shows much brain."""
    if example.brain is not None:
        return mask_box(example.brain) @ _MOST_OF_A_SPAN
    box = head_box(example.volume()).astype(float)
    box[2, 0] = max(box[2, 0], box[2, 1] - 135 / example.spacing_mm[2])
    return box @ [[0.8, 0.2], [0.2, 0.8]]


@cache
def _neck_top(example: Example) -> int:
    """The highest axial plane that is surely under the brain."""
    return int(head_box(example.volume())[2, 1] - _NECK_UNDER_TOP_MM / example.spacing_mm[2])


def _cut(example: Example, depth: int, rng: np.random.Generator) -> Stack:
    axis = int(rng.choice(example.axes))
    span, voxel_mm = (0, 0) if example.is_picture else _brain_span(example)[axis], example.spacing_mm[axis]
    size = example.voxels.shape[axis]
    indices, middle, apart_mm = _plane_indices(span, size, voxel_mm, ALONE if size == 1 else depth, rng)
    volume = np.moveaxis(example.voxels, axis, 0)
    planes = volume[indices].astype(np.float32)
    if voxel_mm < 2.1 and size > 1 and depth != THROUGH_THE_HEAD and rng.uniform() < 0.15:  # A thick slice.
        offsets = np.unique(np.round(np.linspace(-1, 1, 5) * rng.uniform(1.2, 3.8) / voxel_mm).astype(int))
        planes = volume[np.clip(indices + offsets[:, None], 0, size - 1)].mean(axis=0, dtype=np.float32)
    down_mm, across_mm = (example.spacing_mm[other] for other in other_axes(axis))
    if example.brain is None:
        brain = _inside_of_head(planes[middle], down_mm)
    else:
        brain = np.moveaxis(example.brain, axis, 0)[indices[middle]].astype(np.float32)
    return Stack(planes, middle, (apart_mm, down_mm, across_mm), brain, example.brain is not None, example.contrast)


def head_outline(pixels: np.ndarray) -> np.ndarray:
    """At a quarter of the resolution, without holes."""
    solid = ndimage.uniform_filter(pixels[::2, ::2], 2)[::2, ::2] > 0.22
    spans = [np.maximum.accumulate(solid, a) & np.flip(np.maximum.accumulate(np.flip(solid, a), a), a) for a in (0, 1)]
    return spans[0] & spans[1]


def enlarged(coarse: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return functional.interpolate(torch.from_numpy(coarse).float()[None, None], tuple(shape), mode="bilinear")[
        0, 0
    ].numpy()


def _inside_of_head(pixels: np.ndarray, pixel_mm: float) -> np.ndarray:
    depth_mm = ndimage.distance_transform_edt(np.pad(head_outline(pixels), 1))[1:-1, 1:-1] * 4 * pixel_mm
    return (enlarged(depth_mm, pixels.shape) > min(_SCALP_MM, depth_mm.max() / 2)).astype(np.float32)


def _painted(head: LabelMap, depth: int, rng: np.random.Generator) -> Stack:
    axis = 2 if rng.uniform() < 0.3 else int(rng.integers(3))
    span = head.box[axis] @ _MOST_OF_A_SPAN
    indices, middle, apart_mm = _plane_indices(span, head.codes.shape[axis], 1.0, depth, rng)
    thickness = [0] if depth == THROUGH_THE_HEAD else [[0], [0, 1], [-1, 0, 1], [-2, 0, 2]][rng.integers(4)]
    contrast = str(rng.choice(CONTRASTS, p=_PAINTED_CONTRASTS))
    planes, spacing_mm = paint_planes(head, axis, indices[:, None] + thickness, contrast, rng), (apart_mm, 1.0, 1.0)
    brain = head.brain.take(indices[middle], axis).astype(np.float32)
    planes = np.pad(planes / _brain_level(planes[middle], brain), ((0, 0), (8, 8), (8, 8)))
    # One pattern of noise for all the planes is far cheaper, and as good for the one that is graded.
    noise = _acquired(planes[middle][None], spacing_mm, rng) - planes[middle]
    return Stack(np.abs(planes + noise), middle, spacing_mm, np.pad(brain, 8), True, contrast)


def _brain_level(pixels: np.ndarray, brain: np.ndarray) -> float:
    inside = pixels[brain > 0][::3]
    return float(np.median(inside)) + 0.02 if inside.size else 1.0


def _acquired(planes: np.ndarray, spacing_mm: Vector, rng: np.random.Generator) -> np.ndarray:
    """With the noise of a good scan."""
    noise = simulate.Noise(rng.uniform(0.004, 0.04), int(rng.integers(2**63)), int(rng.choice([1, 1, 2, 4])))
    return simulate.replay(planes, {"noise": noise}, spacing_mm=spacing_mm)


def _placed(stack: Stack, rng: np.random.Generator) -> Stack:
    """Mirrored, transposed, and often turned and scaled. Interpolation blurs, so many are left on their grid."""
    layers, (apart_mm, down_mm, across_mm) = np.concatenate([stack.planes, stack.brain[None]]), stack.spacing_mm
    layers = layers[:, :: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    if rng.uniform() < 0.5:
        layers, down_mm, across_mm = layers.swapaxes(1, 2), across_mm, down_mm
    layers = np.ascontiguousarray(layers)
    if (
        rng.uniform() < 0.25 and (head := layers[stack.middle] > 0.3).any()
    ):  # A tight field, in which ghosts wrap round.
        rows, columns = (np.flatnonzero(head.any(axis=axis))[[0, -1]] + rng.integers(-6, 7, 2) for axis in (1, 0))
        if min(np.diff(rows), np.diff(columns)) > _LEAST_FIELD:
            layers = layers[:, max(0, rows[0]) : rows[1], max(0, columns[0]) : columns[1]].copy()
    elif stack.brain[[0, -1]].any() or stack.brain[:, [0, -1]].any() or not stack.slice[[0, -1]].any():
        room = int(rng.integers(16))  # For ghosts.
        layers = np.pad(layers, ((0, 0), (room, room), (room, room)))
    if len(layers) <= 4 and rng.uniform() < 0.45:
        angle, scales = rng.normal(0, 0.25), rng.uniform(0.9, 1.18) * rng.uniform(0.93, 1.07, 2)
        aspect = layers.shape[1] * down_mm / (layers.shape[2] * across_mm)
        turn = np.array([[np.cos(angle), -np.sin(angle) * aspect, 0], [np.sin(angle) / aspect, np.cos(angle), 0]])
        theta = torch.tensor(turn * scales[:, None], dtype=torch.float32)[None]
        grid = functional.affine_grid(theta, [1, *layers.shape], align_corners=False)
        layers = functional.grid_sample(torch.from_numpy(layers)[None], grid, "bicubic", align_corners=False)[0].numpy()
    brain = (layers[-1] > 0.5).astype(np.float32)
    return replace(stack, planes=np.abs(layers[:-1]), brain=brain, spacing_mm=(apart_mm, down_mm, across_mm))


def _relit(stack: Stack, rng: np.random.Generator) -> Stack:
    """With another grey curve, a brighter or darker scalp, and at times its contrast turned over."""
    planes, contrast = stack.planes / _brain_level(stack.slice, stack.brain), stack.contrast
    soft = enlarged(ndimage.uniform_filter(stack.brain[::4, ::4], 2), stack.brain.shape)
    if rng.uniform() < 0.6:
        planes = np.power(planes + 1e-9, np.float32(np.exp(rng.uniform(-0.3, 0.4))))
    if stack.brain_is_known and rng.uniform() < 0.12:
        planes, contrast = planes + soft * (np.abs(2 - planes) - planes), ""
    if rng.uniform() < 0.5:
        uneven = smooth_noise((1, *soft.shape), (1, 60, 60), rng)[0]
        planes = planes * np.exp((rng.uniform(-0.6, 0.6) + 0.3 * uneven) * (1 - np.minimum(1, 3 * soft)))
    return replace(stack, planes=planes.astype(np.float32), contrast=contrast)
