"""The errors that a user can cause, and so can put right."""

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
