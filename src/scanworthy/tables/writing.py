"""Writing CSV and TSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from scanworthy.errors import UsageError
from scanworthy.outputs import Outputs
from scanworthy.tables.reading import MISSING, NUMBER

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def claim_table(path: Path, command: str, unlisted: bytes) -> Outputs:
    """Before the work starts: `path` must name a table that `command` may write."""
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise UsageError(f"{path}: the output's name must end in .csv or .tsv.")
    (outputs := Outputs(path.parent, command)).claim(path.name, unlisted)
    return outputs


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """None is written as n/a, and text that a spreadsheet would run gets a leading apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
            return value if value.isascii() and NUMBER.fullmatch(value) else f"'{value}"
        return MISSING if value is None else str(value).lower() if isinstance(value, bool) else value

    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n")
        writer.writerow(map(cell, columns))
        writer.writerows([cell(row.get(column)) for column in columns] for row in rows)


def unescaped(cell: str) -> str:
    """Without the apostrophe that `write_table` gave it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
