"""`mri check`: many scans in; a table, pages and maps out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from scanworthy.batch import runner
from scanworthy.batch.records import Record, place_name, signature
from scanworthy.batch.runner import Job, Parallelism, Task
from scanworthy.errors import UsageError
from scanworthy.images.volumes.sources import Source, find_sources
from scanworthy.mri.cohort.dicom_index import remembered_series
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.metadata import Metadata, entity
from scanworthy.mri.cohort.outputs import CheckOptions, write_outputs
from scanworthy.mri.result import COLUMNS, Result
from scanworthy.progress import say
from scanworthy.tables.writing import write_table

_RANKER_COLUMNS = ("ranker_score", "ranker_spread", "ranker_unfamiliar")
_OWN_COLUMNS = (*COLUMNS, *_RANKER_COLUMNS, "report", "id")


@dataclass(frozen=True)
class Cohort:
    """Some scans, how they are checked, and what else is known of them."""

    sources: Sequence[Source]
    options: CheckOptions
    metadata: Metadata | None = None
    records: dict[str, Record] = field(default_factory=dict)

    def tasks(self, sources: Iterable[Source]) -> list[Task]:
        settings = self.options.fingerprint()
        return [
            Task(
                place_name(s.first_file), signature(s.files, settings, s.problem), (s.absolute(), str(s.path), settings)
            )
            for s in sources
        ]

    def check(self, parallelism: Parallelism) -> None:
        options, tasks = self.options, self.tasks(parallelism.share(self.sources))
        job = Job(partial(write_outputs, options), options.layout.records, "Checking", options.extras)
        for task, record in runner.run(job, tasks, parallelism.workers):
            self.records[task.name] = record
            if record.failure:
                say(f"{task.subject[1]}: {record.failure}")

    def gather(self) -> None:
        """Take up what earlier runs did, and check nothing."""
        for task in self.tasks(self.sources):
            if (record := self.options.layout.records.read(task.name)) and record.signature == task.signature:
                self.records[task.name] = record

    def rows(self) -> list[dict[str, Any]]:
        """Of the scans that are done, in their order."""
        rows, layout, unmatched = [], self.options.layout, 0
        for source in self.sources:
            if record := self.records.get(name := place_name(source.first_file)):
                row = Result("", source.series, "error", record.failure).row() if record.failure else record.rows[0]
                page = layout.page(source)
                link = page.relative_to(layout.root).as_posix() if self.options.report and page.exists() else None
                known = self.metadata.of(source.path.absolute(), source.stem) if self.metadata else {}
                unmatched += known is None
                own = {"path": str(source.path), "report": link, "session": entity(source.path, "ses")}
                rows.append(row | own | {"id": name + record.signature[:8]} | (known or {}))
        if unmatched:
            say(f"{unmatched} of {len(rows)} scans have no row in the metadata.")
        return rows

    def write(self, rows: Sequence[dict[str, Any]]) -> None:
        layout, joined = self.options.layout, list(self.metadata.columns if self.metadata else ())
        ranked = _RANKER_COLUMNS if self.options.ranker else ()
        write_table(layout.table, [*COLUMNS, "report", *ranked, *joined], rows)
        if self.options.report:
            from scanworthy.mri.cohort.page import write_index

            write_index(rows, joined, len(self.sources), layout.index)
        else:
            layout.index.unlink(missing_ok=True)

    def run(self, parallelism: Parallelism, with_table: bool = True) -> list[dict[str, Any]]:
        try:
            self.check(parallelism)
        finally:
            # After an interruption, the scans that were done are still listed. Shards would each list only theirs.
            if (rows := self.rows()) and with_table and not parallelism.shard:
                self.write(rows)
        return rows


def read_metadata(table: Path | None) -> Metadata | None:
    return Metadata(table, _OWN_COLUMNS) if table else None


def check_scans(
    inputs: Sequence[Path],
    out: Path,
    parallelism: Parallelism | None = None,
    metadata: Path | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Check every scan among `inputs` that is new or changed, and return the rows of `scans.tsv`."""
    layout, known = Layout(out.absolute()), read_metadata(metadata)
    layout.claim()
    sources = find_sources(inputs, layout.pages, partial(remembered_series, layout.records))
    if not sources or not any(path.exists() or path.is_symlink() for path in inputs):
        raise UsageError(f"There is no NIfTI, MGZ, NRRD or DICOM scan at {', '.join(map(str, inputs))}.")
    return Cohort(sources, CheckOptions(layout, **options), known).run(parallelism or Parallelism())
