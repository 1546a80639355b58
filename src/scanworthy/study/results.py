"""A study's ranking and agreement, as they stand."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.ranking import best_first, rank
from scanworthy.study import adaptive, probes
from scanworthy.study.conduct import Conduct, assess
from scanworthy.study.state import StudyState

_USABLE = 0.8  # Reliability.
_FAIR_AGREEMENT = 0.25  # Half that between the ranking paper's raters.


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
    finding: str
    rows: list[dict[str, Any]]
    reliability: float
    warnings: list[str]
    raters: list[RaterStatus]
    agreement: dict[tuple[str, str], probes.Agreement]
    conduct: Conduct


def summarise(state: StudyState, set_name: str) -> SetResults:
    view = state.view(set_name)
    ranking = rank(len(view.ids), view.judgements, view.features, state.settings["seed"])
    rows = {id: row | {"id": id, "set": set_name} for id, row in zip(view.ids, ranking.rows, strict=True)}
    answers = {name: state.answers[name, set_name] for name in state.raters}
    active = [name for name, own in answers.items() if own]
    if state.settings["strategy"] == "mergesort":
        sorts = {name: state.sort(name, set_name).ranking for name in state.raters}
        progress = {name: "finished" if order else "sorting" for name, order in sorts.items()}
        done = checked = [name for name in active if sorts[name]]
        for name, order in sorts.items():
            for place, id in enumerate(order, 1):
                rows[id]["mergesort_rank" if len(sorts) == 1 else f"mergesort_rank_{name}"] = place
                if active == [name]:
                    rows[id] |= {"rank": place, "refit_rank": rows[id]["rank"]}
    else:
        left = {n: adaptive.answers_left(ranking.fitted, n, len(a)) if view.ids[1:] else 0 for n, a in answers.items()}
        progress = {name: f"about {n} more" if n else "more answers would change little" for name, n in left.items()}
        done = [name for name in active if not left[name]]
        checked = [name for name in active if name in done or len(answers[name]) >= adaptive.usual_answers(len(rows))]
    conduct = assess(answers, checked, view.ids)
    progress |= dict.fromkeys(conduct.guessing, "no more consistent than guesses")
    progress |= dict.fromkeys(conduct.opposed, "ranks the opposite way to others")
    raters = []
    for name, own in answers.items():
        known = ranking.fitted.raters.get(name)
        noise, taste = (known.noise, known.taste or None) if known else (None, None)
        raters.append(RaterStatus(name, len(own), progress[name], noise, taste))
    hidden = [
        Judgement(entry.items, name, entry.action == "tie")
        for name, own in answers.items()
        for entry in own
        if entry.kind in (probes.RANDOM, probes.REPEAT)
    ]
    reliability = ranking.fitted.quality.reliability
    finding = _finding(conduct, reliability, bool(ranking.warnings), active, [n for n in state.raters if n not in done])
    return SetResults(
        set_name,
        finding,
        best_first(list(rows.values())),
        reliability,
        ranking.warnings,
        raters,
        probes.agreements(hidden),
        conduct,
    )


def _finding(conduct: Conduct, reliability: float, has_gaps: bool, active: list[str], unfinished: list[str]) -> str:
    advice = "Removing a rater leaves their answers out."
    faults = []
    if conduct.guessing:
        faults.append(f"the answers of {_listed(conduct.guessing)} are no more consistent than guesses")
        advice = f"Ask whether the images can be told apart. {advice}"
    if conduct.opposed:
        how = "rank in opposite ways" if conduct.opposed[1:] else "ranks the opposite way to the others"
        faults.append(f"{_listed(conduct.opposed)} {how}")
    if faults:
        return f"Do not use this ranking yet: {', and '.join(faults)}. Talk about the criteria. {advice}"
    go_on = f"{_listed(unfinished)} should go on."
    if reliability < _USABLE and unfinished and (done := [name for name in active if name not in unfinished]):
        known = f"the view of {_listed(done)} is known, but not how far the others share it"
        return f"The ranking is not usable yet: {known}. {go_on} {advice}"
    if has_gaps or (unfinished and reliability < _USABLE):
        return f"The ranking is not usable yet. {go_on if unfinished else 'More answers are needed.'}"
    agreement = fmean(conduct.correlations.values()) if conduct.correlations else None
    if agreement is not None and agreement < _FAIR_AGREEMENT:
        return f"The raters hardly agree (Spearman {agreement:.2f}), so talk about the criteria before going on."
    if len(active) < 2:
        basis = "It is one rater's view, and nothing shows whether others would agree."
    elif agreement is None:
        basis = "There are too few answers or images to say whether the raters agree."
    else:
        basis = f"The raters agree (Spearman {agreement:.2f})."
    verdict = (
        "The ranking is usable." if reliability >= _USABLE else "The ranking is rough: trust only large differences."
    )
    return (
        f"{verdict} {basis} {go_on if unfinished else 'No more answers are needed. For a surer ranking, add a rater.'}"
    )


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
