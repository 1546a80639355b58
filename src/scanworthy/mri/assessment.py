"""All that a model makes of a scan, before it is given a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scanworthy.images.volumes.face import BRAIN_HEIGHT_MM, face_region, head_box
from scanworthy.images.volumes.volume import Grid, Volume
from scanworthy.mri.grade import GradedSlice
from scanworthy.mri.prepare import WorkingGrid, magnitudes
from scanworthy.mri.segment import Segmentation
from scanworthy.mri.slices import SLAB_MM
from scanworthy.mri.summarise import GreyMatter
from scanworthy.mri.survey import Survey
from scanworthy.mri.verdict import Finding


class RefusalError(Exception):
    """The model cannot judge this scan. The message is the reason."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a scan's page is drawn from. `brain_box` (3, 2) is in voxels of `upright`.

    `signal` spans the planes that hold any. Unless it `is_brain`, the box is only where a brain would be.
    """

    upright: Volume
    input_grid: Grid
    signal: WorkingGrid
    brain_box: np.ndarray
    brain_level: float
    slices: Sequence[GradedSlice] = ()
    survey: Survey | None = None
    lacks_brain: bool = False
    misoriented: bool = False
    is_brain: bool = True

    @property
    def thickness_mm(self) -> np.ndarray:
        return (np.ptp(self.brain_box, axis=1) + 1) * self.upright.grid.spacing_mm

    @property
    def is_slab(self) -> bool:
        return self.survey is None and bool(self.thickness_mm.min() < SLAB_MM)

    @cached_property
    def face(self) -> np.ndarray:
        """(y, z): what is never shown, unless the survey has brain there."""
        # The brain as it should be, since the top of what was scanned may be far below the top of the head.
        survey, is_known = self.survey, self.is_brain and not self.is_slab
        expected = survey.box(survey.brain > 0.5) if survey else self.brain_box if is_known else None
        return face_region(self.upright, expected) | self.misoriented  # With a wrong header, it could be anywhere.

    @classmethod
    def unjudged(cls, volume: Volume) -> Evidence:
        """Of a scan that the model refused, which can still be shown."""
        upright = magnitudes(volume)
        box = head_box(upright)
        box[2, 0] = max(box[2, 0], box[2, 1] - BRAIN_HEIGHT_MM / upright.grid.spacing_mm[2])
        return cls(
            upright, volume.grid, WorkingGrid.covering(upright, max(upright.grid.spacing_mm)), box, 1.0, is_brain=False
        )


@dataclass(frozen=True, eq=False)
class Assessment:
    """`quality_limits` are those under which a scan fails, and under which it needs review.

    `features` describe its quality, for a ranker to learn from. Without `grey_matter`, `why_unsegmented` says why.
    The air of a stripped, masked or MP2RAGE scan is not real. `quality_source` is a sentence for its page.
    """

    severities: np.ndarray
    quality: float
    quality_limits: tuple[float, float]
    findings: Sequence[Finding]
    features: np.ndarray
    evidence: Evidence
    contrast: str | None = None
    processing: Sequence[str] | None = None
    segmentation: Segmentation | None = None
    grey_matter: GreyMatter | None = None
    why_unsegmented: str = ""
    has_real_air: bool = True
    quality_source: str = ""
