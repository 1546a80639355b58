"""Whether each rater's answers can be believed: do they hang together, and do they run the others' way?"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scanworthy.stats import spearman
from scanworthy.study.store import Entry

_SLOPE = 2.0  # Log odds per unit of a usual rater's own values, which have variance 1.
_ODDS_AT_ANY_TIME = 100  # By Ville's inequality, a usual rater's answers reach these odds against them once in 100.
_FEWEST_SHARED, _FEWEST_ANSWERS = 8, 40
_MOST_TIES = 0.9


class RunningView:
    """What a usual rater who gave these answers would make of each item, by assumed-density filtering.

    `evidence` is the log odds that the answers are such a rater's and not guesses. Each answer is predicted from
    the earlier ones alone, so how the questions were chosen does not bias it.
    """

    def __init__(self, answers: Iterable[Entry]) -> None:
        self.means: dict[int, float] = defaultdict(float)
        self._variances: dict[int, float] = defaultdict(lambda: 1.0)
        self.evidence = 0.0
        for answer in answers:
            for better, worse in itertools.combinations(answer.items, 2):
                chance = self._learn(better, worse, 0.5 if answer.action == "tie" else 1, 2 / len(answer.items))
                self.evidence += math.log(2 * chance) if len(answer.items) == 2 and answer.action != "tie" else 0

    def _learn(self, a: int, b: int, outcome: float, weight: float) -> float:
        """Returns the chance that it gave to `a` beforehand."""
        doubt = self._variances[a] + self._variances[b]
        slope = _SLOPE / math.sqrt(1 + math.pi * _SLOPE**2 * doubt / 8)
        chance = 1 / (1 + math.exp(slope * (self.means[b] - self.means[a])))
        for item, side in ((a, 1), (b, -1)):
            self.means[item] += side * weight * self._variances[item] * slope * (outcome - chance)
            self._variances[item] /= 1 + weight * self._variances[item] * slope**2 * chance * (1 - chance)
        return chance


@dataclass(frozen=True)
class Conduct:
    """`correlations` are Spearman's, between the rankings of each two raters who have answered enough."""

    guessing: list[str]
    opposed: list[str]
    correlations: dict[tuple[str, str], float]

    @property
    def flagged(self) -> list[str]:
        return [*self.guessing, *self.opposed]


def assess(answers: Mapping[str, Sequence[Entry]], done: Sequence[str], items: Sequence[int]) -> Conduct:
    """From each rater's answers in one set. Those who are not `done` are flagged only on strong evidence."""
    views = {rater: RunningView(own) for rater, own in answers.items()}
    guessing = [rater for rater, own in answers.items() if _is_guessing(own, views[rater].evidence, rater in done)]
    ready = [rater for rater, own in answers.items() if rater in done or len(own) >= 2 * len(items)]
    correlations, against = {}, defaultdict(list)
    for pair in itertools.combinations(ready, 2):
        shared = [item for item in items if all(item in views[rater].means for rater in pair)]
        if len(shared) >= _FEWEST_SHARED:
            one, other = (np.array([views[rater].means[item] for item in shared]) for rater in pair)
            correlations[pair] = spearman(one, other)
            for rater in pair if set(pair).isdisjoint(guessing) else ():
                # A standard error below zero.
                against[rater].append(correlations[pair] < -1 / math.sqrt(len(shared) - 1))
    return Conduct(guessing, [rater for rater, votes in against.items() if np.mean(votes) > 0.5], correlations)


def _is_guessing(answers: Sequence[Entry], evidence: float, is_done: bool) -> bool:
    if is_done and len(answers) >= _FEWEST_ANSWERS:
        return evidence < 0 or sum(answer.action == "tie" for answer in answers) > _MOST_TIES * len(answers)
    return evidence < -math.log(_ODDS_AT_ANY_TIME)
