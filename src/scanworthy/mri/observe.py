"""What can be seen in a scan of any contrast, before anything is calibrated or segmented."""

from dataclasses import dataclass

import numpy as np

from scanworthy.images.volumes.arrays import mask_box
from scanworthy.images.volumes.volume import Volume
from scanworthy.models.runtime import Runtime
from scanworthy.mri.grade import Grades, grade
from scanworthy.mri.prepare import WorkingGrid, magnitudes
from scanworthy.mri.slices import SLAB_MM, choose_slices, graded_axes
from scanworthy.mri.survey import Survey, survey

WORKING_MM = 2.0
_BRAIN_HEIGHT_MM = 130  # Under the top of the head. The margin round it takes in the rest, but not the neck.
_TISSUE = 0.3  # In tissue levels.


@dataclass(frozen=True, eq=False)
class Observation:
    """`averaged` is `upright` on the `working` grid. A slab is too thin to have a `survey`.

    `brain_box` (3, 2) is in voxels of `upright`, and `brain_level` is the brain's median brightness.
    """

    upright: Volume
    working: WorkingGrid
    averaged: np.ndarray
    survey: Survey | None
    brain_box: np.ndarray
    brain_level: float
    grades: Grades

    @property
    def is_brain(self) -> bool:
        if self.survey is None:
            return self.grades.traits["is_brain"] > 0.5
        chance = min(self.survey.traits["is_brain"], self.grades.traits["is_brain"])
        return chance > 0.5 and bool(self.survey.present.any())


def observe(surveyor: Runtime, grader: Runtime, volume: Volume) -> Observation:
    upright = magnitudes(volume)
    working = WorkingGrid.covering(upright, WORKING_MM)
    averaged = working.averaged(upright.voxels)
    whole = survey(surveyor, averaged, working) if working.extent_mm.min() >= SLAB_MM else None
    if whole and whole.present.any():
        box, level = (
            np.clip(whole.box(whole.present), 0, np.array(upright.voxels.shape)[:, None] - 1),
            whole.brain_level,
        )
    else:
        tissue = averaged >= min(_TISSUE, averaged.max())
        box = working.in_source(mask_box(tissue))
        box[2, 0] = max(box[2, 0], box[2, 1] - _BRAIN_HEIGHT_MM / upright.grid.spacing_mm[2])
        level = float(np.median(averaged[tissue]))
    level = max(level, 0.01)
    groups = choose_slices(upright.grid.spacing_mm, box, graded_axes(upright.grid.spacing_mm, working.extent_mm))
    return Observation(upright, working, averaged, whole, box, level, grade(grader, upright.voxels, groups, level))
