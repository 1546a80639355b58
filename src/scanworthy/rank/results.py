"""A study's ranking and agreement, as they stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.rank import adaptive, probes
from scanworthy.rank.judgements import Judgement, components
from scanworthy.rank.ledger import Ledger
from scanworthy.rank.scaling import Scale, scale

SCORE_COLUMNS = ("item", "rank", "score", "low", "high", "set", "comparisons", "component")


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


@dataclass(frozen=True)
class RaterStatus:
    """`taste` is None until there is another rater to differ from."""

    name: str
    answered: int
    state: str
    noise: float | None
    taste: float | None


@dataclass(frozen=True, eq=False)
class SetResults:
    """`rows` are best first, each with its item's `id`."""

    name: str
    rows: list[dict[str, Any]]
    reliability: float
    warnings: list[str]
    raters: list[RaterStatus]
    agreement: dict[tuple[str, str], probes.Agreement]


def summarise(ledger: Ledger, set_name: str) -> SetResults:
    view = ledger.view(set_name)
    ranking = rank(len(view.ids), view.judgements, view.features, ledger.settings["seed"])
    rows = {id: row | {"id": id, "set": set_name} for id, row in zip(view.ids, ranking.rows, strict=True)}
    raters, hidden, names = [], [], list(ledger.study.tokens())
    for name in names:
        answers = ledger.answers[name, set_name]
        hidden += [Judgement(entry.items, name, entry.action == "tie") for entry in answers if entry.kind]
        if ledger.settings["strategy"] == "mergesort":
            sort = ledger.sort(name, set_name)
            state = "sorting" if sort.question else "finished"
            for place, id in enumerate(sort.ranking, 1):
                rows[id]["mergesort_rank" if len(names) == 1 else f"mergesort_rank_{name}"] = place
        else:
            left = adaptive.answers_left(ranking.fitted, name, len(answers)) if len(view.ids) > 1 else 0
            state = f"about {left} more" if left else "more answers would change little"
        known = ranking.fitted.raters.get(name)
        noise, taste = (known.noise, known.taste or None) if known else (None, None)
        raters.append(RaterStatus(name, len(answers), state, noise, taste))
    reliability = ranking.fitted.quality.reliability
    return SetResults(
        set_name,
        best_first(list(rows.values())),
        reliability,
        ranking.warnings,
        raters,
        probes.agreements(hidden),
    )
