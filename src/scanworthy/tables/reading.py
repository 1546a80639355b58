"""Reading tables. Cells are text until a caller asks for more."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.progress import say
from scanworthy.tables.columns import column_name
from scanworthy.tables.formats import readings

MISSING = "n/a"
_MISSING_MARKS = (MISSING, "na", "nan", "#n/a", "null")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Row:
    """`cells` are keyed by `column_name`, and `number` is the row as a spreadsheet counts it."""

    table: Path
    number: int
    cells: Mapping[str, str]

    def error(self, finding: str) -> InputError:
        return InputError(self.table, f"Row {self.number}: {finding}")

    def given(self, column: str) -> str:
        """A cell of an optional column, or "" however it is marked as missing."""
        text = self.cells.get(column, "")
        return "" if text.lower() in _MISSING_MARKS else text

    def path(self, column: str) -> Path:
        return self.table.parent / self.cells[column].replace("\\", "/")

    def file(self, column: str) -> Path:
        """The existing file or folder that a cell names, relative to the table."""
        if not self.cells[column]:
            raise self.error(f"`{column}` is empty; fill it in or delete the row.")
        if not (path := self.path(column)).exists():
            raise self.error(f"the {column} {path} does not exist (paths are relative to the table).")
        return path


def read_table(path: Path, *headers: Sequence[str]) -> list[Row]:
    """The rows that are not empty, below the first that names all the columns of one of `headers`."""
    # The right delimiter is the one that reveals the header, whatever stands above it.
    for reading in readings(path):
        lines = [[cell.strip() for cell in line] for line in reading]
        for index, line in enumerate(lines):
            names = list(map(column_name, line))
            if not any(set(required) <= set(names) for required in headers):
                continue
            if repeated := [name for name in names if name and names.count(name) > 1]:
                raise InputError(path, f"Two columns are called `{repeated[0]}`; rename or delete one.")
            rows = []
            for number, cells in enumerate(lines[index + 1 :], index + 2):
                row = Row(path, number, dict(zip(names, cells + [""] * len(names), strict=False)))
                if any(cells[len(names) :]):
                    raise row.error("it has more cells than the header; put quotes round a cell with a comma.")
                if any(cells) and cells != line:
                    rows.append(row)
            return rows
    wanted = ", or ".join(" and ".join(f"`{name}`" for name in required) for required in headers[:2])
    raise InputError(path, f"No row names the columns {wanted}; add a header that does.")


def read_numbers(rows: Sequence[Row], column: str) -> list[float]:
    """A column of numbers, with decimal points or decimal commas."""
    cells = [row.cells[column].replace("\N{MINUS SIGN}", "-") for row in rows]
    with_commas = [(row, cell) for row, cell in zip(rows, cells, strict=True) if "," in cell]
    if 0 < len(with_commas) < len(cells) and all(_THOUSANDS.fullmatch(cell) for _, cell in with_commas):
        row, cell = with_commas[0]
        raise row.error(f"the comma in {cell} may mark decimals or thousands; write it without one.")
    for row, cell in zip(rows, cells, strict=True):
        if with_commas and "." in cell:
            raise row.error(f"{cell} has a point, in a column with decimal commas; use one or the other.")
        if not NUMBER.fullmatch(cell):
            finding = f"{cell!r} is not a number" if cell else "is empty"
            raise row.error(f"the {column} {finding}; give one, or delete the row.")
    return [float(cell.replace(",", ".")) for cell in cells]


def one_spelling(rows: Sequence[Row], column: str) -> list[Row]:
    """Names that differ only in case or spaces, such as `Anna` and `anna`, all take the first one's spelling."""
    first: dict[str, str] = {}
    spelt = {
        name: first.setdefault(name_key(name), name)
        for name in dict.fromkeys(row.cells.get(column, "") for row in rows)
    }
    if not (others := [name for name in spelt if spelt[name] != name]):
        return list(rows)
    say(f"{rows[0].table}: the {column} {others[0]!r} is taken to be {spelt[others[0]]!r}.")
    return [replace(row, cells={**row.cells, column: spelt[row.cells[column]]}) for row in rows]


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
