"""What training measured on scans that it kept aside, and stored in the manifest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.quality import Familiarity, RatingModel
from scanworthy.mri.verdict import VISIBLE


@dataclass(frozen=True)
class SegmentationErrors:
    """How variance and severities map to the segmenter's errors.

    `other_scanner_margin` widens the volume's interval on an unfamiliar scanner. It is None if none was measured.
    """

    dice_scale: float
    dice_power: float
    dice_per_severity: Sequence[float]
    volume_floor: float
    volume_margin: float
    volume_per_severity: Sequence[float]
    other_scanner_margin: float | None

    def shortfall(self, dice_at_risk: float, severities: np.ndarray) -> float:
        """How far Dice is expected to fall short of 1."""
        factor = float(np.exp(severities @ self.dice_per_severity))
        return min(1.0, self.dice_scale * dice_at_risk**self.dice_power * factor)

    def margin(self, shortfall: float, severities: np.ndarray, familiar: bool = True) -> float | None:
        """The volume's logarithm is within this of the truth in 90% of scans."""
        if (added := 0.0 if familiar else self.other_scanner_margin) is None:
            return None
        own = self.volume_floor + self.volume_margin * shortfall + float(severities**2 @ self.volume_per_severity)
        return own + added


@dataclass(frozen=True)
class TissueLimits:
    """Outside these, a brain is not one whose grey matter the segmenter can find."""

    least_brain_ml: float
    least_contrast: float
    foreground_share: Sequence[float]


@dataclass(frozen=True)
class SeverityScale:
    """`curves` hold, for each artefact, some outputs of the grader and the severities that they stand for.

    `motion_leaks` are what each artefact adds to the output for motion, whose curve is steep enough to show it.
    """

    curves: Mapping[str, Sequence[Sequence[float]]]
    motion_leaks: Sequence[float]

    def severities(self, outputs: np.ndarray) -> np.ndarray:
        presence = np.minimum(1, self._on_curves(outputs) / VISIBLE) ** 2
        return self._on_curves(outputs - np.equal(ARTEFACTS, "motion") * np.max(presence * self.motion_leaks))

    def _on_curves(self, outputs: np.ndarray) -> np.ndarray:
        curves = (self.curves[name] for name in ARTEFACTS)
        return np.array([np.interp(output, curve[0], curve[1]) for output, curve in zip(outputs, curves, strict=True)])


@dataclass(frozen=True)
class Calibration:
    scale: SeverityScale
    tolerated_missing_ml: float
    tissues: TissueLimits
    errors: SegmentationErrors
    familiarity: Familiarity
    ratings: RatingModel

    @classmethod
    def from_manifest(cls, fields: Mapping[str, Any]) -> Calibration:
        parts = {
            "scale": SeverityScale,
            "tissues": TissueLimits,
            "errors": SegmentationErrors,
            "familiarity": Familiarity,
        }
        built = {name: kind(**fields[name]) for name, kind in parts.items()}
        return cls(**{**fields, **built, "ratings": RatingModel.from_manifest(fields["ratings"])})
