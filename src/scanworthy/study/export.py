"""`rank status` and `rank export`."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from scanworthy.errors import UsageError
from scanworthy.progress import say
from scanworthy.scaling.ranking import SCORE_COLUMNS, UNLISTED_SCORES, say_warnings
from scanworthy.study import results
from scanworthy.study.state import StudyState
from scanworthy.study.store import Item, Study
from scanworthy.tables.sets import pick_sets
from scanworthy.tables.writing import claim_table, write_table

_JUDGEMENT_COLUMNS = ("better", "worse", "tie", "rater", "set", "ordering", "hidden", "seconds")


def summaries(state: StudyState, only_set: str | None) -> list[results.SetResults]:
    return [results.summarise(state, name) for name in pick_sets(list(state.sets), only_set, state.study.folder)]


def say_finding(summary: results.SetResults) -> None:
    say(f"Set {summary.name}: {summary.finding}" if summary.name else summary.finding)
    say_warnings(summary.name, summary.warnings)


def item_name(item: Item) -> str:
    return item.path if item.frame is None else f"{item.path}#{item.frame}"


def status_lines(folder: Path) -> Iterator[str]:
    with closing(Study(folder)) as study:
        state = StudyState(study)
        guided = ", guided by image features" if state.settings["encoder"] else ""
        for summary in summaries(state, None):
            title = f"Set {summary.name}: " if summary.name else ""
            yield f"{title}{summary.finding}"
            yield f"  {len(summary.rows)} images" + f", reliability {summary.reliability:.2f}" * (
                not summary.conduct.flagged
            )
            for rater in summary.raters:
                figures = "".join(f", {k} {v:.2f}" for k, v in (("noise", rater.noise), ("taste", rater.taste)) if v)
                yield f"  {rater.name}: {rater.answered} answer{'s' * (rater.answered != 1)}, {rater.progress}{figures}"
            for (one, other), value in summary.conduct.correlations.items():
                yield f"  The rankings of {one} and {other} have a Spearman of {value:.2f}"
            for (one, other), agreed in summary.agreement.items():
                who = f"{one} repeats an answer" if one == other else f"{one} and {other} agree"
                yield f"  {who} in {agreed.share:.0%} of {agreed.pairs} pair(s) ({agreed.low:.0%} to {agreed.high:.0%})"
            yield from (f"  {warning}" for warning in summary.warnings)
        yield f"In all {len(state.items)}, with {len(state.exclusions)} excluded; {state.settings['strategy']}{guided}"


def export_study(folder: Path, out: Path, judgements: Path | None, only_set: str | None) -> None:
    outputs = claim_table(out, "rank export", UNLISTED_SCORES)
    if judgements:
        pairs = claim_table(judgements, "rank export --judgements", b"^" + ".".join(_JUDGEMENT_COLUMNS).encode())
        if judgements.resolve() == out.resolve():
            raise UsageError("--out and --judgements name the same file.")
    with closing(Study(folder)) as study:
        state, rows = StudyState(study), []
        for summary in summaries(state, only_set):
            say_finding(summary)
            rows += summary.rows
    excluded = [(state.items[id], entry.reason) for id, entry in state.exclusions.items()]
    rows += [
        {"id": item.id, "set": item.set, "excluded": why} for item, why in excluded if only_set in (None, item.set)
    ]
    sorts = list(
        dict.fromkeys(name for row in rows for name in row if name.startswith(("mergesort_rank", "refit_rank")))
    )
    columns = [*SCORE_COLUMNS, "patient", "excluded", *sorts]
    for row in rows:
        row |= {"item": item_name(state.items[row["id"]]), "patient": state.items[row["id"]].patient}
    with outputs.writing(out.name) as path:
        write_table(path, columns, (dict.fromkeys(columns, "") | row for row in rows))
    if judgements:
        with pairs.writing(judgements.name) as path:
            write_table(path, _JUDGEMENT_COLUMNS, _judgement_rows(state, only_set))


def _judgement_rows(state: StudyState, only_set: str | None) -> Iterator[dict[str, Any]]:
    for entry in state.standing():
        items = [state.items[id] for id in entry.items if id not in state.exclusions]
        for better, worse in itertools.pairwise(items):
            if only_set in (None, better.set):
                ordering = entry.id if len(items) > 2 else ""
                cells = item_name(better), item_name(worse), entry.action == "tie", entry.rater, better.set, ordering
                yield dict(zip(_JUDGEMENT_COLUMNS, (*cells, entry.kind, round(entry.seconds, 2)), strict=True))
