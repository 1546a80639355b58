"""What there is to show of a checked scan, on its page and in the viewer alike."""

import numpy as np

from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.mri.grade import GradedSlice
from scanworthy.mri.result import Result
from scanworthy.mri.segment import Segmentation
from scanworthy.mri.verdict import VISIBLE, visible_artefacts, worst_first

_SLICES_SHOWN = 3
_COIN_TOSS = 1.4  # The variance of a voxel that could as well be either. One scale serves every scan.
_LIT, _LEAST_LIT_ML = 0.15, 1.0


def telling_slices(result: Result) -> dict[str, list[GradedSlice]]:
    """For each visible artefact, the slices that show it best. For a low quality alone, of its likeliest cause."""
    if not (found := result.assessment) or not found.evidence.slices:
        return {}
    severities = {name: getattr(result, name) for name in ARTEFACTS}
    if not (names := visible_artefacts(severities)) and found.quality < found.quality_limits[1]:
        names = [name for name in worst_first(severities)[:1] if severities[name] >= VISIBLE / 2]
    return {
        name: sorted(found.evidence.slices, key=lambda one: -one.severities[ARTEFACTS.index(name)])[:_SLICES_SHOWN]
        for name in names
    }


def lit_maps(segmentation: Segmentation) -> dict[str, np.ndarray]:
    """Each cause's variance, as a share of a coin toss's. Those that are dark throughout are left out."""
    least = _LEAST_LIT_ML / segmentation.working.voxel_ml
    return {
        name: variance / _COIN_TOSS
        for name, variance in zip(CAUSES, segmentation.variances, strict=True)
        if np.count_nonzero(variance > _LIT * _COIN_TOSS) >= least
    }
