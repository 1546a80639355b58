"""What training measured: how doubt maps to errors, and how cues map to people's ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.cues import Cues

_NONE = (0.0,) * len(ARTEFACTS)


@dataclass(frozen=True)
class RatingFit:
    """A rating from 0 to 1, as the mean of two regressions; or as the first alone, on an unfamiliar scanner.

    The first has log-odds that are linear in 1 and the logarithms of grain and halo; `without_air` serves where
    there is no halo. No cue counts as better than its `best`, so another scanner gains nothing by being unlike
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

    def rating(self, cues: Cues, features: np.ndarray) -> float:
        from_cues = 1 / (
            1 + np.exp(-cue_terms(cues, self.best) @ (self.without_air if cues.halo is None else self.with_air))
        )
        standardised = (features - self.mean) / self.scale
        from_features = np.clip(self.intercept + standardised @ self.weights, 0, 1)
        trust = np.interp(np.mean(standardised**2) / self.familiar, (2, 4), (0.5, 0))
        return float(from_cues + trust * (from_features - from_cues))


def cue_terms(cues: Cues, best: Sequence[float]) -> np.ndarray:
    values = [cues.grain] if cues.halo is None else [cues.grain, cues.halo]
    return np.array([1, *np.log(np.maximum(values, best[: len(values)]))])


@dataclass(frozen=True)
class Calibration:
    """The ranges are the training scans': the volume of all that is labelled, and the foreground's share of it.

    The defaults are what a model of format 1 meant.
    """

    dice_scale: float
    dice_power: float
    volume_margin: float
    labelled_ml_range: tuple[float, float]
    foreground_share_range: tuple[float, float]
    dice_per_severity: tuple[float, ...] = _NONE
    volume_floor: float = 0.0
    volume_per_severity: tuple[float, ...] = _NONE
    ratings: RatingFit | None = None

    @classmethod
    def from_manifest(cls, fields: Mapping[str, Any]) -> "Calibration":
        return cls(**{**fields, "ratings": fields.get("ratings") and RatingFit(**fields["ratings"])})

    def shortfall(self, doubt: float, severities: np.ndarray) -> float:
        """How far Dice is expected to fall short of 1."""
        return min(1.0, self.dice_scale * doubt**self.dice_power * float(np.exp(severities @ self.dice_per_severity)))

    def margin(self, shortfall: float, severities: np.ndarray) -> float:
        """The volume's logarithm is within this of the truth in 90% of scans."""
        return self.volume_floor + self.volume_margin * shortfall + float(severities**2 @ self.volume_per_severity)
