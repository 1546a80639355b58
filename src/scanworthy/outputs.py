"""Who owns a file: a command replaces or deletes only what it wrote itself, and nobody has changed since."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.files import file_digest, replacing, short_digest

LIST = ".scanworthy"
_START_BYTES = 2000


@dataclass(frozen=True)
class Outputs:
    """What `command` writes into `folder`.

    The list is a hidden folder with an entry for each name and content, so that commands can run side by side.
    A name is a path from `folder`.
    """

    folder: Path
    command: str

    def claim(self, name: str, unlisted: bytes | None = None) -> None:
        """Before the work starts, refuse a name that is taken.

        Releases up to 0.2.0 kept no list, so a file of theirs is known by the pattern `unlisted` near its start.
        """
        path = self.folder / name
        if not (path.exists() or path.is_symlink()) or (path.is_file() and not path.stat().st_size):
            return
        if not self.owns(name) and not self.adopt(name, unlisted):
            raise InputError(
                path,
                f"This exists and is not an earlier result of `{self.command}`, or has been edited since; "
                "move it away, or choose another output.",
            )

    def owns(self, name: str) -> bool:
        return (self.folder / name).is_file() and self._entry(name, self.folder / name).exists()

    def adopt(self, name: str, unlisted: bytes | None) -> bool:
        """List a file of an earlier release, as `claim` describes."""
        path = self.folder / name
        if unlisted is None or not path.is_file() or any(self._entries(name).glob(f"{short_digest(name)}-*")):
            return False
        with path.open("rb") as stream:
            if found := re.search(unlisted, stream.read(_START_BYTES), re.DOTALL):
                self._enter(self._entry(name, path), name, reusable=False)
        return bool(found)

    @contextmanager
    def writing(self, name: str, reusable: bool = False) -> Iterator[Path]:
        """Yield a path to write to, and then put that in place. Unless `reusable`, no search takes it for an input."""
        with replacing(path := self.folder / name) as scratch:
            yield scratch
            self.claim(name)  # Hours may have passed.
            entry, earlier = self._entry(name, scratch), self._entry(name, path) if path.exists() else None
            self._enter(entry, name, reusable)
        if earlier and earlier != entry:
            earlier.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        """Anybody else's file of that name stays."""
        if self.owns(name):
            entry = self._entry(name, self.folder / name)
            (self.folder / name).unlink()
            entry.unlink()
            with suppress(OSError):  # At the first folder that holds more.
                for within in Path(name).parents[:-1]:
                    (self.folder / within).rmdir()
                entry.parent.rmdir()

    def reserve(self, pattern: str) -> None:
        """Keep searches out of the folders of this name."""
        if not (entry := self.folder / LIST / short_digest(pattern)).exists():
            self._enter(entry, pattern, reusable=False)

    def _entry(self, name: str, content: Path) -> Path:
        return self._entries(name) / f"{short_digest(name)}-{short_digest(self.command, file_digest(content))}"

    def _entries(self, name: str) -> Path:
        """Those of each subfolder lie apart, since a cohort has thousands."""
        within = name.rpartition("/")[0]
        return self.folder / LIST / "within" / short_digest(within) if within else self.folder / LIST

    def _enter(self, entry: Path, name: str, reusable: bool) -> None:
        with replacing(entry) as scratch:
            scratch.write_text(json.dumps({"name": name, "command": self.command, "reusable": reusable}))


def unlisted_page(title: str) -> bytes:
    return rb'content="scanworthy[a-z ]* 0\.[12]\.0">.*<title>[^<]*' + title.encode()


def derived_patterns(folder: Path) -> list[str]:
    """The names of the files and folders here that are results, and so are no inputs."""
    patterns = []
    for entry in (folder / LIST).glob("[!.]*"):
        with suppress(OSError, ValueError, KeyError):
            if not (listed := json.loads(entry.read_bytes()))["reusable"]:
                patterns.append(listed["name"])
    return patterns
