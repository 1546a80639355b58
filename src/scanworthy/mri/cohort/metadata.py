"""A user's table of sites, scanners and ages, joined to scans by `path` or by participant."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.files import real_path
from scanworthy.tables.columns import PATIENT_COLUMNS
from scanworthy.tables.reading import Row, read_table

_PARTICIPANT_COLUMNS = ("participant_id", *PATIENT_COLUMNS)
_LONGEST_VISIT_NUMBER = 2


class Metadata:
    """`columns` maps each name in the results to the table's own, which it takes unless that is `taken`."""

    def __init__(self, table: Path, taken: Collection[str]) -> None:
        self._table, rows = table, read_table(table, ("path",), *zip(_PARTICIPANT_COLUMNS))
        names = list(filter(None, rows[0].cells if rows else ()))
        # Beside `path`, a column such as `subject` is one more thing that is known of a scan.
        keys = _PARTICIPANT_COLUMNS[:1] if "path" in names else _PARTICIPANT_COLUMNS
        self._participant = next((name for name in keys if name in names), "participant_id")
        names = [name for name in names if name not in ("path", self._participant, "session_id")]
        self.columns = {f"metadata_{name}" if name in taken else name: name for name in names}
        self._rows: dict[object, Row] = {}
        for row in rows:
            earlier = self._rows.setdefault(self._key(row), row)
            if any(earlier.cells[name] != row.cells[name] for name in names):
                raise row.error(f"it repeats row {earlier.number} with other values; delete one.")
        self._labels = _spellings({row.given(self._participant) for row in rows} - {""})
        self._beside = set(table.absolute().parents) if len(set(self._labels.values())) > 1 else set()

    def _key(self, row: Row) -> object:
        if row.given("path"):
            return real_path(row.path("path"))
        if not (participant := row.given(self._participant)):
            raise row.error(f"it names no `path` or `{self._participant}`; fill one in or delete the row.")
        return participant.removeprefix("sub-"), row.given("session_id").removeprefix("ses-")

    def cells(self, row: Row) -> dict[str, str]:
        return {column: row.cells[name] for column, name in self.columns.items()}

    def visit(self, row: Row) -> tuple[str, str]:
        """Its participant and session, or "" for each that it does not give."""
        return next(filter(None, map(row.given, _PARTICIPANT_COLUMNS)), "").removeprefix("sub-"), row.given(
            "session_id"
        )

    def row_of(self, scan: Path, stem: str) -> Row | None:
        if not (row := self._rows.get(real_path(scan))):
            participant, session = self._participant_of(scan, stem), entity(scan, "ses")
            sessions = (
                [session] if session else [folder.name for folder in scan.parents[:3] if folder.name != participant]
            )
            sessions = [*(form for label in sessions for form in (label, label.lstrip("0")) if form), ""]
            row = next(filter(None, (self._rows.get((participant, label)) for label in sessions)), None)
        return row

    def _participant_of(self, scan: Path, stem: str) -> str:
        """The `sub-` label in its path; or else the one participant that its name and its folders' names give."""
        # A folder that holds the table of many participants is not one of theirs.
        folders = [folder.name for folder in scan.parents if folder not in self._beside]
        starts = [stem[: match.start()] for match in re.finditer("_|$", stem)]
        own_name = next((start for start in reversed(starts) if self._listed(start)), stem)
        labels = [label] if (label := entity(scan, "sub")) else [own_name, *folders]
        if not (found := list(dict.fromkeys(filter(None, map(self._listed, labels))))):
            return ""
        if found[0].isdecimal() and len(found[0]) <= _LONGEST_VISIT_NUMBER:
            # It may be a visit of a participant whom the table lacks.
            above = labels[list(map(self._listed, labels)).index(found[0]) + 1 :][:1]
            found += [label for label in above if label.isdecimal() and len(label) < 4 and not self._listed(label)]
        if len(found) > 1:
            raise InputError(
                self._table,
                f"It is ambiguous whether {scan} is of participant {found[0]} or {found[1]}; "
                "give the table a `path` column, or name the participants' folders sub-<label>.",
            )
        return found[0]

    def _listed(self, label: str) -> str:
        """The table's spelling of a label, or ""."""
        return self._labels.get(label) or self._labels.get(_loosely(label), "")


def _spellings(written: set[str]) -> dict[str, str]:
    """Each participant by label, and by any looser form of it that fits nobody else."""
    labels = {name.removeprefix("sub-") for name in written}
    counts = Counter(map(_loosely, labels))
    # A spreadsheet keeps the number 1, even where it shows 001. Zeros that it did keep are meant.
    loose = [label for label in labels if not label.isdecimal() or (label in written and label[0] != "0")]
    return {_loosely(label): label for label in loose if counts[_loosely(label)] == 1} | {
        label: label for label in labels
    }


def _loosely(label: str) -> str:
    return "~" + (label.lstrip("0") if label.isdecimal() else label.casefold())


def entity(path: Path, name: str) -> str:
    """The label of a BIDS entity, such as `ses`, in a path; or ""."""
    return (re.findall(rf"(?:^|[/_]){name}-([A-Za-z0-9+]+)", path.as_posix()) or [""])[-1]
