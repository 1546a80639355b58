"""What training measured: how variance maps to errors, and how metrics map to people's ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.mri.metrics import Metrics


@dataclass(frozen=True)
class RatingFit:
    """A rating from 0 to 1, as the mean of two regressions; or as the first alone, on an unfamiliar scanner.

    The first has log-odds that are linear in 1 and the logarithms of grain and halo; `without_air` serves where
    there is no halo. No metric counts as better than its `best`, so another scanner gains nothing by being unlike
    the rated one. The second is linear in the standardised features. Those mean nothing beyond the rated scans,
    whose mean square is at most `familiar`. Below `review_below`, few scans were rated good.
    """

    with_air: Sequence[float]
    without_air: Sequence[float]
    best: Sequence[float]
    mean: Sequence[float]
    scale: Sequence[float]
    weights: Sequence[float]
    intercept: float
    familiar: float
    review_below: float = 0.0

    def rating(self, metrics: Metrics, features: np.ndarray) -> float:
        from_metrics = 1 / (
            1
            + np.exp(-metric_terms(metrics, self.best) @ (self.without_air if metrics.halo is None else self.with_air))
        )
        standardised = (features - self.mean) / self.scale
        from_features = np.clip(self.intercept + standardised @ self.weights, 0, 1)
        trust = np.interp(np.mean(standardised**2) / self.familiar, (2, 4), (0.5, 0))
        return float(from_metrics + trust * (from_features - from_metrics))


def metric_terms(metrics: Metrics, best: Sequence[float]) -> np.ndarray:
    values = [metrics.grain] if metrics.halo is None else [metrics.grain, metrics.halo]
    return np.array([1, *np.log(np.maximum(values, best[: len(values)]))])


@dataclass(frozen=True)
class Calibration:
    """The ranges are the training scans': the volume of all that is labelled, and the foreground's share of it."""

    dice_scale: float
    dice_power: float
    volume_margin: float
    labelled_ml_range: tuple[float, float]
    foreground_share_range: tuple[float, float]
    dice_per_severity: tuple[float, ...]
    volume_floor: float
    volume_per_severity: tuple[float, ...]
    ratings: RatingFit | None

    @classmethod
    def from_manifest(cls, fields: Mapping[str, Any]) -> "Calibration":
        return cls(**{**fields, "ratings": fields["ratings"] and RatingFit(**fields["ratings"])})

    def shortfall(self, dice_at_risk: float, severities: np.ndarray) -> float:
        """How far Dice is expected to fall short of 1."""
        return min(
            1.0, self.dice_scale * dice_at_risk**self.dice_power * float(np.exp(severities @ self.dice_per_severity))
        )

    def margin(self, shortfall: float, severities: np.ndarray) -> float:
        """The volume's logarithm is within this of the truth in 90% of scans."""
        return self.volume_floor + self.volume_margin * shortfall + float(severities**2 @ self.volume_per_severity)
