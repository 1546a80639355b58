"""The errors that a user can cause, and so can put right."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class UsageError(ValueError):
    """The call itself is wrong."""


class InputError(ValueError):
    """A file cannot be used. The message names the file, the finding and the way out."""

    def __init__(self, source: str | PathLike[str], finding: str) -> None:
        super().__init__(source, finding)
        self.source = source
        self.finding = finding

    def __str__(self) -> str:
        return f"{self.source}: {self.finding}"


class UnsupportedError(InputError):
    """A file is readable, but is not a scan that can be judged."""


@contextmanager
def reading(source: str | PathLike[str]) -> Iterator[None]:
    """A damaged file can make a decoder raise anything; the user is told it as an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(source, describe_failure(error)) from error


def describe_failure(error: Exception) -> str:
    """A finding for whatever a library raised while reading a file."""
    if isinstance(error, FileNotFoundError):
        return "The file does not exist, or points to one that does not."
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror.lower()}."
    detail = (str(error).splitlines() or [type(error).__name__])[0].strip(". ")
    return f"The file is truncated or damaged ({detail[:160]}); copy or export it again."
