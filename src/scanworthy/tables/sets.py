"""The `set` and `frame` columns, which tables of images and of pairs share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.tables.patients import read_with_patients
from scanworthy.tables.reading import Row, one_spelling
from scanworthy.tables.writing import unescaped


def read_rows(table: Path, *headers: Sequence[str]) -> list[Row]:
    if not (rows := read_with_patients(table, *headers)):
        raise InputError(table, "There are no rows below the header.")
    return one_spelling(rows, "rater")


def read_image_rows(table: Path, *other_headers: Sequence[str]) -> list[Row]:
    """A table with `image`, or one of our own with `item` or `path`, less its rows that have no result."""
    rows = read_rows(table, *other_headers, ("image",), ("item", "rank"), ("path", "frame", "score"))
    if any(set(names) <= set(rows[0].cells) for names in (*other_headers, ("image",))):
        return rows
    column = "item" if "item" in rows[0].cells else "path"
    kept = [row for row in rows if row.given("score") and row.cells.get("unfamiliar") != "true"]
    if not kept:
        raise InputError(table, "No row has a score.")
    return [replace(row, cells={**row.cells, "image": _located(row, column)}) for row in kept]


def _located(row: Row, column: str) -> str:
    """`rank score` writes paths as they were given, so from the folder that it ran in."""
    path = Path(unescaped(row.cells[column]))
    return str(path.absolute()) if not row.path(column).exists() and path.exists() else row.cells[column]


def image_of(row: Row, column: str = "image") -> tuple[Path, int | None]:
    """The file that a cell names, and the frame: from its own column, or after a `#` as a study exports it."""
    row = replace(row, cells={**row.cells, column: unescaped(row.cells[column])})
    name, _, frame = row.cells[column].rpartition("#")
    if frame.isdecimal() and name and not row.path(column).exists():
        return replace(row, cells={**row.cells, column: name}).file(column).resolve(), int(frame)
    return row.file(column).resolve(), _frame_number(row) if column == "image" else None


def by_set(rows: Sequence[Row], only_set: str | None = None) -> dict[str, list[Row]]:
    sets = defaultdict(list)
    for row in rows:
        sets[row.cells.get("set", "")].append(row)
    return {name: sets[name] for name in pick_sets(list(sets), only_set, rows[0].table)}


def pick_sets(names: Sequence[str], only_set: str | None, source: Path) -> Sequence[str]:
    if only_set is not None and only_set not in names:
        raise InputError(source, f"There is no set {only_set!r}; the sets are {', '.join(map(repr, names))}.")
    return names if only_set is None else [only_set]


def _frame_number(row: Row) -> int | None:
    if (frame := row.cells.get("frame", "")) and not frame.isdecimal():
        raise row.error(f"the frame {frame!r} is not a whole number from 0.")
    return int(frame) if frame else None
