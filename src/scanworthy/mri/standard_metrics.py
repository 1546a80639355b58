"""The image quality metrics that papers report. docs/metrics.md gives their sources, and how MRIQC's differ.

They are of an even sample of the scan's own voxels. None is interpolated or averaged, which would hide noise.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage

from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.assessment import Assessment
from scanworthy.mri.metrics import head_mask
from scanworthy.mri.prepare import WorkingGrid, air_floor
from scanworthy.mri.segment import Segmentation

STANDARD_METRICS = ("snr_wm", "snr_gm", "cnr", "cjv", "wm2max", "efc", "fber", "fwhm_mm")
_SAMPLE_MM = 4.0
_PURE = 0.9
_SKIN = 0.25  # Of the brain's brightness.
_MASKED_SHARE = 0.95
_FEWEST_VOXELS = 100
_MOST_FITTED = 15_000  # Of each tissue.
_SHADING_DEGREE = 2
_MOST_OBLONG = 1.9


def snr(tissue: np.ndarray) -> float:
    """Signal-to-noise ratio within one tissue: `mean / SD`. Higher is better."""
    return float(tissue.mean() / tissue.std(ddof=1))


def cnr(white: np.ndarray, grey: np.ndarray) -> float:
    """Contrast-to-noise ratio: `|mean_W - mean_G| / sqrt(SD_W² + SD_G²)` (after Magnotta 2006). Higher is better."""
    return float(abs(white.mean() - grey.mean()) / np.hypot(white.std(ddof=1), grey.std(ddof=1)))


def cjv(white: np.ndarray, grey: np.ndarray) -> float:
    """Coefficient of joint variation: `(SD_W + SD_G) / |mean_W - mean_G|` (Ganzetti 2016). Lower is better."""
    return float((white.std(ddof=1) + grey.std(ddof=1)) / abs(white.mean() - grey.mean()))


def wm2max(white: np.ndarray, image: np.ndarray) -> float:
    """White matter's median over the image's 99.95th percentile (as in MRIQC). Bright vessels or fat lower it."""
    return float(np.median(white) / np.quantile(image, 0.9995))


def efc(sample: np.ndarray, count: int) -> float:
    """Entropy focus criterion (Atkinson 1997) of an image of `count` voxels, from a sample. Lower is better.

    It is `-sum(p ln p) / (sqrt(N) ln sqrt(N))` with `p = x / sqrt(sum(x²))`: 1 if all are alike, 0 if one is lit.
    """
    ratios = sample[sample > 0] / np.sqrt(np.mean(np.square(sample), dtype=np.float64))
    return float(np.sum(ratios * (1 - np.log(ratios) / np.log(np.sqrt(count)))) / sample.size)


def fber(head: np.ndarray, air: np.ndarray) -> float:
    """Foreground-background energy ratio: `mean(head²) / mean(air²)` (Shehzad 2015). Higher is better."""
    return float(np.mean(np.square(head)) / np.mean(np.square(air)))


def fwhm_mm(values: np.ndarray, neighbours: np.ndarray, apart_mm: float) -> float:
    """The width of the Gaussian that would make white noise this smooth (Forman 1995). Lower is sharper.

    It is `d sqrt(-2 ln 2 / ln r)`, with `r = 1 - var(x - neighbour) / (2 var(x))`, and 0 if r is not positive.
    """
    correlation = 1 - np.var(values - neighbours) / (2 * np.var(values))
    return 0.0 if correlation <= 0 else float(apart_mm * np.sqrt(-2 * np.log(2) / np.log(correlation)))


def measure_standard_metrics(volume: Volume, found: Assessment) -> dict[str, Any]:
    """Those of STANDARD_METRICS that mean something in this scan, to four digits."""
    scan = _Scan(volume.upright())
    planes = scan.planes(found.evidence.signal)
    image, brain = scan.at(np.ix_(*planes)), _brain(found, planes)
    with np.errstate(all="ignore"):
        figures = _smoothness(scan, planes, brain)
        if found.has_real_air and not found.evidence.misoriented:  # The air is looked for at the top.
            figures |= _against_air(image, brain, int(np.prod([np.ptp(p) + 1 for p in planes])))
        if found.segmentation:
            figures |= _of_tissues(scan, found.segmentation, image)
    return {name: float(f"{value:.4g}") for name, value in figures.items() if np.isfinite(value)}


@dataclass(frozen=True)
class _Scan:
    """Read at some voxels only. Unlike what the networks see, its brightest are not clipped."""

    upright: Volume

    @cached_property
    def _floor(self) -> np.float32:
        return np.float32(air_floor(self.upright.voxels))

    def at(self, indices: Sequence[np.ndarray]) -> np.ndarray:
        return np.abs(np.nan_to_num(self.upright.voxels[*indices] - self._floor, nan=0, posinf=0, neginf=0))

    def planes(self, signal: WorkingGrid) -> list[np.ndarray]:
        """About _SAMPLE_MM apart, through all that holds signal, so that padding changes nothing."""
        steps = [max(1, round(_SAMPLE_MM / size)) for size in self.upright.grid.spacing_mm]
        return [np.arange(round(p[0]), round(p[-1]) + 1, n) for p, n in zip(signal.positions, steps, strict=True)]


def _brain(found: Assessment, planes: Sequence[np.ndarray]) -> np.ndarray:
    """Without a survey, the bright middle of the brain's box."""
    evidence = found.evidence
    if survey := evidence.survey:
        return survey.resampled(survey.brain - survey.missing, planes) > _PURE
    x, y, z = (np.abs(p - b.mean()) <= 0.3 * np.ptp(b) for p, b in zip(planes, evidence.brain_box, strict=True))
    return x[:, None, None] & y[:, None] & z & (evidence.upright.voxels[np.ix_(*planes)] > _SKIN * evidence.brain_level)


def _smoothness(scan: _Scan, planes: Sequence[np.ndarray], brain: np.ndarray) -> dict[str, float]:
    """The geometric mean over the axes; for thick slices, over the two within them."""
    points, grid = [p[chosen] for p, chosen in zip(planes, np.nonzero(brain), strict=True)], scan.upright.grid
    if len(points[0]) < _FEWEST_VOXELS:
        return {}
    values, widths = scan.at(points), []
    for axis, apart_mm in enumerate(grid.spacing_mm):
        if apart_mm <= _MOST_OBLONG * min(grid.spacing_mm):
            beside = [np.abs(p - 1) if other == axis else p for other, p in enumerate(points)]
            widths.append(fwhm_mm(values, scan.at(beside), apart_mm))
    return {"fwhm_mm": float(np.prod(widths) ** (1 / len(widths)))}


def _against_air(image: np.ndarray, brain: np.ndarray, count: int) -> dict[str, float]:
    """The air is that round the upper half of the head, which defacing and the neck leave alone."""
    if not brain.any():
        return {}
    head = head_mask((image > _SKIN * np.median(image[brain])) | brain)
    outside = ~ndimage.maximum_filter(head, 3)
    outside[:, :, : round(np.nonzero(brain)[2].mean())] = False
    air = image[outside]
    if air.size < _FEWEST_VOXELS or np.mean(air == 0) > _MASKED_SHARE:
        return {}
    return {"efc": efc(image, count), "fber": fber(image[head], air)}


def _of_tissues(scan: _Scan, segmentation: Segmentation, image: np.ndarray) -> dict[str, float]:
    planes = [np.round(places).astype(int) for places in segmentation.working.positions]
    is_grey, places = segmentation.foreground > _PURE, np.ix_(*planes)
    # White matter is what is left of the brain away from its edges, unless it is dark, as ventricles are.
    deep = _eroded((segmentation.labelled > _PURE) & (segmentation.foreground < 1 - _PURE))
    if min(is_grey.sum(), deep.sum()) < _FEWEST_VOXELS:
        return {}
    values = scan.at(places)
    is_white = _eroded(deep & (_summed_with_neighbours(values) > 7 * 0.9 * np.median(values[is_grey][::8])))
    if is_white.sum() < _FEWEST_VOXELS:
        return {}
    white, grey = _evenly_lit(values, is_white, is_grey)
    figures = {"snr_wm": snr(white), "snr_gm": snr(grey), "cnr": cnr(white, grey), "cjv": cjv(white, grey)}
    return figures | {"wm2max": wm2max(values[is_white], image)}


def _summed_with_neighbours(values: np.ndarray) -> np.ndarray:
    """Each voxel and its six neighbours; five times quicker than SciPy's filters."""
    total = values.copy()
    for axis in range(3):
        source, target = values.swapaxes(0, axis), total.swapaxes(0, axis)
        target[1:] += source[:-1]
        target[:-1] += source[1:]
    return total


def _eroded(mask: np.ndarray) -> np.ndarray:
    return _summed_with_neighbours(mask.view(np.uint8)) == 7


def _evenly_lit(values: np.ndarray, *tissues: np.ndarray) -> list[np.ndarray]:
    """Each tissue's values, divided by the smooth field that best explains the brightness of all of them."""
    chosen = [np.flatnonzero(tissue) for tissue in tissues]
    chosen = [indices[:: 1 + len(indices) // _MOST_FITTED] for indices in chosen]
    kinds, indices = np.repeat(range(len(tissues)), [len(own) for own in chosen]), np.concatenate(chosen)
    axes = [
        2 * index / size - 1 for index, size in zip(np.unravel_index(indices, values.shape), values.shape, strict=True)
    ]
    shapes = np.column_stack(
        [
            np.prod(factors, axis=0)
            for degree in range(1, _SHADING_DEGREE + 1)
            for factors in itertools.combinations_with_replacement(axes, degree)
        ]
    )
    sample = values.ravel()[indices].astype(float)
    terms = np.column_stack([shapes, np.eye(len(tissues))[kinds]])
    logs = np.log(np.maximum(sample, 0.05 * sample.mean()))
    weights = np.linalg.lstsq(terms.T @ terms, terms.T @ logs)[0]
    sample /= np.exp(shapes @ weights[: shapes.shape[1]])
    return [sample[kinds == kind] for kind in range(len(tissues))]
