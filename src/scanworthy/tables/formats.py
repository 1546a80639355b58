"""Delimited text and workbooks, as lines of cells."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scanworthy.errors import InputError, reading

MAX_TABLE_BYTES = 64 * 2**20
MAX_ROWS = 1_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOKS)
Lines = list[list[str]]


def readings(path: Path) -> Iterator[Lines]:
    """Each visible sheet of a workbook, or a text as each delimiter would split it."""
    with reading(path):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(path, f"The table is above the limit of {MAX_TABLE_BYTES >> 20} MB; split it.")
        if path.suffix.lower() in _WORKBOOKS:
            yield from _sheets(path)
            return
        try:
            lines = io.StringIO(path.read_text(encoding="utf-8-sig") + "\n").readlines()
        except UnicodeDecodeError:
            raise InputError(path, "The table is not UTF-8 text; save it as CSV UTF-8 or as XLSX.") from None
        if len(lines) > MAX_ROWS + 1:
            raise InputError(path, f"The table is above the limit of {MAX_ROWS:,} rows; split it.")
        for delimiter in ",;\t|":
            yield list(_split(lines, delimiter))


def _split(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    """A quote that is never closed, as in a typed note, is only a character: it must not swallow the later rows."""
    done = 0
    while done < len(lines):
        start, rest = done, (lines[number] for number in range(done, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            for cells in reader:
                if start + reader.line_num > done + 1 and _holds_rows(cells, delimiter):
                    break
                yield cells
                done = start + reader.line_num
        if done < len(lines):
            cells = next(csv.reader([lines[done]], delimiter=delimiter, skipinitialspace=True))
            yield lines[done].split(delimiter) if cells[-1].endswith("\n") else cells
            done += 1


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell's further lines each reach its own column, as when a later inch mark closed its quote."""
    return any(
        all(line.count(delimiter) >= column for line in cell.split("\n")[1:])
        for column, cell in enumerate(cells)
        if column and "\n" in cell
    )


def _sheets(path: Path) -> Iterator[Lines]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = path.suffix.lower() != ".ods"  # The library cannot see those.
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        for listed in book.sheets_metadata:
            if (listed.visible, listed.typ) != (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet):
                continue
            sheet = book.get_sheet_by_name(listed.name, load_merged_cells=has_merges)
            lines = [
                [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in line]
                for line in sheet.to_python(skip_empty_area=False)
            ]
            for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                for line in lines[top + 1 : bottom + 1]:
                    if any(line) and column < len(line):
                        line[column] = lines[top][column]
            yield lines
