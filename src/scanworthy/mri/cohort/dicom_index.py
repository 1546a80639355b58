"""Remembering which DICOM series a folder holds, so that a rerun need not read every header again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scanworthy.batch.contents import stamp
from scanworthy.batch.records import Record, Records, signature
from scanworthy.files import real_path, short_digest
from scanworthy.images.dicom_header import Instance
from scanworthy.images.folders import Found
from scanworthy.images.volumes.sources import Source, find_series


def remembered_series(records: Records, same_folder: Sequence[Found]) -> list[Source]:
    if any(found.named for found in same_folder):
        return find_series(same_folder)
    folder, files = same_folder[0].path.parent, [found.path for found in same_folder]
    name, state = short_digest(str(real_path(folder))), signature(*map(stamp, files))
    if (record := records.read(name)) and record.signature == state:
        return [Source.of_series([_restored(folder, fields) for fields in row["instances"]]) for row in record.rows]
    sources = find_series(same_folder)
    if sources and all(source.instances for source in sources):
        rows = [{"instances": [vars(i) | {"path": i.path.name} for i in source.instances]} for source in sources]
        records.write(name, Record(state, rows))
    return sources


def _restored(folder: Path, fields: dict[str, Any]) -> Instance:
    frozen: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
    return replace(Instance(**frozen), path=folder / fields["path"])
