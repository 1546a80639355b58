"""Grading a scan's slices, and pooling them into one severity for each artefact."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scanworthy.artefacts import ARTEFACTS, CONTRASTS
from scanworthy.models.runtime import Runtime
from scanworthy.mri.slices import Slices, grader_inputs

TRAITS = ("is_brain", "noisy_air")
_MOTION, _BIAS = ARTEFACTS.index("motion"), ARTEFACTS.index("bias")
_WORST_SHARE = 1 / 3  # Blur and folds along one axis show in only some slices.


@dataclass(frozen=True, eq=False)
class GradedSlice:
    """One of `group`, at `index`. `maps` (artefacts, rows, columns) say where each shows, in cells of CELL pixels."""

    group: Slices
    index: int
    severities: np.ndarray
    maps: np.ndarray


@dataclass(frozen=True, eq=False)
class Grades:
    """`severities` are the network's own, before calibration. Features and `pixel_mm` are means over slices."""

    slices: Sequence[GradedSlice]
    severities: np.ndarray
    contrast: str
    traits: dict[str, float]
    brain_features: np.ndarray
    slice_features: np.ndarray
    pixel_mm: float

    @property
    def has_noisy_air(self) -> bool:
        """As MP2RAGE's ratio image has."""
        return self.traits["noisy_air"] > 0.5


def grade(grader: Runtime, voxels: np.ndarray, groups: Sequence[Slices], brain_level: float) -> Grades:
    outputs = [grader(grader_inputs(group.cut(voxels), group.pixel_mm, brain_level)) for group in groups]
    maps = [own for out in outputs for own in out.pop("maps")]
    joined = {name: np.concatenate([out[name] for out in outputs]) for name in outputs[0]}
    places = [(group, int(index)) for group in groups for index in group.indices]

    # A slice that is blank, or passes by the brain, says nothing of it.
    areas = np.array([own[0].sum() * np.prod(group.pixel_mm) for own, (group, _) in zip(maps, places, strict=True)])
    kept = np.flatnonzero(areas >= 0.3 * np.median(areas))
    means = {name: values[kept].mean(axis=0) for name, values in joined.items()}
    slices = [GradedSlice(*places[n], joined["severities"][n], maps[n][1:]) for n in kept]
    return Grades(
        slices,
        pooled(joined["severities"][kept], np.array([one.group.axis for one in slices])),
        CONTRASTS[means["contrasts"].argmax()],
        dict(zip(TRAITS, means["traits"].tolist(), strict=True)),
        means["brain_features"],
        means["slice_features"],
        float(np.mean([group.pixel_mm for group in groups])),
    )


def pooled(severities: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """A scan's severities, from those of its slices (slices, artefacts), which lie across these `axes`."""
    scan = np.sort(severities, axis=0)[-max(2, round(_WORST_SHARE * len(severities))) :].mean(axis=0)
    # A move spoils k-space, and so every slice. What looks like ripples in only a few is anatomy.
    scan[_MOTION] = np.median(severities[:, _MOTION])
    # A field is smooth, so parallel slices share it. Shading in only a few is anatomy too, such as the midline's.
    scan[_BIAS] = max(np.median(severities[axes == axis, _BIAS]) for axis in set(axes))
    return scan
