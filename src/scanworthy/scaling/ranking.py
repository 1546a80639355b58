"""A fitted scale as ranks, scores and intervals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.progress import say
from scanworthy.scaling.judgements import Judgement, components
from scanworthy.scaling.posterior import Scale, scale

SCORE_COLUMNS = ("item", "rank", "score", "low", "high", "set", "comparisons", "component")
UNLISTED_SCORES = rb"^item.[^\n]*comparisons.component"  # How such a table of release 0.2.0 starts.


@dataclass(frozen=True, eq=False)
class Ranking:
    """`rows` hold the figures of each item, in the items' order; those of one never compared are blank."""

    fitted: Scale
    rows: list[dict[str, Any]]
    warnings: list[str]


def rank(count: int, judgements: Sequence[Judgement], features: np.ndarray | None = None, seed: int = 0) -> Ranking:
    fitted = scale(count, judgements, features, seed=seed)
    comparisons = np.bincount([item for judgement in judgements for item in judgement.order], minlength=count)
    compared = np.flatnonzero(comparisons)
    groups = np.unique(components(count, judgements)[compared], return_inverse=True)[1]
    scores, (low, high) = fitted.quality.mean.round(3) + 0.0, fitted.quality.interval
    ranks = len(compared) + 1 - np.searchsorted(np.sort(scores[compared]), scores, side="right")
    rows: list[dict[str, Any]] = [dict.fromkeys(SCORE_COLUMNS, "") | {"comparisons": 0} for _ in range(count)]
    for item, group in zip(compared, groups, strict=True):
        rows[item] |= {"rank": int(ranks[item]), "score": float(scores[item]), "component": int(group) + 1}
        rows[item] |= {
            "low": round(low[item], 3),
            "high": round(high[item], 3),
            "comparisons": int(comparisons[item]),
        }
    warnings = []
    if len(compared) < count:
        warnings.append(f"{count - len(compared)} of {count} items have not been compared yet, and have no rank.")
    if groups.any():
        warnings.append(
            f"The comparisons are disconnected: they fall into {groups.max() + 1} groups (`component`), "
            "and ranks from different groups cannot be compared."
        )
    return Ranking(fitted, rows, warnings)


def best_first(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(rows, key=lambda row: row["rank"] or len(rows) + 1)


def own_scales(count: int, judgements: Sequence[Judgement]) -> list[dict[str, float]]:
    """Each item's score by each rater who compared it, from that rater's judgements alone."""
    by_rater = defaultdict(list)
    for judgement in judgements:
        by_rater[judgement.rater].append(judgement)
    opinions: list[dict[str, float]] = [{} for _ in range(count)]
    for rater, own in by_rater.items() if len(by_rater) > 1 else ():
        scores = scale(count, own).quality.mean.round(3)
        for item in {item for judgement in own for item in judgement.order}:
            opinions[item][rater] = float(scores[item])
    return opinions


def say_warnings(set_name: str, warnings: list[str]) -> None:
    for warning in warnings:
        say(f"Warning{f', set {set_name}' if set_name else ''}: {warning}")
