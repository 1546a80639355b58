"""All that a model makes of a scan, before it is given a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scanworthy.images.volumes.volume import Grid, Volume
from scanworthy.mri.grade import GradedSlice
from scanworthy.mri.segment import Segmentation
from scanworthy.mri.summarise import GreyMatter
from scanworthy.mri.survey import Survey


class RefusalError(Exception):
    """The model cannot judge this scan. The message is the reason."""


@dataclass(frozen=True)
class Finding:
    """A sentence of a reason. It asks for review, unless it `fails` the scan."""

    sentence: str
    fails: bool = False


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a scan's page is drawn from. `brain_box` (3, 2) is in voxels of `upright`."""

    upright: Volume
    input_grid: Grid
    brain_box: np.ndarray
    brain_level: float
    slices: Sequence[GradedSlice] = ()
    survey: Survey | None = None
    lacks_brain: bool = False
    misoriented: bool = False


@dataclass(frozen=True, eq=False)
class Assessment:
    """`quality_limits` are those under which a scan fails, and under which it needs review.

    `features` describe its quality, for a ranker to learn from. Without `grey_matter`, `why_unsegmented` says why.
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
