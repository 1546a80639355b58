"""From comparisons to one score for each item (Bradley and Terry 1952)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

_PRIOR_SD = 2.0


@dataclass(frozen=True)
class Judgement:
    """Two items by index, the better first."""

    order: tuple[int, ...]
    rater: str = ""
    tie: bool = False


def scale(count: int, judgements: Sequence[Judgement]) -> np.ndarray:
    """The most probable log odds. A tie is half a win for each, and a prior keeps an unbeaten item finite."""
    better, worse = np.array([judgement.order for judgement in judgements]).T
    won = np.array([0.5 if judgement.tie else 1.0 for judgement in judgements])

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        lead = scores[better] - scores[worse]
        surprise = special.expit(lead) - won
        gradient = np.bincount(better, surprise, count) - np.bincount(worse, surprise, count)
        value = np.sum(np.logaddexp(0, lead) - won * lead) + scores @ scores / (2 * _PRIOR_SD**2)
        return value, gradient + scores / _PRIOR_SD**2

    return optimize.minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", tol=1e-12).x
