"""Opening and writing files, so that an interruption never leaves half of one."""

import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scanworthy.errors import InputError, reading

_POINTERS = {b"version https://git-lfs": ("Git LFS", "git lfs pull"), b"/annex/objects/": ("git-annex", "datalad get")}
_LONGEST_ENDING = 16


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, with the same ending, and move it into place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Random, since machines that share a disk repeat each other's process numbers.
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name[-_LONGEST_ENDING:]}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def real_path(path: Path) -> Path:
    """As `Path.resolve`, which before Python 3.13 raises on a link to itself."""
    return Path(os.path.realpath(path))


def require_content(path: Path) -> None:
    """Refuse what only stands where a file should be."""
    with reading(path):
        if not stat.S_ISREG(path.stat().st_mode) and not path.is_dir():
            raise InputError(path, "This is a pipe or a device, not a file.")
        with path.open("rb") as stream:
            start = stream.read(64)
    for mark, (kind, command) in _POINTERS.items():
        if start.startswith(mark):
            raise InputError(path, f"This is a {kind} pointer, not the file itself; fetch it with `{command}`.")


def file_digest(path: Path) -> str:
    require_content(path)
    with reading(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def short_digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:20]
