"""Hidden questions that measure agreement and care. Adaptive pairs are hard by design, so they cannot."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.posterior import Z_90
from scanworthy.study.conduct import RunningView
from scanworthy.study.store import Entry

RANDOM, REPEAT, EASY = "random", "repeat", "easy"
_RANDOM_EVERY = 20
_EASY_PAIRS, _CLOSEST_EASY_PAIRS = 16, 3


def probe(answers: Sequence[Entry], items: Sequence[int], seed: int) -> tuple[str, tuple[int, ...]] | None:
    """The kind and items of a rater's next question in a set, if a hidden one is due after their `answers`.

    Every rater gets the same random pairs, and every other one returns much later. Easy pairs, from the two ends of
    the rater's own ranking, tell a careful rater from one who guesses.
    """
    cycle, place = divmod(len(answers), _RANDOM_EVERY)
    earlier = [entry.items for entry in answers[-3 * _RANDOM_EVERY :] if entry.kind == RANDOM]
    if place == 4:
        # Drawn by the lowest keys, so that adding or excluding another item seldom changes the pair.
        keys = np.random.default_rng([seed, cycle]).uniform(size=max(items) + 1)[list(items)]
        return RANDOM, tuple(items[index] for index in np.argpartition(keys, 1)[:2])
    if place == 14 and cycle % 2 and len(earlier) > 1 and set(earlier[-2]) <= set(items):
        return REPEAT, tuple(earlier[-2])
    number, rest = divmod(len(answers) - len(items), max(_CLOSEST_EASY_PAIRS, 2 * len(items) // _EASY_PAIRS))
    if not rest and 0 <= number < _EASY_PAIRS:
        means, rng = RunningView(answers).means, np.random.default_rng([seed, len(answers)])
        ranked = sorted(items, key=means.__getitem__)
        worse, better = rng.integers(max(1, len(items) // 5), size=2).tolist()
        return EASY, (ranked[-1 - better], ranked[worse])
    return None


@dataclass(frozen=True)
class Agreement:
    """The share of `pairs` on which two answers agree, with its 90% Wilson interval. One tie counts a half."""

    pairs: int
    share: float
    low: float
    high: float


def agreements(answers: Sequence[Judgement]) -> dict[tuple[str, str], Agreement]:
    """From answers to hidden questions, in order. A rater paired with themself is their repeat agreement."""
    by_pair: dict[frozenset[int], dict[str, list[Judgement]]] = defaultdict(lambda: defaultdict(list))
    for answer in answers:
        by_pair[frozenset(answer.order)][answer.rater].append(answer)
    matches = defaultdict(list)
    for by_rater in by_pair.values():
        for one, other in itertools.combinations_with_replacement(sorted(by_rater), 2):
            if one != other or len(by_rater[one]) > 1:
                a, b = by_rater[one][0], by_rater[other][one == other]
                matches[one, other].append(0.5 if a.tie != b.tie else float(a.tie or a.order == b.order))
    return {raters: _wilson(values) for raters, values in sorted(matches.items())}


def _wilson(matches: list[float]) -> Agreement:
    count, share = len(matches), sum(matches) / len(matches)
    weight = Z_90**2 / count
    centre = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return Agreement(count, share, max(0.0, centre - margin), min(1.0, centre + margin))
