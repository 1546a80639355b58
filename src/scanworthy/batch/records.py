"""One small file for each input's result, so that any run can resume and shards can share a folder."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scanworthy import __version__
from scanworthy.files import replacing

RECORDS = ".records"
_SAMPLE_BYTES = 4096


@dataclass(frozen=True)
class Record:
    """`signature` is of the input, model and options. `files` were written for it, relative to the output folder.

    `extras` name the optional outputs that were made. With a `failure` there are no rows, and a rerun tries again.
    """

    signature: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    failure: str = ""


@dataclass(frozen=True)
class Records:
    """Kept in `folder`, for outputs under `root`."""

    folder: Path
    root: Path

    def read(self, name: str) -> Record | None:
        try:
            return Record(**json.loads((self.folder / f"{name}.json").read_bytes()))
        except (OSError, ValueError, TypeError):  # Missing or damaged: the work is simply done again.
            return None

    def write(self, name: str, record: Record) -> None:
        with replacing(self.folder / f"{name}.json") as scratch:
            scratch.write_text(json.dumps(vars(record)), encoding="ascii")

    def is_complete(self, record: Record, extras: Iterable[str]) -> bool:
        whole = not record.failure and set(extras) <= set(record.extras)
        return whole and all((self.root / file).exists() for file in record.files)

    def discard(self, name: str, record: Record) -> None:
        """Outputs of what an input used to be would now mislead."""
        for path in ((self.root / file).resolve() for file in record.files):
            if path.is_relative_to(self.root.resolve()):
                path.unlink(missing_ok=True)
        (self.folder / f"{name}.json").unlink(missing_ok=True)


def place_name(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:20]


def signature(files: Iterable[Path], *settings: object) -> str:
    """Of each file's size and time, the middle of the first one, the settings and this release."""
    digest = hashlib.sha256(repr((__version__, settings)).encode(errors="backslashreplace"))
    for index, file in enumerate(files):
        try:
            status = file.stat()
            digest.update(f"{status.st_size} {status.st_mtime_ns} ".encode())
            if not index and file.is_file():
                with file.open("rb") as stream:
                    stream.seek(status.st_size // 2)
                    digest.update(stream.read(_SAMPLE_BYTES))
        except OSError:  # Reading it will say why.
            digest.update(b"unreadable")
    return digest.hexdigest()[:32]
