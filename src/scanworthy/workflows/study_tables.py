"""Tables out of studies and judgements: `rank status`, `export` and `scale`, and a study as training labels."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from scanworthy.errors import InputError, UsageError
from scanworthy.progress import say
from scanworthy.rank import results
from scanworthy.rank.judgements import from_pair_rows
from scanworthy.rank.labels import Example, by_set, own_scales, percentiles_within, pick_sets, read_rows
from scanworthy.rank.ledger import Ledger
from scanworthy.rank.study import Item, Study
from scanworthy.tables import Row, claim_table, write_table

_JUDGEMENT_COLUMNS = ("better", "worse", "tie", "rater", "set", "ordering", "hidden", "seconds")


def _summaries(ledger: Ledger, only_set: str | None) -> list[results.SetResults]:
    return [results.summarise(ledger, name) for name in pick_sets(list(ledger.sets), only_set, ledger.study.folder)]


def _warn(set_name: str, warnings: list[str]) -> None:
    for warning in warnings:
        say(f"Warning{f', set {set_name}' if set_name else ''}: {warning}")


def _name(item: Item) -> str:
    return item.path if item.frame is None else f"{item.path}#{item.frame}"


def status_lines(folder: Path) -> Iterator[str]:
    with closing(Study(folder)) as study:
        ledger = Ledger(study)
        guided = ", guided by image features" if ledger.settings["encoder"] else ""
        yield f"{len(ledger.items)} images, {len(ledger.exclusions)} excluded; {ledger.settings['strategy']}{guided}"
        for summary in _summaries(ledger, None):
            title = f"Set {summary.name}: " if summary.name else ""
            yield f"\n{title}{len(summary.rows)} images, reliability {summary.reliability:.2f}"
            for rater in summary.raters:
                figures = "".join(f", {k} {v:.2f}" for k, v in (("noise", rater.noise), ("taste", rater.taste)) if v)
                yield f"  {rater.name}: {rater.answered} answers, {rater.state}{figures}"
            for (one, other), agreed in summary.agreement.items():
                who = f"{one} repeats an answer" if one == other else f"{one} and {other} agree"
                yield f"  {who} in {agreed.share:.0%} of {agreed.pairs} pairs ({agreed.low:.0%} to {agreed.high:.0%})"
            yield from (f"  {warning}" for warning in summary.warnings)


def export_study(folder: Path, out: Path, judgements: Path | None, only_set: str | None) -> None:
    claim_table(out, b"component")
    if judgements:
        claim_table(judgements, b"ordering")
        if judgements.resolve() == out.resolve():
            raise UsageError("--out and --judgements name the same file.")
    with closing(Study(folder)) as study:
        ledger, rows = Ledger(study), []
        for summary in _summaries(ledger, only_set):
            _warn(summary.name, summary.warnings)
            rows += summary.rows
    excluded = [(ledger.items[id], entry.reason) for id, entry in ledger.exclusions.items()]
    rows += [
        {"id": item.id, "set": item.set, "excluded": why} for item, why in excluded if only_set in (None, item.set)
    ]
    sorts = list(dict.fromkeys(name for row in rows for name in row if name.startswith("mergesort_rank")))
    columns = [*results.SCORE_COLUMNS, "patient", "excluded", *sorts]
    for row in rows:
        row |= {"item": _name(ledger.items[row["id"]]), "patient": ledger.items[row["id"]].patient}
    write_table(out, columns, (dict.fromkeys(columns, "") | row for row in rows))
    if judgements:
        write_table(judgements, _JUDGEMENT_COLUMNS, _judgement_rows(ledger, only_set))


def _judgement_rows(ledger: Ledger, only_set: str | None) -> Iterator[dict[str, Any]]:
    for entry in ledger.standing():
        items = [ledger.items[id] for id in entry.items if id not in ledger.exclusions]
        for better, worse in itertools.pairwise(items):
            if only_set in (None, better.set):
                ordering = entry.id if len(items) > 2 else ""
                cells = _name(better), _name(worse), entry.action == "tie", entry.rater, better.set, ordering
                yield dict(zip(_JUDGEMENT_COLUMNS, (*cells, entry.kind, round(entry.seconds, 2)), strict=True))


def scale_table(table: Path, out: Path, only_set: str | None, seed: int) -> None:
    def named(row: Row, column: str) -> str:
        if not row.cells[column]:
            raise row.error(f"`{column}` is empty; fill it in or delete the row.")
        return row.cells[column]

    claim_table(out, b"component")
    rows = []
    for name, same_set in by_set(read_rows(table, ("better", "worse")), only_set).items():
        items, judgements = from_pair_rows(same_set, named)
        ranking = results.rank(len(items), judgements, seed=seed)
        _warn(name, ranking.warnings)
        rows += results.best_first(
            [row | {"item": item, "set": name} for item, row in zip(items, ranking.rows, strict=True)]
        )
    write_table(out, results.SCORE_COLUMNS, rows)


def study_examples(folder: Path, only_set: str | None) -> tuple[list[Example], str | None]:
    """The pictures that the raters saw, labelled by the refit, and the crop that they were cut with."""
    with closing(Study(folder)) as study:
        ledger, examples = Ledger(study), []
        for summary in _summaries(ledger, only_set):
            _warn(summary.name, summary.warnings)
            ranked = [row for row in summary.rows if row["rank"]]
            percentiles = percentiles_within(np.array([row["score"] for row in ranked]), np.zeros(len(ranked)))
            view = ledger.view(summary.name)
            opinions = dict(zip(view.ids, own_scales(len(view.ids), view.judgements), strict=True))
            for row, percentile in zip(ranked, percentiles, strict=True):
                item = ledger.items[row["id"]]
                # A volume's picture holds only some of its slices.
                path = Path(item.path) if item.is_volume else study.pictures / item.picture
                patient, name = item.patient or item.path, Path(_name(item)).name
                examples.append(Example(path, None, patient, item.set, percentile, None, opinions[item.id], name))
    if not examples:
        raise InputError(folder, "Nobody has answered yet, so there is no ranking to learn.")
    return examples, ledger.settings["crop"]
