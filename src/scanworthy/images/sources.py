"""Finding the scans among files and folders."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from scanworthy.errors import describe_failure

if TYPE_CHECKING:
    from scanworthy.images.dicom import Instance

NRRD_ENDINGS = (".nrrd", ".nhdr")
VOLUME_ENDINGS = (".nii", ".nii.gz", ".mgz", ".mgh", *NRRD_ENDINGS)


@dataclass(frozen=True)
class Source:
    """A volume file, a DICOM series (with `instances`), or something that cannot be one (with `problem`)."""

    path: Path
    instances: tuple["Instance", ...] = ()
    problem: str = ""

    @property
    def series(self) -> str:
        return self.instances[0].series if self.instances else ""

    @property
    def first_file(self) -> Path:
        return self.instances[0].path if self.instances else self.path

    @property
    def stem(self) -> str:
        name = self.path.absolute().name
        ending = next((e for e in (*VOLUME_ENDINGS, ".dcm") if name.lower().endswith(e)), "")
        stem = name[: len(name) - len(ending)]
        return f"{stem}_series-{self.instances[0].stack[0]}" if self.instances and not ending else stem


def find_sources(inputs: Iterable[Path], skip: Path | None = None) -> list[Source]:
    """Each scan once, sorted by path and series. Folders are searched recursively, except for `skip`."""
    named: dict[Path, bool] = {}
    sources: list[Source] = []
    for path in inputs:
        if path.is_dir():
            for file in _walk(path, skip, sources):
                named.setdefault(file, False)
        else:
            named[path] = True

    stacks: dict[object, dict[str, Instance]] = defaultdict(dict)
    for file in sorted({file.absolute(): file for file in named}.values()):
        try:
            if file.name.lower().endswith(VOLUME_ENDINGS):
                sources.append(Source(file))
            elif (named[file] or file.is_file()) and _is_dicom(file):
                from scanworthy.images.dicom import read_instance

                if instance := read_instance(file):
                    # A file copied twice into one folder counts once.
                    stacks[file.parent, instance.stack].setdefault(
                        f"{instance.uid} {instance.position_mm}", instance
                    )
                elif named[file]:
                    sources.append(Source(file, problem="This DICOM file holds no image; give its folder."))
            elif named[file]:
                sources.append(Source(file, problem="This is not a NIfTI, MGZ, NRRD or DICOM file."))
        except Exception as error:  # A damaged header can make a parser raise anything.
            sources.append(Source(file, problem=describe_failure(error)))
    for stack in stacks.values():
        first, *rest = instances = tuple(stack.values())
        sources.append(Source(first.path if named[first.path] and not rest else first.path.parent, instances))
    return sorted(sources, key=lambda source: (source.path, [i.stack for i in source.instances[:1]]))


def _walk(top: Path, skip: Path | None, problems: list[Source]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        problems.append(Source(Path(error.filename), problem=describe_failure(error)))

    visited = {skip.resolve()} if skip else set()
    for folder, folders, files in os.walk(top, onerror=report, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in files if not name.startswith("."))


def _is_dicom(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" or file.suffix.lower() in (".dcm", ".ima")
