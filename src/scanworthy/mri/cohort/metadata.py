"""A user's table of sites, scanners and ages, joined to scans by `path` or by participant."""

import re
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
        written = set(filter(None, (row.given(self._participant) for row in rows)))
        self._labels = {label.removeprefix("sub-") for label in written}
        # A spreadsheet keeps the number 1, even where it shows 001.
        self._lost_zeros = all(re.fullmatch(r"[1-9]\d*", label) for label in written)

    def _key(self, row: Row) -> object:
        if row.given("path"):
            return real_path(row.path("path"))
        if not (participant := row.given(self._participant)):
            raise row.error(f"it names no `path` or `{self._participant}`; fill one in or delete the row.")
        return participant.removeprefix("sub-"), row.given("session_id").removeprefix("ses-")

    def of(self, scan: Path, stem: str) -> dict[str, str] | None:
        if not (row := self._rows.get(real_path(scan))):
            participant, session = self._participant_of(scan, stem), entity(scan, "ses")
            sessions = (session, session.lstrip("0"), "")
            row = next(filter(None, (self._rows.get((participant, label)) for label in sessions)), None)
        return {column: row.cells[name] for column, name in self.columns.items()} if row else None

    def _participant_of(self, scan: Path, stem: str) -> str:
        """The `sub-` label in its path; or else the one participant that its name and its folders' names give."""
        folders = [folder.name for folder in scan.parents]
        labels = [label] if (label := entity(scan, "sub")) else [stem, stem.partition("_")[0], *folders]
        labels = list(dict.fromkeys(label.lstrip("0") if self._lost_zeros else label for label in labels))
        if not (found := [label for label in labels if label in self._labels]):
            return ""
        if found[0].isdecimal() and len(found[0]) <= _LONGEST_VISIT_NUMBER:
            # It may be a visit of a participant whom the table lacks.
            above = labels[labels.index(found[0]) + 1 :][:1]
            found += [label for label in above if label.isdecimal() and len(label) < 4 and label not in found]
        if len(found) > 1:
            raise InputError(
                self._table,
                f"It is ambiguous whether {scan} is of participant {found[0]} or {found[1]}; "
                "give the table a `path` column, or name the participants' folders sub-<label>.",
            )
        return found[0]


def entity(path: Path, name: str) -> str:
    """The label of a BIDS entity, such as `ses`, in a path; or ""."""
    return (re.findall(rf"(?:^|[/_]){name}-([A-Za-z0-9+]+)", path.as_posix()) or [""])[-1]
