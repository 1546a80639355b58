"""Whether a scan's grey matter can be measured. Each function returns why not, or ""."""

import numpy as np
from scipy import ndimage

from scanworthy.mri.calibration import TissueLimits
from scanworthy.mri.observe import Observation
from scanworthy.mri.segment import Segmentation

_SHADING_MM = 50
COARSEST_VOXEL = 1.3  # Times the segmenter's own.


def unsuited(seen: Observation, segmenter_spacing_mm: float) -> str:
    """By the kind of scan, which is no fault of it."""
    if seen.grades.contrast != "T1w":
        return "the segmenter knows only T1-weighted scans"
    if (voxel_mm := max(seen.upright.grid.spacing_mm)) > (limit_mm := COARSEST_VOXEL * segmenter_spacing_mm):
        return f"the slices are {voxel_mm:.2g} mm thick, and the segmenter takes up to {limit_mm:.2g} mm"
    return ""


def implausible(segmentation: Segmentation, image: np.ndarray, limits: TissueLimits) -> str:
    """By what the segmenter made of `image`. It draws grey matter on any brain, even where none can be seen."""
    if segmentation.labelled_ml < limits.least_brain_ml:
        return f"the brain ({segmentation.labelled_ml:.0f} ml) is smaller than an adult's, as an infant's is"
    if (contrast := tissue_contrast(segmentation, image)) < limits.least_contrast:
        return f"grey and white matter look alike (they differ by {max(0, contrast):.0%}), as in an infant"
    if not limits.foreground_share[0] <= segmentation.foreground_share <= limits.foreground_share[1]:
        return f"tissues cannot be told apart (grey came out as {segmentation.foreground_share:.0%} of the brain)"
    return ""


def tissue_contrast(segmentation: Segmentation, image: np.ndarray) -> float:
    """How much darker grey matter is than white, as a share of white.

    Voxels beside fluid are left out: they are dark even where the two tissues are alike.
    """
    grey, brain = segmentation.foreground > 0.5, segmentation.labelled > 0.5
    if not grey.any():
        return 0.0
    # A bias field is divided out first: it would hide the contrast, or feign it.
    side = round(_SHADING_MM / segmentation.working.spacing_mm)
    total, share = (ndimage.uniform_filter(values, side) for values in (image * brain, brain.astype(np.float32)))
    image = image * share / (total + 1e-6)
    white = brain & ~grey & (image > 0.8 * np.median(image[grey]))  # The darker rest is fluid.
    grey &= ndimage.binary_erosion(grey | white)
    return float(1 - np.median(image[grey]) / np.median(image[white])) if grey.any() and white.any() else 0.0
