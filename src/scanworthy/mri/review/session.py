"""A cohort while people review it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.cohort import sites
from scanworthy.mri.cohort.decisions import Decision, Log
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.sites import Row
from scanworthy.mri.cohort.table import CohortTable
from scanworthy.mri.protocol import PROTOCOL
from scanworthy.mri.verdict import SEVERE, VISIBLE, worst_scans_first

_SHOWN = ("path", "series", "verdict", "reason", "contrast", "processing", "protocol_deviation", "outlier")


class ConflictError(Exception):
    """The page that sent this shows another decision than the stored one."""


class Session:
    """`scans` are by `scan_id`, worst first. Copies of one scan are one."""

    def __init__(self, layout: Layout, table: CohortTable) -> None:
        self.layout, self.table, self.changed = layout, table, threading.Event()
        self.scans: dict[str, Row] = {}
        for row in (table.rows[index] for index in worst_scans_first(table.rows)):
            if row["scan_id"]:
                self.scans.setdefault(row["scan_id"], row)
        self.flagged = {id for id, row in self.scans.items() if sites.is_flagged(row)}
        self._ranges, self._log, self._lock = sites.usual_ranges(table.rows), Log(layout.root), threading.Lock()

    def close(self) -> None:
        self._log.close()

    @contextmanager
    def log(self) -> Iterator[Log]:
        with self._lock:
            self._log.refresh()
            yield self._log

    def queue(self, reviewer: str) -> dict[str, Any]:
        listed = {"scans": list(self.scans), "flagged": list(self.flagged), "artefacts": ARTEFACTS}
        with self.log() as log:
            return listed | {"reviewer": reviewer} | self._news(log, reviewer, 0)

    def facts(self, scan_id: str) -> dict[str, Any]:
        """Each measure comes with its `limits` for review and failure, and the `usual` range among its peers."""
        row = self.scans[scan_id]
        limits = dict.fromkeys(ARTEFACTS, (VISIBLE, SEVERE)) | {"quality": row.get("quality_limits", ())[::-1]}
        usual = self._ranges.get(sites.peers_key(row), {})
        measures = [
            {"name": name, "value": row[name], "limits": limits.get(name, ()), "usual": usual.get(name)}
            for name in sites.MEASURES
            if row.get(name) is not None
        ]
        protocol = {name: row[name] for name in PROTOCOL if row.get(name)}
        return {name: row[name] for name in _SHOWN} | {
            "site": row["about"]["site"],
            "measures": measures,
            "protocol": protocol,
        }

    def decide(self, made: Decision, replaces: int | None, since: int) -> dict[str, Any]:
        """`replaces` is the entry that the page showed for this scan. It is on the disk when this returns."""
        with self.log() as log:
            with log.transaction():
                log.refresh()
                if not log.with_key(made.key or ""):
                    now = log.of(made.scan_id, made.reviewer)
                    if (now and now.id) != replaces:
                        raise ConflictError
                    log.append(replace(made, path=self.scans[made.scan_id]["path"]))
            return self._saved(log, made.reviewer, since)

    def undo(self, reviewer: str, key: str, entry: int, since: int) -> dict[str, Any]:
        with self.log() as log:
            with log.transaction():
                log.refresh()
                if not log.with_key(key):
                    if not (last := log.last_made(reviewer)) or last.id != entry:
                        raise ConflictError
                    log.append(Decision(last.scan_id, last.path, reviewer, "", key=key, undoes=entry))
            return self._saved(log, reviewer, since)

    def _saved(self, log: Log, reviewer: str, since: int) -> dict[str, Any]:
        log.refresh()
        self.changed.set()
        return self._news(log, reviewer, since)

    def _news(self, log: Log, reviewer: str, since: int) -> dict[str, Any]:
        """Of the scans that the entries after the first `since` touch. Of others, only that they have decided."""
        touched, last = {entry.scan_id for entry in log.entries[since:]}, log.last_made(reviewer)
        return {
            "since": len(log.entries),
            "own": {id: _for_page(log.of(id, reviewer)) for id in touched},
            "taken": {id: bool(log.current[id].keys() - {reviewer}) for id in touched},
            "last": _for_page(last),
        }


def _for_page(one: Decision | None) -> dict[str, Any] | None:
    return {name: getattr(one, name) for name in ("id", "scan_id", "decision", "artefacts", "comment")} if one else None
