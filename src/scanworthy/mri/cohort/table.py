"""A cohort's table, lists and pages. They are written after a check, and again after reviewers' decisions."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from scanworthy.batch.contents import stamp
from scanworthy.batch.records import Record
from scanworthy.errors import InputError
from scanworthy.mri.cohort.decisions import Decision, consensus, described, read_decisions
from scanworthy.mri.cohort.layout import INDEX, TABLE, Layout
from scanworthy.mri.cohort.lists import write_lists
from scanworthy.mri.cohort.sites import Row, grouped
from scanworthy.mri.verdict import VERDICTS
from scanworthy.tables.writing import write_table

_FORMAT = "cohort table 1"


@dataclass(frozen=True)
class CohortTable:
    """The `rows` that have been checked, of `total` scans, when the results lay in `folder`.

    `site` is the one of the `metadata` columns that names a scan's site, or "". `notices` are from `sites.compare`.
    """

    rows: Sequence[Row]
    columns: Sequence[str]
    metadata: Sequence[str]
    site: str
    notices: Sequence[Row]
    total: int
    report: bool
    folder: str

    @classmethod
    def load(cls, layout: Layout) -> CohortTable:
        record = layout.records.under("table").read("rows")
        if record and record.signature == _FORMAT:
            return cls(**record.rows[0])
        if (layout.root / TABLE).exists():
            finding = "These results are of an earlier release, or lack their hidden folders; run the check again."
            raise InputError(layout.root, finding)
        raise InputError(
            layout.root, f"There is no {TABLE}; give the --out folder of `mri check`, or of a BIDS group level."
        )

    def places_of(self, row: Row, layout: Layout) -> Iterator[Path]:
        """Where a scan's first file may lie now: it may have moved along with the results, or not."""
        yield (file := Path(row["about"]["file"]))
        if file.drive == Path(self.folder).drive:
            yield Path(os.path.normpath(layout.root / os.path.relpath(file, self.folder)))
        given = Path(row["path"]).absolute()
        yield given / file.name if given.is_dir() else given


def publish(layout: Layout, table: CohortTable | None = None) -> None:
    """With the decisions as they are now. Without a `table`, of the one that was last given."""
    memory = layout.records.under("table")
    memory.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(memory.folder / ".lock"):  # A check may end while people review.
        if table:
            memory.write("rows", Record(_FORMAT, [vars(table)]))
        table, decisions = table or CohortTable.load(layout), read_decisions(layout.root)
        for row in table.rows:
            own = (decisions or {}).get(row["scan_id"], {}).values()
            row |= {"decision": consensus(own), "best_run": None, "about": row["about"] | {"decided": described(own)}}
        _mark_best_runs(table.rows)
        if decisions is not None:
            write_lists(layout, table.rows, decisions, lambda row: table.places_of(row, layout))
        with layout.outputs.writing(TABLE) as path:
            write_table(path, table.columns, table.rows)
        if not table.report:
            layout.outputs.remove(INDEX)
            return
        from scanworthy.mri.cohort.page import write_index

        with layout.outputs.writing(INDEX) as path:
            write_index(table, path)
        _show_decisions(layout, table.rows, decisions or {})


def amend_page(layout: Layout, name: str, element: str, text: str) -> None:
    from scanworthy.mri.page import with_text

    if layout.outputs.owns(name):
        page = with_text((layout.root / name).read_text(encoding="utf-8"), element, text)
        with layout.outputs.writing(name) as path:
            path.write_text(page, encoding="utf-8", errors="backslashreplace")


def _mark_best_runs(rows: Sequence[Row]) -> None:
    def merit(row: Row) -> tuple[int, int, float]:
        # Nobody is asked about a scan that passes, so it is as good as accepted.
        kept = {"reject": -1, "accept": 1, "pass": 1}.get(row["decision"] or row["verdict"], 0)
        return kept, VERDICTS.index(row["verdict"]), row["quality"]

    for (visit, _), scans in grouped(rows, lambda row: (row["about"]["visit"], row["contrast"])).items():
        best = max(scans, key=lambda scan: merit(rows[scan]))
        for scan in scans if visit else ():
            rows[scan]["best_run"] = scan == best


def _show_decisions(layout: Layout, rows: Sequence[Row], decisions: Mapping[str, Mapping[str, Decision]]) -> None:
    """On each scan's page. What each one shows is remembered, since reading thousands would take long."""
    memory = layout.records.under("table")
    shown = (memory.read("pages") or Record("", [{}])).rows[0]
    for row in (row for row in rows if row["report"] and row["scan_id"] in decisions):
        name, text = row["report"], row["about"]["decided"]
        if shown.get(name) != [stamp(layout.root / name), text]:
            amend_page(layout, name, "decision", text)
            shown[name] = [stamp(layout.root / name), text]
    if shown:
        memory.write("pages", Record("", [shown]))
