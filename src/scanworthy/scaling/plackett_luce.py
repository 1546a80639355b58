"""The likelihood of judgements: Plackett and Luce's, which for a pair is Bradley and Terry's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from scanworthy.scaling.judgements import Judgement


@dataclass(frozen=True, eq=False)
class Choices:
    """An ordered group is a choice of the best, then of the best of the rest, and so on.

    These are the choices among m options. `nodes` (k, m) index the unknowns, `outcomes` (k, m) is 1 for the
    chosen option or a half each for a tie, and `raters` (k,) says whose choice it was.
    """

    nodes: np.ndarray
    outcomes: np.ndarray
    raters: np.ndarray

    def chances(self, values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return special.softmax(values[self.nodes] * slopes[:, None], axis=1)

    def curvature_root(self, chances: np.ndarray, weights: np.ndarray, size: int) -> sparse.csr_array:
        """R with m rows for each choice, such that `R.T @ R` sums `weight * (diag(p) - p p.T)`."""
        count, options = self.nodes.shape
        entries = np.sqrt(weights[:, None] * chances)[:, :, None] * (np.eye(options) - chances[:, None, :])
        starts = np.arange(count * options + 1) * options
        return sparse.csr_array(
            (entries.ravel(), self.nodes.repeat(options, axis=0).ravel(), starts), (count * options, size)
        )


def as_choices(judgements: Sequence[Judgement], raters: Sequence[str]) -> list[Choices]:
    """With items as the nodes."""
    numbers = {name: number for number, name in enumerate(raters)}
    by_size = defaultdict(list)
    for judgement in judgements:
        for start in range(len(judgement.order) - 1):
            rest = judgement.order[start:]
            by_size[len(rest)].append((numbers[judgement.rater], judgement.tie, *rest))
    choices = []
    for table in map(np.array, by_size.values()):
        outcomes = np.zeros(table[:, 2:].shape)
        outcomes[:, 0], outcomes[:, 1] = 1 - table[:, 1] / 2, table[:, 1] / 2
        choices.append(Choices(table[:, 2:], outcomes, table[:, 0]))
    return choices
