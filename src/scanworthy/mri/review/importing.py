"""`mri review --import`: decisions from a `decisions.tsv`, or from the file that release 0.2.0's page exported."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from scanworthy.errors import UsageError
from scanworthy.mri.cohort import sites
from scanworthy.mri.cohort.decisions import CHOICES, WITHDRAWN, Decision, Log, timestamp
from scanworthy.mri.cohort.layout import DECISIONS, LISTS, Layout
from scanworthy.mri.cohort.table import CohortTable, publish
from scanworthy.progress import say
from scanworthy.tables.reading import Row, one_spelling, read_table
from scanworthy.tables.writing import unescaped
from scanworthy.web.tokens import spelt_as_known

DEFAULT_REVIEWER = "reviewer"
_MOST_NAMED = 10


def import_decisions(folder: Path, file: Path, reviewers: Sequence[str]) -> bool:
    """Returns whether every row found its scan. `reviewers` may name the one who made rows that name nobody."""
    if len(reviewers) > 1:
        raise UsageError("With --import, give at most one --reviewer.")
    table = CohortTable.load(layout := Layout(folder.absolute()))
    rows = one_spelling(read_table(file, ("scan_id", "decision"), ("path", "decision")), "reviewer")
    rows = [row for row in rows if row.given("decision")]
    scans = _ScanFinder(table.rows)
    found = scans.find_each(rows)
    made = [(row, _decision(row, id, next(iter(reviewers), DEFAULT_REVIEWER))) for row, id in found if id]
    # Somebody has edited the cohort's own file, or put another in its place. Once taken in, it is written anew.
    is_own = len(made) == len(rows) and file.resolve() == (layout.root / DECISIONS).resolve()
    layout.claim(table.report, LISTS if is_own else (DECISIONS, *LISTS))
    with closing(Log(layout.root)) as log:
        counts = _store(log, made)
    if is_own:
        (layout.root / DECISIONS).unlink()
    publish(layout)

    say(
        ", ".join(f"{count} {what}" for what, count in counts.items()) + "."
        if counts
        else "There are no decisions to take."
    )
    if waiting := {one.scan_id for _, one in made}.difference(scans.ids):
        say(f"{len(waiting)} of the scans are not in this cohort. Their decisions are kept for when they are.")
    lost = [row for row, id in found if not id]
    for row in lost[:_MOST_NAMED]:
        say(str(row.error(f"no single scan of this cohort is {row.given('path')!r}, so it was not taken.")))
    if len(lost) > _MOST_NAMED:
        say(f"The same holds for {len(lost) - _MOST_NAMED} more rows.")
    return not lost


def _decision(row: Row, scan_id: str, reviewer: str) -> Decision:
    if (choice := row.given("decision").lower()) not in (*CHOICES, WITHDRAWN):
        raise row.error(f"the decision is one of {', '.join(CHOICES)} or {WITHDRAWN}, not {choice!r}.")
    try:
        time = row.given("time") and timestamp(datetime.fromisoformat(row.given("time")))
    except ValueError, OverflowError:
        raise row.error(
            f"{row.given('time')!r} is no time such as 2026-03-01T14:30:00Z; mend it, or empty it."
        ) from None
    path, name, comment = (unescaped(row.cells.get(column, "")) for column in ("path", "reviewer", "comment"))
    return Decision(scan_id, path, name or reviewer, choice, unescaped(row.given("artefacts")), comment, time)


def _store(log: Log, made: Sequence[tuple[Row, Decision]]) -> Counter[str]:
    """All or none. A reviewer's later decision is never replaced by an earlier one."""
    counts: Counter[str] = Counter()
    with log.transaction():
        log.refresh()
        known, names, latest = log.reviewers, dict[str, str](), {}
        for row, one in sorted(made, key=lambda pair: pair[1].time or "~"):
            try:
                name = names[one.reviewer] = names.get(one.reviewer) or spelt_as_known(one.reviewer, known, "reviewer")
            except UsageError as error:
                raise row.error(str(error)) from None
            latest[one.scan_id, name] = replace(one, reviewer=name)
        logged = {(entry.scan_id, entry.reviewer, entry.time, *_said(entry)) for entry in log.entries}
        for key, one in latest.items():
            now = log.of(*key)
            if _said(now) == _said(one) if now else one.decision == WITHDRAWN:
                counts["here already"] += 1
            elif (*key, one.time, *_said(one)) in logged or (now and one.time and one.time < now.time):
                counts["passed over, as its reviewer has changed or undone it since"] += 1
            elif now:
                say(f"{now.path}: {one.reviewer}'s {now.decision} is now {one.decision}.")
                # An edited row keeps its time, though it was decided later.
                log.append(replace(one, time="" if one.time == now.time else one.time))
                counts["taken in place of an earlier one"] += 1
            else:
                log.append(one)
                counts["taken"] += 1
    return counts


def _said(one: Decision) -> tuple[str, ...]:
    return one.decision, one.artefacts, one.comment


class _ScanFinder:
    """By `scan_id`; or by `path` and `series`, even if the folder that holds all the scans has another name now."""

    def __init__(self, rows: Sequence[sites.Row]) -> None:
        known = [row for row in rows if row["scan_id"]]
        self.ids = {row["scan_id"] for row in known}
        folders = zip(*(_parts(row["path"])[:-1] for row in rows), strict=False)
        shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, folders)))
        self._paths, self._by_ending = {_parts(row["path"]) for row in known}, defaultdict(set)
        self._by_part: dict[tuple[tuple[str, ...], str | None], set[str]] = defaultdict(set)
        for row in known:
            for series in (row["series"], None):
                for ending in ((parts := _parts(row["path"])), parts[shared:]):
                    self._by_ending[ending, series].add(row["scan_id"])
                for start in range(len(parts)):
                    self._by_part[parts[start:], series].add(row["scan_id"])

    def find_each(self, rows: Sequence[Row]) -> list[tuple[Row, str]]:
        """With "" where there is no such scan, or where two paths end alike and so only seem to be one scan."""
        found, paths = [(row, self._find(row)) for row in rows], defaultdict(set)
        guessed = [(row, id) for row, id in found if not row.given("scan_id")]
        for row, id in guessed:
            paths[id].add(_parts(row.given("path")))
        doubtful = {
            row.number for row, id in guessed if len(paths[id]) > 1 and _parts(row.given("path")) not in self._paths
        }
        return [(row, "" if row.number in doubtful else id) for row, id in found]

    def _find(self, row: Row) -> str:
        if id := row.given("scan_id").lower():
            if not re.fullmatch("[0-9a-f]{16}", id):
                raise row.error(f"{id!r} is no scan_id; a spreadsheet may have taken it for a number.")
            return id
        parts, series = _parts(unescaped(row.given("path"))), unescaped(row.given("series")) or None
        longer = (self._by_ending.get((parts[n:], series)) for n in range(len(parts)))
        ids = next((found for found in longer if found), set()) or self._by_part.get((parts, series), set())
        return next(iter(ids)) if len(ids) == 1 else ""


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))
