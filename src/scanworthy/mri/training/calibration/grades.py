"""Putting the grader's outputs on the manual's scale, and finding how much brain the surveyor misses in whole ones."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.calibration import SeverityScale
from scanworthy.mri.coverage import missing_ml
from scanworthy.mri.survey import VOXEL_ML
from scanworthy.mri.training.calibration.trials import JUST_VISIBLE, PLAIN, Bench, corrupted_copies, masked_copies
from scanworthy.mri.training.examples import Example
from scanworthy.mri.verdict import VISIBLE
from scanworthy.progress import track

_MOTION = ARTEFACTS.index("motion")
_MOST_SCANS = 40
_CLEAN_FLAGGED = 0.05
_FEWEST_MOVED = 5
_TOLERATED_SHARE = 0.01  # Of the brain, beyond the surveyor's own error.


def calibrate_grades(
    bench: Bench, examples: Sequence[Example], copies: int, rng: np.random.Generator
) -> tuple[SeverityScale, float]:
    """The scale, and the missing volume that is tolerated. `copies` is of each whole, still scan."""
    scans = [example for example in examples if not example.is_picture]
    outputs: dict[tuple[str, float], list[np.ndarray]] = defaultdict(list)
    leaks: dict[str, list[float]] = defaultdict(list)
    missing, sizes = [0.0], []
    for index in track(rng.permutation(len(scans))[:_MOST_SCANS].tolist(), "Calibrating the grader"):
        example = scans[index]
        seen = bench.observe(volume := example.volume())
        outputs["moved" if example.moved else "clean", 0].append(seen.grades.severities)
        if seen.survey is None or example.moved:
            continue
        is_whole, own_motion = "cropped" not in example.processing, seen.grades.severities[_MOTION]
        missing += [missing_ml(seen.survey)] * is_whole
        sizes.append(float(seen.survey.brain.sum()) * VOXEL_ML)
        outputs["clean", 0] += [bench.observe(copy).grades.severities for copy in masked_copies(seen)]
        for name, severity, copy in corrupted_copies(volume, (JUST_VISIBLE, PLAIN), copies, rng):
            seen = bench.observe(copy)
            outputs[name, severity].append(seen.grades.severities)
            leaks[name].append(seen.grades.severities[_MOTION] - own_motion)
            if is_whole and seen.survey and name != "wrap":  # A fold does hide brain.
                missing.append(missing_ml(seen.survey))
    curves = {}
    for index, name in enumerate(ARTEFACTS):
        keys = ("clean", 0), (name, JUST_VISIBLE), (name, PLAIN), ("moved" if name == "motion" else "", 0)
        curves[name] = fit_curve(*(np.array([output[index] for output in outputs[key]]) for key in keys))
    scale = SeverityScale(curves, [0.0 if name == "motion" else _usual_leak(leaks[name]) for name in ARTEFACTS])
    return scale, round(float(np.quantile(missing, 0.99) + _TOLERATED_SHARE * np.median(sizes or [0])), 1)


def _usual_leak(rises: Sequence[float]) -> float:
    """Their upper quartile: taking off the worst would hide real motion beside the artefact."""
    return round(max(0.0, float(np.quantile(rises or [0], 0.75))), 4)


def fit_curve(
    clean: np.ndarray, just_visible: np.ndarray, plain: np.ndarray, real: np.ndarray
) -> tuple[list[float], list[float]]:
    """Outputs and the severities that they stand for, from the outputs on each kind of scan.

    Each median reads as its severity, unless clean scans would then be `visible`. Where there are `real` cases of the
    artefact, `visible` lies midway between those and the clean scans, on a log scale.
    """
    if not min(clean.size, just_visible.size, plain.size):
        return [0.0, 1.0], [0.0, 1.0]
    floor = np.quantile(clean, 1 - _CLEAN_FLAGGED)
    if real.size >= _FEWEST_MOVED:
        visible = np.sqrt(floor * np.quantile(real, _CLEAN_FLAGGED))
    else:
        visible = np.median(just_visible) * VISIBLE / JUST_VISIBLE
    visible = float(np.clip(max(visible, floor), 0.02, 0.8))
    severe = float(np.clip(np.median(plain), visible + 0.1, 0.95))
    return [0.0, round(visible, 4), round(severe, 4), 1.0], [0.0, VISIBLE, PLAIN, 1.0]
