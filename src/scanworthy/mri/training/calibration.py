"""Measuring, on clean and corrupted copies of scans, how the model's variance maps to its real errors."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from scanworthy import simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.volumes.volume import Volume
from scanworthy.models.runtime import Runtime
from scanworthy.mri.calibration import Calibration
from scanworthy.mri.model import predict
from scanworthy.mri.prepare import WorkingGrid, normalise
from scanworthy.mri.summarise import dice, dice_at_risk
from scanworthy.mri.training.samples import draw_severities
from scanworthy.mri.training.scans import Scans
from scanworthy.progress import track

_COVERAGE = 0.94  # For 90% on new scans: most of these are training scans, on which the model errs less.
_CLEAN_SHARE = 0.15
_NONE = (0.0,) * len(ARTEFACTS)


def calibrate(runtime: Runtime, scans: Scans, copies: int, seed: int) -> tuple[Calibration, dict[str, float]]:
    """Fit on `copies` scans, first clean and then corrupted. Also returns the validation scans' figures.

    A few validation scans cannot show a 90% range, so training scans make up the number.
    """
    rng, held = np.random.default_rng(seed), len(scans.validation)
    pool = [*scans.validation, *scans.training][: max(1, round(_CLEAN_SHARE * copies))]
    cases, severities = [], []
    for index in track(range(max(copies, len(pool) + 1)), "Calibrating"):
        scan, spacing = pool[index % len(pool)], [scans.spacing_mm] * 3
        drawn = {} if index < len(pool) else draw_severities(rng, (0, 0.75, 0.25))
        voxels = simulate.corrupt(scan.averaged, drawn, spacing_mm=spacing, seed=int(rng.integers(2**63)))
        volume = Volume(normalise(voxels.numpy()), np.diag([*spacing, 1]))
        whole = WorkingGrid(volume.grid, scans.spacing_mm, tuple(np.arange(size, dtype=float) for size in voxels.shape))
        prediction, truth = predict(runtime, volume, whole), scan.labels[0].float().numpy()
        severities.append(prediction.severities)
        cases.append(
            (
                dice_at_risk(prediction.variances.sum(axis=0), prediction.foreground),
                max(1e-3, 1 - dice(prediction.foreground > 0.5, truth > 0.5)),
                abs(np.log((prediction.foreground.sum() + 1) / truth.sum())),
            )
        )
    risks, shortfalls, volume_errors = np.array(cases).T
    sizes = np.array([[(s.labels[1] == 1).sum(), (s.labels[0] > 0.5).sum()] for s in scans.training], dtype=float)
    ranges = _range(sizes[:, 0] * scans.spacing_mm**3 / 1000), _range(sizes[:, 1] / sizes[:, 0])
    calibration = fit_errors(
        Calibration(1, 1, 0, *ranges, _NONE, 0, _NONE, None), risks, np.array(severities), shortfalls, volume_errors
    )
    order = np.arange(len(cases))
    clean, validating = order < len(pool), order % len(pool) < held
    figures = {"dice_clean": shortfalls[validating & clean], "dice_corrupted": shortfalls[validating & ~clean]}
    return calibration, {name: round(1 - float(values.mean()), 4) for name, values in figures.items()}


def fit_errors(
    start: Calibration, risks: np.ndarray, severities: np.ndarray, shortfalls: np.ndarray, volume_errors: np.ndarray
) -> Calibration:
    count = severities.shape[1]
    # Bounded, so that an undertrained model still expects less Dice where it has more variance.
    bounds = np.transpose([(-np.inf, np.inf), (0.5, 2), *[(-0.5, 1)] * count])
    terms = np.column_stack([np.ones(len(risks)), np.log(risks), severities])
    level, power, *per_severity = optimize.lsq_linear(terms, np.log(shortfalls), tuple(bounds)).x.tolist()
    fitted = replace(start, dice_scale=float(np.exp(level)), dice_power=power, dice_per_severity=tuple(per_severity))
    expected = [fitted.shortfall(*case) for case in zip(risks, severities, strict=True)]
    terms = np.column_stack([np.ones(len(risks)), expected, severities**2])
    floor, margin, *per_severity = _quantile_regression(terms, volume_errors).tolist()
    return replace(fitted, volume_floor=floor, volume_margin=margin, volume_per_severity=tuple(per_severity))


def _quantile_regression(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Weights, none negative, whose sum of terms lies above _COVERAGE of the values."""
    identity = np.eye(len(values))
    costs = np.repeat([1e-6, _COVERAGE, 1 - _COVERAGE], [terms.shape[1], len(values), len(values)])
    return optimize.linprog(costs, A_eq=np.hstack([terms, identity, -identity]), b_eq=values).x[: terms.shape[1]]


def _range(values: np.ndarray) -> tuple[float, float]:
    return round(float(values.min()), 3), round(float(values.max()), 3)
