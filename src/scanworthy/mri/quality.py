"""`quality`: the rating that people are expected to give, from 0 to 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.grade import Grades
from scanworthy.mri.metrics import Metrics
from scanworthy.mri.ratings import POOR
from scanworthy.mri.verdict import VISIBLE

# Harm is the 3-norm of the severities, so the worst decides and others add a little.
_HARM_NORM = 3
_HARMS = (0, 0.315, 0.63, 1.1)  # Of the best scan, review (two artefacts at 0.25), failure, and a quality of 0.
_KEPT_LEAD = 0.25  # Over failure, so that worse artefacts still sort lower.
_PIXEL_SLACK = 1.25


@dataclass(frozen=True)
class Familiarity:
    """Whether a scan looks as some known scans do, by the mean square of its standardised features.

    No known scan lay beyond `furthest`. Differences along the `ignored` unit vectors do not count.
    """

    mean: Sequence[float]
    scale: Sequence[float]
    furthest: float
    ignored: Sequence[Sequence[float]] = ()

    def distance(self, features: np.ndarray) -> float:
        offset, ignored = (features - self.mean) / self.scale, np.reshape(self.ignored, (-1, len(features)))
        return float(np.mean((offset - ignored.T @ (ignored @ offset)) ** 2))

    def trust(self, grades: Grades) -> float:
        """From 1 for a scan like them, to 0."""
        return float(np.interp(self.distance(grades.brain_features) / self.furthest, (1.5, 3), (1, 0)))


def rating_terms(grades: Grades, metrics: Metrics) -> tuple[np.ndarray, np.ndarray]:
    """The metrics' logarithms, and the grader's features. Where the air was masked, those of the brain alone."""
    if metrics.halo is None:
        return np.log([metrics.grain, metrics.edge_noise]), grades.brain_features
    logs = np.log([metrics.grain, metrics.edge_noise, max(metrics.halo, 1e-3)])
    return logs, np.concatenate([grades.brain_features, grades.slice_features])


@dataclass(frozen=True)
class RatingModel:
    """Each of `fits`, `with_air` and `without_air`, is an intercept and weights that give a rating's log-odds.

    They hold only for scans like the rated ones, whose pixels span `pixel_mm`. Any other is rated from its
    severities: `best` if it has none. Few scans that people rated good fall under `review_below`.
    """

    best: float
    review_below: float
    familiarity: Familiarity | None = None
    fits: Mapping[str, Sequence[float]] | None = None
    pixel_mm: Sequence[float] = (0, 0)

    @classmethod
    def from_manifest(cls, fields: Mapping[str, Any]) -> RatingModel:
        return cls(**{**fields, "familiarity": fields["familiarity"] and Familiarity(**fields["familiarity"])})

    @property
    def limits(self) -> tuple[float, float]:
        """Under which a scan fails, and under which it needs review."""
        return min(POOR, self.review_below), self.review_below

    def suits(self, grades: Grades) -> bool:
        """Whether the fits apply. MP2RAGE's air would pass for the noise that raters mark down."""
        finest, coarsest = self.pixel_mm
        return finest / _PIXEL_SLACK <= grades.pixel_mm <= coarsest * _PIXEL_SLACK and not grades.has_noisy_air

    def quality(self, severities: np.ndarray, grades: Grades, metrics: Metrics | None) -> float:
        """Few rated scans have a plain artefact, so what one takes off follows the verdict's limits."""
        harm, (fail_below, review_below) = np.linalg.norm(severities, _HARM_NORM), self.limits
        by_severity = float(np.interp(harm, _HARMS, (self.best, review_below, fail_below, 0)))
        if not (metrics and self.fits and self.familiarity):
            return by_severity
        metrics = metrics if "with_air" in self.fits else replace(metrics, halo=None)
        weights = self.fits["without_air" if metrics.halo is None else "with_air"]
        fitted = special.expit(np.concatenate([[1], *rating_terms(grades, metrics)]) @ weights)
        fitted = min(fitted, self.best) * min(1, by_severity / review_below)
        blended = by_severity + self.familiarity.trust(grades) * (fitted - by_severity)

        # A plain artefact makes a scan unfamiliar, and must not thereby lift a poor one. So the fit may still lower
        # it, but as far as failing only for motion, which is what the raters saw.
        least = min(by_severity, fail_below + _KEPT_LEAD * (by_severity - fail_below))
        lowered = np.clip(fitted, 0 if ARTEFACTS[severities.argmax()] == "motion" else least, by_severity)
        return float(np.interp(harm, (VISIBLE / 2, VISIBLE), (blended, min(blended, lowered))))
