"""Measuring, on the validation scans, how the model's doubt maps to its real errors."""

import numpy as np

from scanworthy import simulate
from scanworthy.models.runtime import Runtime
from scanworthy.mri.model import Calibration, predict
from scanworthy.mri.prepare import normalise
from scanworthy.mri.summarise import dice, doubt
from scanworthy.progress import track
from scanworthy.training.mri.samples import draw_severities
from scanworthy.training.mri.scans import Scans

_COVERAGE = 0.9


def calibrate(runtime: Runtime, scans: Scans, copies: int, seed: int) -> tuple[Calibration, dict[str, float]]:
    """Fit on `copies` validation scans, in turn: first clean, then corrupted. Also returns figures."""
    rng = np.random.default_rng(seed)
    count = min(len(scans.validation), max(1, copies // 2))
    cases = []
    for index in track(range(max(copies, count + 1)), "Calibrating"):
        scan = scans.validation[index % len(scans.validation)]
        severities = {} if index < count else draw_severities(rng, (0, 0.7, 0.3))
        plan = simulate.draw(severities, seed=int(rng.integers(2**63)))
        views = (
            normalise(simulate.replay(view.numpy(), plan, spacing_mm=[scans.spacing_mm] * 3))
            for view in (scan.averaged, scan.sampled)
        )
        prediction, truth = predict(runtime, *views), scan.labels[0].float().numpy()
        cases.append(
            (
                doubt(prediction.variances.sum(axis=0), prediction.foreground),
                max(1e-3, 1 - dice(prediction.foreground > 0.5, truth > 0.5)),
                abs(np.log((prediction.foreground.sum() + 1) / truth.sum())),
            )
        )
    doubts, shortfalls, volume_errors = np.array(cases).T
    x, y = np.log(doubts), np.log(shortfalls)
    # Bounded, so that an undertrained model still expects less Dice where it has more doubt.
    power = np.clip(np.mean((x - x.mean()) * y) / (x.var() + 1e-6), 0.5, 2)
    scale = np.exp(np.mean(y - power * x))
    expected = np.minimum(1, scale * doubts**power)
    sizes = np.array([[(s.labels[1] == 1).sum(), (s.labels[0] > 0.5).sum()] for s in scans.training], dtype=float)
    calibration = Calibration(
        dice_scale=float(scale),
        dice_power=float(power),
        volume_margin=float(np.quantile(volume_errors / expected, _COVERAGE, method="higher")),
        labelled_ml_range=_range(sizes[:, 0] * scans.spacing_mm**3 / 1000),
        foreground_share_range=_range(sizes[:, 1] / sizes[:, 0]),
    )
    figures = {"dice_clean": 1 - shortfalls[:count].mean(), "dice_corrupted": 1 - shortfalls[count:].mean()}
    return calibration, {name: round(float(value), 4) for name, value in figures.items()}


def _range(values: np.ndarray) -> tuple[float, float]:
    return round(float(values.min()), 3), round(float(values.max()), 3)
