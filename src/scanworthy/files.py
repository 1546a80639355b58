"""Writing files so that an interruption never leaves half of one."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scanworthy.errors import InputError

PAGE_MARK = b'content="scanworthy'


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, with the same ending, and move it into place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Random, since machines that share a disk repeat each other's process numbers.
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_foreign(path: Path, mark: bytes) -> None:
    """An earlier result, known by `mark` near its start, may be replaced. Nobody else's file may."""
    if path.exists():
        with path.open("rb") as stream:
            if (start := stream.read(400)) and mark not in start:
                raise InputError(path, "This exists and is not an earlier result; choose another --out.")
