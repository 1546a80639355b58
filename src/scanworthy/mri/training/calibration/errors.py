"""How the segmenter's variance maps to its real errors, and where it can no longer be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, optimize, stats

from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.calibration import SegmentationErrors, SeverityScale, TissueLimits
from scanworthy.mri.labelled import read_pair
from scanworthy.mri.summarise import dice, dice_at_risk
from scanworthy.mri.tissues import tissue_contrast
from scanworthy.mri.training.calibration.trials import SEVERITIES, Bench, corrupted_copies
from scanworthy.mri.training.scans import Scans
from scanworthy.progress import track
from scanworthy.tables.reading import Row

COVERAGE = 0.9
_MOST_SCANS = 24
_BOUNDARY_MM = 1.0
_SMALLER_ADULTS = 0.001
_SHARE_SLACK = (0.6, 1.35)  # Stripping and other protocols move the share much, and only nonsense is to be caught.


@dataclass(frozen=True, eq=False)
class Case:
    """One segmentation against its labels. `volume_error` is of the logarithm."""

    scan: int
    kind: str
    at_risk: float
    severities: np.ndarray
    shortfall: float
    volume_error: float
    contrast: float
    features: np.ndarray


@dataclass(frozen=True)
class Segmenting:
    bench: Bench
    scale: SeverityScale
    foreground: Sequence[int]

    def cases(self, rows: Sequence[Row], copies: int, rng: np.random.Generator) -> list[Case]:
        """Each scan `clean`; and unless `copies` is 0, `corrupted`, and `flattened` to one brightness."""
        cases = []
        for index, row in enumerate(track(rows[:_MOST_SCANS], "Calibrating the segmenter")):
            scan, labels = read_pair(row, self.foreground)
            truth = np.isin(labels.voxels.round(), self.foreground).astype(np.float32)
            volumes = [
                ("clean", scan),
                *(("corrupted", copy) for *_, copy in corrupted_copies(scan, SEVERITIES, copies, rng)),
            ]
            volumes += [("flattened", _flattened(scan, labels, truth))] if copies else []
            cases += [self._case(index, kind, volume, truth) for kind, volume in volumes]
        return cases

    def _case(self, index: int, kind: str, volume: Volume, truth: np.ndarray) -> Case:
        found, image, severities = self.bench.segment(seen := self.bench.observe(volume), self.scale)
        volume_error = np.log(
            (found.foreground.sum() + 1) * found.working.voxel_ml / (truth.sum() * volume.grid.voxel_ml)
        )
        shortfall = max(1e-3, 1 - dice(found.foreground > 0.5, found.working.averaged(truth) > 0.5))
        at_risk = dice_at_risk(found.variances.sum(axis=0), found.foreground)
        return Case(
            index,
            kind,
            at_risk,
            severities,
            shortfall,
            abs(float(volume_error)),
            tissue_contrast(found, image),
            seen.grades.brain_features,
        )


def _flattened(scan: Volume, labels: Volume, truth: np.ndarray) -> Volume:
    """With white matter as dark as grey, as before it is myelinated."""
    grey_level = np.median(scan.voxels[truth > 0])
    white = (labels.voxels > 0.5) & (truth == 0) & (scan.voxels > 0.8 * grey_level)
    step = float(np.median(scan.voxels[white]) - grey_level) if white.any() else 0.0
    # Softened, since a voxel at the boundary holds some of each tissue.
    softness = _BOUNDARY_MM / np.array(scan.grid.spacing_mm)
    return Volume(np.abs(scan.voxels - step * ndimage.gaussian_filter(white.astype(np.float32), softness)), scan.affine)


def fit_errors(cases: Sequence[Case], other_scanners: Sequence[Case]) -> SegmentationErrors:
    """The interval is split conformal: widened until it holds for COVERAGE of the scans that each fit leaves out."""
    risks, severities = np.array([case.at_risk for case in cases]), np.array([case.severities for case in cases])
    # Bounded, so that an undertrained model still expects less Dice where it has more variance.
    bounds = np.transpose([(-np.inf, np.inf), (0.5, 2), *[(-0.5, 1)] * severities.shape[1]])
    terms = np.column_stack([np.ones(len(cases)), np.log(risks), severities])
    level, power, *per_severity = optimize.lsq_linear(
        terms, np.log([c.shortfall for c in cases]), tuple(bounds)
    ).x.tolist()
    fitted = SegmentationErrors(float(np.exp(level)), power, per_severity, 0, 0, (), None)

    def interval_terms(some: Sequence[Case]) -> np.ndarray:
        return np.array([[1, fitted.shortfall(c.at_risk, c.severities), *c.severities**2] for c in some])

    terms, errors, scans = (
        interval_terms(cases),
        np.array([c.volume_error for c in cases]),
        np.array([c.scan for c in cases]),
    )
    weights = _quantile_regression(terms, errors)
    if len(set(scans)) > 1:
        ratios = [
            errors[out] / (terms[out] @ _quantile_regression(terms[~out], errors[~out]) + 1e-6)
            for out in (scans == scan for scan in set(scans))
        ]
        weights *= np.quantile(np.concatenate(ratios), COVERAGE, method="higher")
    floor, margin, *per_severity = weights.tolist()
    fitted = replace(fitted, volume_floor=floor, volume_margin=margin, volume_per_severity=per_severity)
    if not other_scanners:
        return fitted
    beyond = [case.volume_error for case in other_scanners] - interval_terms(other_scanners) @ weights
    return replace(fitted, other_scanner_margin=max(0.0, float(np.quantile(beyond, COVERAGE, method="higher"))))


def _quantile_regression(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Weights whose sum of terms lies above COVERAGE of the values. Unlike scikit-learn's, none is negative."""
    identity = np.eye(len(values))
    costs = np.repeat([1e-6, COVERAGE, 1 - COVERAGE], [terms.shape[1], len(values), len(values)])
    return optimize.linprog(costs, A_eq=np.hstack([terms, identity, -identity]), b_eq=values).x[: terms.shape[1]]


def fit_tissue_limits(cases: Sequence[Case], scans: Scans) -> TissueLimits:
    """The least contrast lies midway between scans whose tissues were made alike, and the others."""
    sizes = np.array([[(s.labels[1] == 1).sum(), (s.labels[0] > 0.5).sum()] for s in scans.training], dtype=float)
    logs, shares = np.log(sizes[:, 0] * scans.spacing_mm**3 / 1000), sizes[:, 1] / sizes[:, 0]
    # Adult brains vary by about a tenth, whatever a few scans say.
    least_ml = np.exp(logs.mean() + stats.norm.ppf(_SMALLER_ADULTS) * max(logs.std(), 0.1))
    alike, distinct = (
        [case.contrast for case in cases if (case.kind == "flattened") == kind] for kind in (True, False)
    )
    least_contrast = (np.quantile(alike, 0.95) + np.quantile(distinct, 0.05)) / 2
    low, high = np.multiply([shares.min(), shares.max()], _SHARE_SLACK).round(3).tolist()
    return TissueLimits(round(float(least_ml)), round(float(least_contrast), 4), (low, high))
