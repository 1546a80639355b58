"""What reviewers decided: an append-only log beside a cohort's results. Undo is one more entry."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from scanworthy.database import Database
from scanworthy.mri.cohort.layout import LOG

FORMAT_VERSION = 1
CHOICES = ("accept", "reject", "unsure")
WITHDRAWN = "undecided"
COLUMNS = ("scan_id", "path", "reviewer", "decision", "artefacts", "comment", "time")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS log (
    scan_id TEXT NOT NULL, path TEXT NOT NULL, reviewer TEXT NOT NULL, decision TEXT NOT NULL,
    artefacts TEXT NOT NULL, comment TEXT NOT NULL, time TEXT NOT NULL, key TEXT UNIQUE, undoes INTEGER,
    id INTEGER PRIMARY KEY
);
"""


@dataclass(frozen=True)
class Decision:
    """`path` is where the scan lay then. `key` is the browser's, so that a retry is stored once; an import has none.

    An entry that `undoes` another decides nothing.
    """

    scan_id: str
    path: str
    reviewer: str
    decision: str
    artefacts: str = ""
    comment: str = ""
    time: str = ""
    key: str | None = None
    undoes: int | None = None
    id: int | None = None


class Log(Database):
    """`current` holds each scan's decisions by reviewer, as of the last `refresh`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / LOG, "log of decisions", FORMAT_VERSION, _SCHEMA)
        self.entries: list[Decision] = []
        self.current: dict[str, dict[str, Decision]] = {}
        self._standing: dict[tuple[str, str], list[Decision]] = defaultdict(list)
        self.refresh()

    def refresh(self) -> None:
        """Take in what any process has added."""
        query = "SELECT * FROM log WHERE id > ? ORDER BY id"
        for fields in self._db.execute(query, (self.entries[-1].id if self.entries else 0,)).fetchall():
            self.entries.append(entry := Decision(*fields))
            standing, of_scan = (
                self._standing[entry.scan_id, entry.reviewer],
                self.current.setdefault(entry.scan_id, {}),
            )
            if entry.undoes is None:
                standing.append(entry)
            else:
                standing[:] = [earlier for earlier in standing if earlier.id != entry.undoes]
            if standing and standing[-1].decision != WITHDRAWN:
                of_scan[entry.reviewer] = standing[-1]
            else:
                of_scan.pop(entry.reviewer, None)

    def append(self, entry: Decision) -> None:
        """Within a transaction."""
        path = entry.path.encode(errors="backslashreplace").decode()  # A file's name need not be UTF-8.
        entry = replace(entry, path=path, time=entry.time or timestamp(datetime.now(UTC)), id=None)
        self._db.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(entry))

    def with_key(self, key: str) -> Decision | None:
        fields = self._db.execute("SELECT * FROM log WHERE key = ?", (key,)).fetchone()
        return Decision(*fields) if fields else None

    def of(self, scan_id: str, reviewer: str) -> Decision | None:
        return self.current.get(scan_id, {}).get(reviewer)

    def last_made(self, reviewer: str) -> Decision | None:
        """The latest that still stands, of those that this reviewer made in a browser."""
        own = (entry for entry in reversed(self.entries) if entry.reviewer == reviewer and entry.key)
        return next((entry for entry in own if self.of(entry.scan_id, reviewer) is entry), None)

    @property
    def reviewers(self) -> list[str]:
        return list(dict.fromkeys(entry.reviewer for entry in self.entries))


def read_decisions(folder: Path) -> Mapping[str, Mapping[str, Decision]] | None:
    """None if nobody has reviewed here."""
    if not (folder / LOG).exists():
        return None
    with closing(Log(folder)) as log:
        return log.current


def consensus(decisions: Iterable[Decision]) -> str:
    choices = {one.decision for one in decisions}
    return "disputed" if len(choices) > 1 else next(iter(choices), "")


def described(decisions: Iterable[Decision]) -> str:
    return "; ".join(
        f"{one.reviewer}: {one.decision}"
        + f" ({one.artefacts})" * bool(one.artefacts)
        + f", “{one.comment}”" * bool(one.comment)
        for one in decisions
    )


def timestamp(time: datetime) -> str:
    """In one form, so that times sort as text."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
