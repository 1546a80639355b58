"""A user's table of sites, scanners and ages, joined to scans by `path` or `participant_id`."""

import re
from collections.abc import Collection
from pathlib import Path

from scanworthy.tables.reading import Row, read_table

_KEYS = ("path", "participant_id", "session_id")


class Metadata:
    """`columns` maps each name in the results to the table's own, which it takes unless that is `taken`."""

    def __init__(self, table: Path, taken: Collection[str]) -> None:
        rows = read_table(table, ("path",), ("participant_id",))
        names = [name for name in (rows[0].cells if rows else ()) if name and name not in _KEYS]
        self.columns = {f"metadata_{name}" if name in taken else name: name for name in names}
        self._rows: dict[object, Row] = {}
        for row in rows:
            earlier = self._rows.setdefault(self._key(row), row)
            if any(earlier.cells[name] != row.cells[name] for name in names):
                raise row.error(f"it repeats row {earlier.number} with other values; delete one.")

    @staticmethod
    def _key(row: Row) -> object:
        if row.given("path"):
            return row.path("path").resolve()
        participant, session = (row.cells.get(name, "") for name in _KEYS[1:])
        if not participant:
            raise row.error("it names no `path` or `participant_id`; fill one in or delete the row.")
        return participant.removeprefix("sub-"), session.removeprefix("ses-")

    def of(self, scan: Path, stem: str) -> dict[str, str] | None:
        """A participant is the `sub-` label in a scan's path, or else its name, or a folder's that holds it."""
        labels = [entity(scan, "sub"), stem, stem.partition("_")[0], *(folder.name for folder in scan.parents)]
        keys = [
            scan.resolve(),
            *((label, session) for label in labels if label for session in (entity(scan, "ses"), "")),
        ]
        row = next((self._rows[key] for key in keys if key in self._rows), None)
        return {column: row.cells[name] for column, name in self.columns.items()} if row else None


def entity(path: Path, name: str) -> str:
    """The label of a BIDS entity, such as `ses`, in a path; or ""."""
    return (re.findall(rf"(?:^|[/_]){name}-([A-Za-z0-9+]+)", path.as_posix()) or [""])[-1]
