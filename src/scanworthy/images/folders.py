"""Listing the files among a user's inputs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from scanworthy.errors import describe_failure


@dataclass(frozen=True, order=True)
class Found:
    """A file, `named` by the user or met in a folder; or an unlistable folder, with its `problem`."""

    path: Path
    named: bool = False
    problem: str = ""


def find_files(inputs: Iterable[Path], skip: Path | None = None) -> list[Found]:
    """Each file once, sorted. Folders are searched recursively, except for hidden ones and `skip`."""
    files: dict[Path, Found] = {}
    for path in inputs:
        for found in _walk(path, skip) if path.is_dir() else [Found(path, named=True)]:
            if found.named or found.path.absolute() not in files:
                files[found.path.absolute()] = found
    return sorted(files.values())


def _walk(top: Path, skip: Path | None) -> Iterator[Found]:
    visited = {skip.resolve()} if skip else set()
    errors: list[OSError] = []
    for folder, folders, files in os.walk(top, onerror=errors.append, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Found(Path(folder, name)) for name in files if not name.startswith("."))
    yield from (Found(Path(error.filename), problem=describe_failure(error)) for error in errors)


def is_dicom(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" or file.suffix.lower() in (".dcm", ".ima")
