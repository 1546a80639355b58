"""Tables in (CSV, TSV, XLSX) and out (CSV, TSV). Cells are text until a caller asks for more."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.files import replacing

MAX_TABLE_BYTES = 64 * 2**20
MISSING = "n/a"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    """`cells` are keyed by lower-case column name, and `number` is the row as a spreadsheet counts it."""

    table: Path
    number: int
    cells: Mapping[str, str]

    def error(self, finding: str) -> InputError:
        return InputError(self.table, f"Row {self.number}: {finding}")

    def file(self, column: str) -> Path:
        """The existing file or folder that a cell names, relative to the table."""
        if not (cell := self.cells[column]):
            raise self.error(f"`{column}` is empty; fill it in or delete the row.")
        path = self.table.parent / cell.replace("\\", "/")
        if not path.exists():
            raise self.error(f"the {column} {path} does not exist (paths are relative to the table).")
        return path


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows that are not empty, below the first one that names all the `required` columns."""
    lines = [[cell.strip() for cell in line] for line in _read_cells(path, required)]
    for index, line in enumerate(lines):
        names = [cell.lower() for cell in line]
        if not set(required) <= set(names):
            continue
        if repeated := [name for name in names if name and names.count(name) > 1]:
            raise InputError(path, f"Two columns are called `{repeated[0]}`; rename or delete one.")
        return [
            Row(path, number, dict(zip(names, cells + [""] * len(names), strict=False)))
            for number, cells in enumerate(lines[index + 1 :], index + 2)
            if any(cells) and cells != line
        ]
    raise InputError(path, f"No row names the columns {' and '.join(required)}; add a header that does.")


def _read_cells(path: Path, required: Sequence[str]) -> list[list[str]]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(path, f"The table is above the limit of {MAX_TABLE_BYTES >> 20} MB; split it.")
        if path.suffix.lower() == ".xlsx":
            return _read_workbook(path)
        text = path.read_text(encoding="utf-8-sig")
        # The right delimiter is the one that reveals the header, whatever stands above it.
        for delimiter in ",;\t|":
            lines = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
            if any(set(required) <= {cell.strip().lower() for cell in line} for line in lines):
                break
        return lines
    except UnicodeDecodeError:
        raise InputError(path, "The table is not UTF-8 text; save it as CSV UTF-8 or as XLSX.") from None
    except (OSError, csv.Error) as error:
        raise InputError(path, f"The table cannot be read: {getattr(error, 'strerror', error)}.") from error


def _read_workbook(path: Path) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        lines = (
            CalamineWorkbook.from_path(path, load_merged_cells=False)
            .get_sheet_by_index(0)
            .to_python(skip_empty_area=False)
        )
    except CalamineError as error:
        raise InputError(path, f"The workbook cannot be read: {error}.") from error
    return [[f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """None is written as n/a, and text that a spreadsheet would run gets a leading apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
            return f"'{value}"
        return MISSING if value is None else value

    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        writer = csv.writer(stream, delimiter="\t" if path.suffix == ".tsv" else ",", lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([cell(row.get(column)) for column in columns] for row in rows)
