"""A cohort's rows: each scan's own figures, joined to its metadata and compared with its site."""

from collections.abc import Sequence
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.images.volumes.sources import Source
from scanworthy.mri.cohort import sites
from scanworthy.mri.cohort.metadata import Metadata, entity
from scanworthy.mri.cohort.outputs import CheckOptions
from scanworthy.mri.cohort.sites import Row
from scanworthy.mri.cohort.table import CohortTable, publish
from scanworthy.mri.protocol import NAMES, read_protocol
from scanworthy.mri.result import COLUMNS
from scanworthy.progress import say

_COHORT_COLUMNS = ("report", "scan_id", "protocol_deviation", "outlier", "best_run", "decision")
_RANKER_COLUMNS = ("ranker_score", "ranker_spread", "ranker_unfamiliar")
_UNLISTED = ("id", "about", "quality_limits")
_SITE_COLUMNS = ("site", "site_id", "site id", "site_name", "centre", "center", "institution", "scanner")


def read_metadata(table: Path | None) -> Metadata | None:
    """Its `scanner`, `coil` and `software` take the place of the header's."""
    taken = {*COLUMNS, *_COHORT_COLUMNS, *_RANKER_COLUMNS, *_UNLISTED}.difference(NAMES)
    return Metadata(table, taken) if table else None


class Listing:
    """Of `sources`, each joined to its row of `metadata`. A scan that could be of two participants is refused."""

    def __init__(self, sources: Sequence[Source], options: CheckOptions, metadata: Metadata | None) -> None:
        self.sources, self.options, self.metadata = sources, options, metadata
        self._joined = {s.first_file: metadata.row_of(s.path.absolute(), s.stem) for s in sources} if metadata else {}
        self._columns = list(metadata.columns if metadata else ())
        self._site = next((name for name in _SITE_COLUMNS if name in self._columns), "")

    def row(self, source: Source, name: str, checked: Row) -> Row:
        """Under `about` is what the table does not list."""
        layout, known = self.options.layout, self._joined.get(source.first_file)
        page = layout.page(source, name)
        link = layout.name_of(page) if self.options.report and page.exists() else None
        row = checked | _current_protocol(source) | {"path": str(source.path), "report": link}
        participant, session = entity(source.path, "sub"), entity(source.path, "ses")
        row["session"] = session
        if self.metadata and known:
            row |= {name: cell for name, cell in self.metadata.cells(known).items() if cell or name not in NAMES}
            listed_participant, listed_session = self.metadata.visit(known)
            participant, session = participant or listed_participant, session or listed_session
        about = {
            "file": str(source.first_file.absolute()),
            "is_folder": source.first_file != source.path,
            "participant": participant,
            # With no session named, the scans of one folder are taken for one.
            "visit": participant and f"{participant} {session or source.path.absolute().parent}",
            "site": self._site and ((known and known.given(self._site)) or None),  # Without the column, all are one.
        }
        return row | {"about": about}

    def write(self, rows: Sequence[Row]) -> None:
        if unmatched := [file for file, known in self._joined.items() if known is None]:
            say(f"{len(unmatched)} of {len(self._joined)} scans have no row in the metadata, such as {unmatched[0]}.")
        ranked = _RANKER_COLUMNS if self.options.ranker else ()
        table = CohortTable(
            rows,
            list(dict.fromkeys([*COLUMNS, *_COHORT_COLUMNS, *ranked, *self._columns])),
            self._columns,
            self._site,
            sites.compare(rows),
            len(self.sources),
            self.options.report,
            str(self.options.layout.root),
        )
        publish(self.options.layout, table)


def _current_protocol(source: Source) -> Row:
    """A sidecar can change while its scan does not. Where the scan's folder is gone, what was read earlier holds."""
    if source.instances or source.problem or not source.path.parent.is_dir():
        return {}
    try:
        return read_protocol(source)
    except InputError as error:
        say(str(error))
        return {}
