"""Label tables and pair tables, as one percentile for each image."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from scanworthy.errors import InputError, UsageError
from scanworthy.scaling.judgements import from_pair_rows
from scanworthy.scaling.ranking import own_scales, rank, say_warnings
from scanworthy.tables.columns import column_name
from scanworthy.tables.patients import patient_or_image, stated_patient
from scanworthy.tables.reading import Row, name_key, read_numbers
from scanworthy.tables.sets import by_set, image_of, read_image_rows

_HIGHER_IS_BETTER = {"rank": False, "score": True, "grade": True}


@dataclass(frozen=True)
class Example:
    """A still, one `frame` of a clip, or a whole clip. `where` is its row in a table, if any.

    `opinions` are each rater's own label, higher is better. `percentile` sums them up. `name` stands in
    for the file's, and `source` for its path, where it is a study's copy.
    """

    path: Path
    frame: int | None
    stated_patient: str
    set: str
    percentile: float
    where: Row | None = None
    opinions: Mapping[str, float] = field(default_factory=dict)
    name: str = ""
    source: str = ""

    @property
    def patient(self) -> str:
        return patient_or_image(self.stated_patient, self.source or self.path)


def read_labels(
    table: Path,
    column: str | None = None,
    higher_is_better: bool | None = None,
    only_set: str | None = None,
    order: Sequence[str] = (),
) -> list[Example]:
    """Percentiles run from 0 to 1 within each set, higher is better, and equal labels share one.

    `order` gives labels that are words, from worst to best.
    """
    rows = read_image_rows(table, ("better", "worse"))
    rows = [row for same_set in by_set(rows, only_set).values() for row in same_set]
    if "image" in rows[0].cells:
        column, higher_is_better = _choose_column(rows[0], column, True if order else higher_is_better)
        items, values, opinions = _labelled(rows, _read_column(rows, column, order), column, higher_is_better)
    else:
        items, values, opinions = _compared(rows)
    sets = np.array([row.cells.get("set", "") for row in items.values()])
    return [
        Example(
            *key,
            stated_patient(row),
            row.cells.get("set", ""),
            float(percentile),
            row,
            opinions[key],
        )
        for (key, row), percentile in zip(items.items(), percentiles_within(values, sets), strict=True)
    ]


_Items = dict[tuple[Path, int | None], Row]
_Labels = tuple[_Items, np.ndarray, Mapping[tuple[Path, int | None], dict[str, float]]]


def percentiles_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    percentiles = np.empty(len(values))
    for group in np.unique(groups):
        inside = groups == group
        percentiles[inside] = (rankdata(values[inside]) - 0.5) / inside.sum()
    return percentiles


def _choose_column(row: Row, column: str | None, higher_is_better: bool | None) -> tuple[str, bool]:
    present = [name for name in _HIGHER_IS_BETTER if name in row.cells]
    if {"item", "path"} & set(row.cells) and {"comparisons", "spread"} & set(row.cells):
        present = ["score"]  # One of our own tables, whose ranks come from its scores.
    if column is None and len(present) != 1:
        finding = f"both `{'` and `'.join(present)}`" if present else "no `rank`, `score` or `grade`"
        raise InputError(row.table, f"The table has {finding}; choose a column with --column.")
    column = column_name(column or present[0])
    if column not in row.cells:
        raise InputError(row.table, f"There is no column `{column}`; there are {', '.join(row.cells)}.")
    higher_is_better = _HIGHER_IS_BETTER.get(column) if higher_is_better is None else higher_is_better
    if higher_is_better is None:
        raise UsageError(f"Say which way `{column}` runs, with --higher-is-better or --lower-is-better.")
    return column, higher_is_better


def _read_column(rows: Sequence[Row], column: str, order: Sequence[str]) -> Sequence[float]:
    if not order:
        words = list(dict.fromkeys(filter(None, (row.given(column) for row in rows))))
        if words and all(word[0].isalpha() for word in words):
            raise InputError(
                rows[0].table,
                f"`{column}` holds words ({', '.join(words[:8])}); list them from worst to best, "
                "as in --order Poor,Medium,Good.",
            )
        return read_numbers(rows, column)
    places = {name_key(word): place for place, word in enumerate(order)}
    if len(places) < len(order) or "" in places:
        raise UsageError("--order lists each label once, from worst to best, as in Poor,Medium,Good.")
    for row in rows:
        if name_key(row.cells[column]) not in places:
            raise row.error(f"the {column} {row.cells[column]!r} is not in --order; add it there, or delete the row.")
    return [places[name_key(row.cells[column])] for row in rows]


def _register(items: _Items, row: Row, column: str) -> tuple[Path, int | None]:
    key = image_of(row, column)
    first = items.setdefault(key, row)
    for name in ("set", "patient"):
        if first.cells.get(name) != row.cells.get(name):
            raise row.error(f"{row.cells[column]} has another {name} in row {first.number}; choose one.")
    return key


def _labelled(rows: Sequence[Row], numbers: Sequence[float], column: str, higher_is_better: bool) -> _Labels:
    items: _Items = {}
    labels: dict[tuple[tuple[Path, int | None], str], tuple[float, Row]] = {}
    for row, value in zip(rows, numbers, strict=True):
        earlier, first = labels.setdefault((_register(items, row, "image"), row.cells.get("rater", "")), (value, row))
        if earlier != value:
            raise row.error(f"it repeats row {first.number} with another {column}; delete one, or name each `rater`.")
    values = np.array([value for value, _ in labels.values()]) * (1 if higher_is_better else -1)
    if column == "rank":
        # A rank means something only among those that its rater ranked.
        values = percentiles_within(
            values, np.array([repr((r.cells.get("set"), r.cells.get("rater"))) for _, r in labels.values()])
        )
    opinions: dict[tuple[Path, int | None], dict[str, float]] = defaultdict(dict)
    for (key, rater), value in zip(labels, values, strict=True):
        opinions[key][rater] = float(value)
    return items, np.array([np.mean([*opinions[key].values()]) for key in items]).round(12), opinions


def _compared(rows: Sequence[Row]) -> _Labels:
    items: _Items = {}
    values: dict[tuple[Path, int | None], float] = {}
    opinions: dict[tuple[Path, int | None], dict[str, float]] = {}
    for name, same_set in by_set(rows).items():
        keys, judgements = from_pair_rows(same_set, lambda row, column: _register(items, row, column))
        ranking = rank(len(keys), judgements)
        say_warnings(name, ranking.warnings)
        values |= dict(zip(keys, (row["score"] for row in ranking.rows), strict=True))
        opinions |= dict(zip(keys, own_scales(len(keys), judgements), strict=True))
    return items, np.array([values[key] for key in items]), opinions
