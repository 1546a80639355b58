"""Finding the DICOM series of an archive on every core, and remembering them, so that a rerun reads no header."""

import itertools
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from scanworthy.batch.contents import stamp
from scanworthy.batch.records import Record, Records, signature
from scanworthy.batch.workers import Workers
from scanworthy.cores import allowed_cores
from scanworthy.files import real_path, short_digest
from scanworthy.images.dicom_header import Instance
from scanworthy.images.folders import Found
from scanworthy.images.volumes.sources import Examined, Source, examine, examine_each, series_of
from scanworthy.progress import tracked

_FILES_IN_A_TASK = 200
_SAMPLED_FILES = 20
_FEWEST_FOR_WORKERS = 1500  # Starting them takes as long as reading about this many headers.


def index_series(records: Records, jobs: int | None, folders: Sequence[Sequence[Found]]) -> list[Source]:
    """The series among each folder's files. Those of a folder that has not changed come from its record."""
    sources, unread = [], []
    for files in folders:
        # A file that was named may be only a part of its folder.
        folder, is_whole = files[0].path.parent, not any(found.named for found in files)
        name = short_digest(str(real_path(folder)))
        state = signature(*(stamp(found.path) for found in files)) if is_whole else ""
        if is_whole and (record := records.read(name)) and record.signature == state:
            sources += [Source.of_series([_restored(folder, one) for one in row["instances"]]) for row in record.rows]
        else:
            unread.append((files, name if is_whole else "", state))
    with closing(_examined([found for files, *_ in unread for found in files], jobs)) as examined:
        for files, name, state in unread:
            sources += (series := series_of(itertools.islice(examined, len(files))))
            if name and series and all(source.instances for source in series):
                rows = [{"instances": [vars(i) | {"path": i.path.name} for i in one.instances]} for one in series]
                records.write(name, Record(state, rows))
    return sources


def _examined(files: Sequence[Found], jobs: int | None) -> Generator[Examined]:
    """In order, so that each folder can be recorded as soon as it is read."""
    if (jobs or allowed_cores()) == 1 or not _holds_many_headers(files):
        yield from map(examine, files)
        return
    parts, early, due = list(itertools.batched(files, _FILES_IN_A_TASK, strict=False)), {}, 0
    for part, examined in tracked(Workers(jobs).run(examine_each, parts), len(parts), "Reading DICOM headers"):
        early[part] = examined or examine_each(part)
        while due < len(parts) and parts[due] in early:
            yield from early.pop(parts[due])
            due += 1


def _holds_many_headers(files: Sequence[Found]) -> bool:
    """By a sample, since a BIDS dataset has as many other files."""
    if len(files) < _FEWEST_FOR_WORKERS:
        return False
    return any(isinstance(examine(found), Instance) for found in files[:: 1 + len(files) // _SAMPLED_FILES])


def _restored(folder: Path, fields: dict[str, Any]) -> Instance:
    frozen: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
    return replace(Instance(**frozen), path=folder / fields["path"])
