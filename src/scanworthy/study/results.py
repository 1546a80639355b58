"""A study's ranking and agreement, as they stand."""

from dataclasses import dataclass
from typing import Any

from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.ranking import best_first, rank
from scanworthy.study import adaptive, probes
from scanworthy.study.state import StudyState


@dataclass(frozen=True)
class RaterStatus:
    """`taste` is None until there is another rater to differ from."""

    name: str
    answered: int
    progress: str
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


def summarise(state: StudyState, set_name: str) -> SetResults:
    view = state.view(set_name)
    ranking = rank(len(view.ids), view.judgements, view.features, state.settings["seed"])
    rows = {id: row | {"id": id, "set": set_name} for id, row in zip(view.ids, ranking.rows, strict=True)}
    raters, hidden, names = [], [], list(state.study.tokens())
    for name in names:
        answers = state.answers[name, set_name]
        hidden += [Judgement(entry.items, name, entry.action == "tie") for entry in answers if entry.kind]
        if state.settings["strategy"] == "mergesort":
            sort = state.sort(name, set_name)
            progress = "sorting" if sort.question else "finished"
            for place, id in enumerate(sort.ranking, 1):
                rows[id]["mergesort_rank" if len(names) == 1 else f"mergesort_rank_{name}"] = place
        else:
            left = adaptive.answers_left(ranking.fitted, name, len(answers)) if len(view.ids) > 1 else 0
            progress = f"about {left} more" if left else "more answers would change little"
        known = ranking.fitted.raters.get(name)
        noise, taste = (known.noise, known.taste or None) if known else (None, None)
        raters.append(RaterStatus(name, len(answers), progress, noise, taste))
    reliability = ranking.fitted.quality.reliability
    return SetResults(
        set_name,
        best_first(list(rows.values())),
        reliability,
        ranking.warnings,
        raters,
        probes.agreements(hidden),
    )
