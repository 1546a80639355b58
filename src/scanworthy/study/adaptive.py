"""The adaptive strategy: ask the pairs whose answers are expected to teach most."""

import numpy as np
from scipy import special

from scanworthy.scaling.posterior import Scale

SETTLED_RELIABILITY = 0.92
_USUAL_ANSWERS_PER_ITEM = 4
# With fewer, a rater's noise cannot be told from luck. With more, it is not answers that are lacking.
_ANSWERS_PER_ITEM_RANGE = (3, 12)
_CANDIDATES_PER_ITEM = 12


def usual_answers(count: int) -> int:
    return min(_USUAL_ANSWERS_PER_ITEM * count, _each_pair_thrice(count))


def _each_pair_thrice(count: int) -> int:
    return 3 * count * (count - 1) // 2


def answers_between_fits(count: int) -> int:
    return int(np.clip(count // 10, 3, 200))


def informative_pairs(fitted: Scale, rater: str, wanted: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Up to `wanted` pairs with no item in common, best first. A pair that is still in doubt comes again."""
    view, slope = fitted.view(rater)
    count = len(view.mean)
    # Each item meets a few of like value, so the work grows with the items and not with their square.
    order = np.lexsort((rng.uniform(size=count), view.mean))
    places = np.arange(count).repeat(_CANDIDATES_PER_ITEM)
    others = places + rng.integers(1, max(4, count // 8) + 1, len(places))
    a, b = order[places[others < count]], order[others[others < count]]

    chance = fitted.chance(rater, a, b)
    doubt = view.variance[a] + view.variance[b]
    information = slope**2 * chance * (1 - chance) / (1 + np.pi * slope**2 * doubt / 8)
    # An error moves an item's rank most where items are dense.
    density = np.exp(-0.5 * fitted.quality.mean**2 / (1 + fitted.quality.variance))
    stake = density * view.variance**2
    gain = (stake[a] + stake[b]) * information

    pairs: list[tuple[int, int]] = []
    used: set[int] = set()
    for index in np.argsort(-gain, kind="stable"):
        if used.isdisjoint(pair := (int(a[index]), int(b[index]))):
            pairs.append(pair)
            used.update(pair)
            if len(pairs) == wanted:
                break
    return pairs


def answers_left(fitted: Scale, rater: str, answered: int) -> int:
    """An estimate of how many more this rater needs to give before more would change little."""
    view = fitted.view(rater)[0]
    if answered < len(view.mean):
        return usual_answers(len(view.mean)) - answered
    # The odds of signal to doubt grow about in proportion to the answers.
    growth = np.exp(special.logit(SETTLED_RELIABILITY**2) - special.logit(max(view.reliability, 0.3) ** 2))
    total = np.clip(answered * growth, *np.multiply(_ANSWERS_PER_ITEM_RANGE, len(view.mean)))
    return max(0, min(int(np.ceil(total)), _each_pair_thrice(len(view.mean))) - answered)
