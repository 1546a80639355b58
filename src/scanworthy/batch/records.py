"""One small file for each input's result, so that any run can resume and shards can share a folder."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scanworthy import __version__
from scanworthy.files import real_path, replacing, short_digest
from scanworthy.outputs import Outputs

RECORDS = ".records"


@dataclass(frozen=True)
class Record:
    """`signature` is of the input, model and options. `files` were written for it, relative to the output folder.

    `extras` name the optional outputs that were made. With a `failure` there are no rows, and a rerun tries again.
    `origin` is whatever its command notes of where the input last lay.
    """

    signature: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    failure: str = ""
    origin: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Records:
    """Kept in `folder`, for these `outputs`."""

    folder: Path
    outputs: Outputs

    def read(self, name: str) -> Record | None:
        try:
            return Record(**json.loads((self.folder / f"{name}.json").read_bytes()))
        except OSError, ValueError, TypeError:  # Missing or damaged: the work is simply done again.
            return None

    def write(self, name: str, record: Record) -> None:
        with replacing(self.folder / f"{name}.json") as scratch:
            scratch.write_text(json.dumps(vars(record)), encoding="ascii")

    def is_complete(self, record: Record, extras: Iterable[str]) -> bool:
        whole = not record.failure and set(extras) <= set(record.extras)
        return whole and all((self.outputs.folder / file).exists() for file in record.files)

    def names(self) -> Iterator[str]:
        return (file.stem for file in self.folder.glob("[!.]*.json"))

    def under(self, name: str) -> Records:
        return Records(self.folder / name, self.outputs)

    def delete_files(self, record: Record, kept: Collection[str]) -> None:
        for file in set(record.files).difference(kept):
            if real_path(self.outputs.folder / file).is_relative_to(real_path(self.outputs.folder)):
                self.outputs.remove(file)

    def discard(self, name: str, record: Record, kept: Collection[str]) -> None:
        self.delete_files(record, kept)
        (self.folder / f"{name}.json").unlink(missing_ok=True)


def signature(*facts: object) -> str:
    """Of an input's content, the settings, and this release."""
    return short_digest(__version__, facts)
