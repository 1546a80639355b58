"""Who owns a file: a command replaces or deletes only what it wrote itself, and nobody has changed since."""

import json
import os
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
        self.adopt(name, unlisted)
        self._replaceable(name)

    def claim_page(self, name: str, title: str, wanted: bool = True) -> None:
        """One that is not `wanted` is in nobody's way, but an earlier run's is to be removed."""
        (self.claim if wanted else self.adopt)(name, unlisted_page(title))

    def owns(self, name: str) -> bool:
        return self._own_entry(name) is not None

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
        with replacing(self.folder / name) as scratch:
            yield scratch
            earlier = self._replaceable(name)  # Hours may have passed since it was claimed.
            self._enter(entry := self._entry(name, scratch), name, reusable)
        if earlier and earlier != entry:
            earlier.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        """Anybody else's file of that name stays."""
        if entry := self._own_entry(name):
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

    def _replaceable(self, name: str) -> Path | None:
        """The entry of the file that would be replaced, if there is one. Anybody else's is refused."""
        path = self.folder / name
        if (
            (entry := self._own_entry(name))
            or not os.path.lexists(path)
            or (path.is_file() and not path.stat().st_size)
        ):
            return entry
        raise InputError(
            path,
            f"This exists and is not an earlier result of `{self.command}`, or has been edited since; "
            "move it away, or choose another output.",
        )

    def _own_entry(self, name: str) -> Path | None:
        path = self.folder / name
        return entry if path.is_file() and (entry := self._entry(name, path)).exists() else None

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
    for entry in filter(Path.is_file, (folder / LIST).glob("[!.]*")):
        with suppress(OSError, ValueError, KeyError):
            if not (listed := json.loads(entry.read_bytes()))["reusable"]:
                patterns.append(listed["name"])
    return patterns
