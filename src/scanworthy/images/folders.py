"""Listing the files among a user's inputs."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from scanworthy.errors import describe_failure
from scanworthy.files import real_path, require_content
from scanworthy.outputs import LIST, derived_patterns
from scanworthy.progress import say

# A study's copies, and the pages and maps of a check.
_KEPT_BESIDE = {"study.sqlite": "pictures", ".records": "scan-reports"}
# With no preamble: an early tag of group 2 or 8, and then a value representation or a short length.
_BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x16]\0(UL|OB|UI|CS|DA|[\0-\x7f]\0\0\0)")
_MOST_NAMED = 20


@dataclass(frozen=True, order=True)
class Found:
    """A file, `named` by the user or met in a folder; or an unlistable folder, with its `problem`."""

    path: Path
    named: bool = False
    problem: str = ""


def find_files(inputs: Iterable[Path]) -> list[Found]:
    """Each file once, however its folder is spelt, and sorted.

    Folders are searched recursively, except for what is hidden and for scanworthy's own results.
    """
    files: dict[tuple[Path, str], Found] = {}
    real = cache(real_path)
    for path in inputs:
        for found in _walk(path) if os.path.isdir(path) else [Found(path, named=True)]:  # noqa: PTH112
            place = real(found.path.parent), found.path.name
            if place not in files or found.named > files[place].named:
                files[place] = found
    return sorted(files.values())


def _walk(top: Path) -> Iterator[Found]:
    visited = set()
    errors: list[OSError] = []
    for folder, folders, files in os.walk(top, onerror=errors.append, followlinks=True):
        if (real := real_path(Path(folder))) in visited:
            folders.clear()
            continue
        visited.add(real)
        results = [kept for mark, kept in _KEPT_BESIDE.items() if mark in folders or mark in files]
        results += derived_patterns(Path(folder)) if LIST in folders else []
        folders[:], files = (_inputs(names, results) for names in (folders, files))
        yield from (Found(Path(folder, name)) for name in files)
    yield from (Found(Path(error.filename), problem=describe_failure(error)) for error in errors)


def _inputs(names: list[str], results: list[str]) -> list[str]:
    return sorted(n for n in names if n[0] != "." and not any(n == r or fnmatchcase(n, r) for r in results))


def say_passed_over(listed: Sequence[Found], used: Iterable[Path], suspect: re.Pattern[str]) -> None:
    """Count the files that were not `used`, and name those that may have been meant: the `suspect`, and dead links."""
    if not (passed := sorted({found.path for found in listed}.difference(used))):
        return
    say(f"{len(passed)} {'file of another kind was' if len(passed) == 1 else 'files of other kinds were'} passed over.")
    meant = [path for path in passed if suspect.search(path.name.lower()) or not os.path.exists(path)]  # noqa: PTH110
    if meant:
        say(f"{len(meant)} of them may be scans; convert, unpack or fetch them:")
        say("\n".join([*(f"  {path}" for path in meant[:_MOST_NAMED]), *["  ..."] * (len(meant) > _MOST_NAMED)]))


def is_dicom(file: Path) -> bool:
    require_content(file)
    with file.open("rb") as stream:
        start = stream.read(132)
    return start[128:] == b"DICM" or file.suffix.lower() in (".dcm", ".ima") or bool(_BARE_DICOM.match(start))
