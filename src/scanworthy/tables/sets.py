"""The `set` and `frame` columns, which tables of images and of pairs share."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.tables.patients import read_with_patients
from scanworthy.tables.reading import Row, one_spelling


def read_rows(table: Path, *headers: Sequence[str]) -> list[Row]:
    if not (rows := read_with_patients(table, *headers)):
        raise InputError(table, "There are no rows below the header.")
    return one_spelling(rows, "rater")


def by_set(rows: Sequence[Row], only_set: str | None = None) -> dict[str, list[Row]]:
    sets = defaultdict(list)
    for row in rows:
        sets[row.cells.get("set", "")].append(row)
    return {name: sets[name] for name in pick_sets(list(sets), only_set, rows[0].table)}


def pick_sets(names: Sequence[str], only_set: str | None, source: Path) -> Sequence[str]:
    if only_set is not None and only_set not in names:
        raise InputError(source, f"There is no set {only_set!r}; the sets are {', '.join(map(repr, names))}.")
    return names if only_set is None else [only_set]


def frame_number(row: Row) -> int | None:
    if (frame := row.cells.get("frame", "")) and not frame.isdecimal():
        raise row.error(f"the frame {frame!r} is not a whole number from 0.")
    return int(frame) if frame else None
