"""Running the new networks on held-out scans, as they are and with artefacts of known severity."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from scanworthy import simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.volumes.volume import Volume
from scanworthy.models.runtime import Runtime
from scanworthy.mri.calibration import SeverityScale
from scanworthy.mri.observe import Observation, observe
from scanworthy.mri.segment import Segmentation, segment

JUST_VISIBLE, PLAIN, WORST = SEVERITIES = (0.3, 0.6, 0.9)


@dataclass(frozen=True)
class Bench:
    """A model's networks, before it has a calibration."""

    surveyor: Runtime
    grader: Runtime
    segmenter: Runtime
    spacing_mm: float

    def observe(self, volume: Volume) -> Observation:
        return observe(self.surveyor, self.grader, volume)

    def segment(self, seen: Observation, scale: SeverityScale) -> tuple[Segmentation, np.ndarray, np.ndarray]:
        """Also the image that was segmented, and its severities."""
        severities = scale.severities(seen.grades.severities)
        return *segment(self.segmenter, seen, self.spacing_mm, severities), severities


def corrupted_copies(
    volume: Volume, severities: Sequence[float], most: int, rng: np.random.Generator
) -> Iterator[tuple[str, float, Volume]]:
    """Each artefact at each severity; or `most` of those."""
    cases, voxels = (
        list(itertools.product(ARTEFACTS, severities)),
        torch.from_numpy(np.ascontiguousarray(volume.voxels)),
    )
    for index in np.sort(rng.permutation(len(cases))[:most]):
        name, severity = cases[index]
        copy = simulate.corrupt(
            voxels, {name: severity}, spacing_mm=volume.grid.spacing_mm, seed=int(rng.integers(2**63))
        )
        yield name, severity, Volume(copy.numpy(), volume.affine)


def masked_copies(seen: Observation) -> Iterator[Volume]:
    """With its air zeroed; and stripped, unless it is a slab."""
    voxels = seen.upright.voxels
    yield Volume(voxels * (voxels > 0.1), seen.upright.affine)
    if seen.survey:
        brain = seen.survey.resampled(seen.survey.brain, [np.arange(size) for size in voxels.shape])
        yield Volume(voxels * (brain >= min(0.4, brain.max())), seen.upright.affine)
