"""A cohort's table and page, from its scans' rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scanworthy.images.volumes.sources import Source
from scanworthy.mri.cohort.layout import INDEX, TABLE
from scanworthy.mri.cohort.metadata import Metadata, entity
from scanworthy.mri.cohort.outputs import CheckOptions
from scanworthy.mri.result import COLUMNS
from scanworthy.progress import say
from scanworthy.tables.writing import write_table

_RANKER_COLUMNS = ("ranker_score", "ranker_spread", "ranker_unfamiliar")
_OWN_COLUMNS = (*COLUMNS, *_RANKER_COLUMNS, "report", "scan_id", "id")
Row = dict[str, Any]


def read_metadata(table: Path | None) -> Metadata | None:
    return Metadata(table, _OWN_COLUMNS) if table else None


class Listing:
    """Of `sources`, each joined to its row of `metadata`. A scan that could be of two participants is refused."""

    def __init__(self, sources: Sequence[Source], options: CheckOptions, metadata: Metadata | None) -> None:
        self.sources, self.options, self.metadata = sources, options, metadata
        self.joined = {s.first_file: metadata.of(s.path.absolute(), s.stem) if metadata else {} for s in sources}

    def row(self, source: Source, name: str, version: str, checked: Row) -> Row:
        layout = self.options.layout
        page = layout.page(source, name)
        link = layout.name_of(page) if self.options.report and page.exists() else None
        own = {"path": str(source.path), "report": link, "session": entity(source.path, "ses")}
        # The page keeps a reviewer's decision under this.
        key = f"{name}{checked.get('scan_id') or ''}{version[:8]}"
        return checked | own | {"id": key} | (self.joined[source.first_file] or {})

    def write(self, rows: Sequence[Row]) -> None:
        if unmatched := [file for file, known in self.joined.items() if known is None]:
            say(f"{len(unmatched)} of {len(self.joined)} scans have no row in the metadata, such as {unmatched[0]}.")
        outputs, joined = self.options.layout.outputs, list(self.metadata.columns if self.metadata else ())
        ranked = _RANKER_COLUMNS if self.options.ranker else ()
        with outputs.writing(TABLE) as table:
            write_table(table, [*COLUMNS, "report", "scan_id", *ranked, *joined], rows)
        if not self.options.report:
            outputs.remove(INDEX)
            return
        from scanworthy.mri.cohort.page import write_index

        with outputs.writing(INDEX) as page:
            write_index(rows, joined, len(self.sources), page)
