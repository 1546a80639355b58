"""Label tables and pair tables, as one percentile for each image."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from scanworthy.errors import InputError, UsageError
from scanworthy.rank.scaling import Judgement, scale
from scanworthy.tables import Row, read_numbers, read_table

_HIGHER_IS_BETTER = {"rank": False, "score": True, "grade": True}
_TIES = {"": False, "0": False, "no": False, "false": False, "1": True, "yes": True, "true": True}


@dataclass(frozen=True)
class Example:
    """A still, one `frame` of a clip, or a whole clip. `where` names its row, for messages."""

    path: Path
    frame: int | None
    patient: str
    set: str
    percentile: float
    where: Row


def read_labels(
    table: Path, column: str | None = None, higher_is_better: bool | None = None, only_set: str | None = None
) -> list[Example]:
    """Percentiles run from 0 to 1 within each set, higher is better, and equal labels share one."""
    rows = read_table(table, ("better", "worse"), ("image",))
    if only_set is not None:
        names = sorted({row.cells.get("set", "") for row in rows})
        if only_set not in names:
            raise InputError(
                table, f"There is no set {only_set!r}; the sets are {', '.join(map(repr, names))}."
            )
        rows = [row for row in rows if row.cells.get("set", "") == only_set]
    if not rows:
        raise InputError(table, "There are no rows below the header.")
    if "image" in rows[0].cells:
        items, values = _labelled(rows, *_choose_column(rows[0], column, higher_is_better))
    else:
        items, values = _compared(rows)
    sets = np.array([row.cells.get("set", "") for row in items.values()])
    return [
        Example(path, frame, _patient(row, path), row.cells.get("set", ""), float(percentile), row)
        for ((path, frame), row), percentile in zip(items.items(), _percentiles(values, sets), strict=True)
    ]


_Items = dict[tuple[Path, int | None], Row]


def _percentiles(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    percentiles = np.empty(len(values))
    for group in np.unique(groups):
        inside = groups == group
        percentiles[inside] = (rankdata(values[inside]) - 0.5) / inside.sum()
    return percentiles


def _patient(row: Row, path: Path) -> str:
    """An image with no patient is a patient of its own."""
    return row.cells.get("patient") or row.cells.get("group") or str(path)


def _choose_column(row: Row, column: str | None, higher_is_better: bool | None) -> tuple[str, bool]:
    present = [name for name in _HIGHER_IS_BETTER if name in row.cells]
    if column is None and len(present) != 1:
        finding = f"both `{'` and `'.join(present)}`" if present else "no `rank`, `score` or `grade`"
        raise InputError(row.table, f"The table has {finding}; choose a column with --column.")
    column = (column or present[0]).lower()
    if column not in row.cells:
        raise InputError(row.table, f"There is no column `{column}`; there are {', '.join(row.cells)}.")
    higher_is_better = _HIGHER_IS_BETTER.get(column) if higher_is_better is None else higher_is_better
    if higher_is_better is None:
        raise UsageError(f"Say which way `{column}` runs, with --higher-is-better or --lower-is-better.")
    return column, higher_is_better


def _register(items: _Items, row: Row, column: str) -> tuple[Path, int | None]:
    frame = row.cells.get("frame", "") if column == "image" else ""
    if frame and not frame.isdecimal():
        raise row.error(f"the frame {frame!r} is not a whole number from 0.")
    key = row.file(column).resolve(), int(frame) if frame else None
    first = items.setdefault(key, row)
    for name in ("set", "patient", "group"):
        if first.cells.get(name) != row.cells.get(name):
            raise row.error(f"{row.cells[column]} has another {name} in row {first.number}; choose one.")
    return key


def _labelled(rows: Sequence[Row], column: str, higher_is_better: bool) -> tuple[_Items, np.ndarray]:
    items: _Items = {}
    labels: dict[tuple[tuple[Path, int | None], str], tuple[float, Row]] = {}
    for row, value in zip(rows, read_numbers(rows, column), strict=True):
        earlier, first = labels.setdefault(
            (_register(items, row, "image"), row.cells.get("rater", "")), (value, row)
        )
        if earlier != value:
            raise row.error(
                f"it repeats row {first.number} with another {column}; delete one, or name each `rater`."
            )
    values = np.array([value for value, _ in labels.values()]) * (1 if higher_is_better else -1)
    if column == "rank":
        # A rank means something only among those that its rater ranked.
        values = _percentiles(
            values, np.array([repr((r.cells.get("set"), r.cells.get("rater"))) for _, r in labels.values()])
        )
    by_item = defaultdict(list)
    for (key, _), value in zip(labels, values, strict=True):
        by_item[key].append(value)
    return items, np.array([np.mean(by_item[key]) for key in items]).round(12)


def _compared(rows: Sequence[Row]) -> tuple[_Items, np.ndarray]:
    items: _Items = {}
    pairs = [(_register(items, row, "better"), _register(items, row, "worse")) for row in rows]
    index = {key: number for number, key in enumerate(items)}
    judgements = []
    for row, (better, worse) in zip(rows, pairs, strict=True):
        if (tie := _TIES.get(row.cells.get("tie", "").lower())) is None:
            raise row.error(f"`tie` must be true or false, not {row.cells['tie']!r}.")
        if better == worse:
            raise row.error("it compares an image with itself.")
        judgements.append(Judgement((index[better], index[worse]), row.cells.get("rater", ""), tie))
    return items, scale(len(items), judgements).round(6)
