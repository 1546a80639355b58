"""Adding artefacts to a slice, and measuring what each did to it.

A severity that was drawn says little of one slice: a fold may miss it, and one nod harms more than another.
So the target is the change that was made, put on the simulator's scale.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage

from scanworthy import simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.volumes.arrays import Vector
from scanworthy.mri.training.grading.head_moves import draw_moves
from scanworthy.mri.training.grading.stacks import Stack
from scanworthy.simulate.head import Head
from scanworthy.simulate.plan import Artefact

THROUGH_PLANE = ("motion", "ghosting", "wrap")  # The others look the same whichever axis is phase-encoded.
# The change, in tissue levels, that the simulator makes at severity s is about `size * s ** power`.
# Motion's curve is steeper at its start, where real motion lies; calibration puts it on the scale.
_CHANGE = {"motion": (0.13, 1.6), "noise": (0.36, 1.35), "spike": (0.6, 2.1), "bias": (0.36, 1.0)}
_PLAIN_GHOST = (0.1, 1.2)
_PLAIN_FOLD_CM2 = 3.0


@dataclass(frozen=True, eq=False)
class Corrupted:
    """`changes` are what each artefact added to the slice; for bias, the field's logarithm.

    `field` is the part of the slice that a folded field of view keeps.
    """

    pixels: np.ndarray
    changes: dict[str, np.ndarray]
    field: np.ndarray | None


def corrupt(stack: Stack, drawn: Mapping[str, float], axis: int, rng: np.random.Generator) -> Corrupted:
    """`axis` is that of phase encoding, and 0 is across the planes."""
    plan = simulate.draw(drawn, seed=int(rng.integers(2**63)), phase_axis=axis or int(rng.integers(1, 3)))
    planes, middle, changes, field = stack.planes, stack.middle, {}, None
    for name in sorted(plan, key=lambda name: name not in THROUGH_PLANE):
        if name != "motion" and (axis or name not in THROUGH_PLANE):
            planes, middle = planes[middle][None], 0
        artefact = _for_slices(plan[name], axis, planes.shape, stack.spacing_mm, rng)
        changed = simulate.replay(torch.from_numpy(planes), {name: artefact}, spacing_mm=stack.spacing_mm).numpy()
        if isinstance(artefact, simulate.Noise) and rng.uniform() < 0.35:  # As added to an image that is already real.
            changed = np.abs(planes + artefact.sigma * rng.standard_normal(planes.shape, np.float32))
        before, after = planes[middle], changed[middle]
        changes[name] = np.log((after + 1e-6) / (before + 1e-6)) if name == "bias" else after - before
        if isinstance(artefact, simulate.FoldOver) and axis and rng.uniform() < 0.75:
            field = _folded_field(artefact, Head(planes, stack.spacing_mm), rng)
        planes = changed
    return Corrupted(planes[middle], changes, field)


def _for_slices(
    artefact: Artefact, axis: int, shape: tuple[int, ...], spacing_mm: Vector, rng: np.random.Generator
) -> Artefact:
    """An artefact that was drawn for a volume, so changed that it can show in these planes."""
    match artefact:
        case simulate.Motion() | simulate.Tremor():
            return draw_moves(axis, shape[axis], spacing_mm[axis], rng)
        case simulate.Blur():
            return replace(artefact, width_mm=(0.0, *artefact.width_mm[1:]))
        case simulate.Ghosting(source_mm=(_, y, z)):
            return replace(artefact, axis=axis, source_mm=(0.0, y, z))
        case simulate.Ghosting() | simulate.FoldOver() | simulate.DroppedLines():
            return replace(artefact, axis=axis)
    return artefact


def _folded_field(fold: simulate.FoldOver, head: Head, rng: np.random.Generator) -> np.ndarray:
    length_mm = fold.period_voxels(head) * head.spacing_mm[fold.axis]
    inside = np.abs(head.offsets_mm(fold.axis) - rng.uniform(-0.5, 0.5) * fold.overlap_mm) <= length_mm / 2
    return inside[:, None] if fold.axis == 1 else inside[None]


def measure(
    stack: Stack, corrupted: Corrupted, drawn: Mapping[str, float], in_view: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each artefact's severity in the part of the slice that will be seen; and maps (artefacts, height, width).

    A map is the square of the severity that the change at each pixel would stand for.
    """
    severities, maps = np.zeros(len(ARTEFACTS)), np.zeros((len(ARTEFACTS), *in_view.shape), np.float32)
    brain = (stack.brain if stack.brain.any() else stack.slice > 0.3) * in_view + 1e-9
    for name, change in corrupted.changes.items():
        index, change = ARTEFACTS.index(name), change * in_view
        if name in _CHANGE:
            size, power = _CHANGE[name]
            squares, weights = (
                _ripples(stack, change, brain) if name == "motion" else (_variation(change, brain), brain)
            )
            severities[index] = (np.average(squares, weights=weights) / size**2) ** (0.5 / power)
            maps[index] = (squares / size**2) ** (1 / power) * (weights if name == "bias" else 1)
            continue
        severities[index] = drawn[name] * min(1.0, _plainness(name, change, drawn[name], stack, in_view))
        maps[index] = severities[index] ** 2 * change**2 / (np.average(change**2, weights=np.abs(change) + 1e-9) + 1e-9)
    return severities.clip(0, 1), maps


def _variation(change: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.square(change - np.average(change, weights=weights))


def _ripples(stack: Stack, change: np.ndarray, brain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Motion's change, squared, and weights that favour flat tissue: an edge that is only displaced does not show.

    The light smoothing takes out the scan's own noise, which moved too.
    """
    for axis in (0, 1):
        change = ndimage.correlate1d(change, np.array([1, 4, 1]) / 6, axis)
    smooth = ndimage.uniform_filter(stack.slice, 3)
    steepness = ndimage.uniform_filter(sum(slope**2 for slope in np.gradient(smooth)), 3)
    flatness = 1 / (1 + steepness / (np.median(steepness[brain > 0.5][::5]) + 1e-9 if brain.max() > 0.5 else 1))
    return np.square(change - ndimage.uniform_filter(change, 21)) * flatness, brain * flatness


def _plainness(name: str, change: np.ndarray, severity: float, stack: Stack, in_view: np.ndarray) -> float:
    """1 or more where a blur, ghost or fold shows in this slice as plainly as its severity says."""
    if name == "blur":
        return 1.0
    if name == "ghosting":
        size, power = _PLAIN_GHOST
        return float(np.sqrt(np.square(change).sum() / (in_view.sum() + 1))) / (size * severity**power)
    area_cm2 = np.minimum(1, np.square(change / 0.2)).sum() * stack.spacing_mm[1] * stack.spacing_mm[2] / 100
    return float(area_cm2 / _PLAIN_FOLD_CM2) ** 0.5
