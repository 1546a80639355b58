"""Finding the scans among files and folders."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from scanworthy.errors import describe_failure
from scanworthy.images.folders import find_files, is_dicom

if TYPE_CHECKING:
    from scanworthy.images.dicom_header import Instance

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
    sources, files = [], find_files(inputs, skip)
    stacks: dict[object, dict[object, Instance]] = defaultdict(dict)
    for found in files:
        file = found.path
        try:
            if found.problem or file.name.lower().endswith(VOLUME_ENDINGS):
                sources.append(Source(file, problem=found.problem))
            elif (found.named or file.is_file()) and is_dicom(file):
                from scanworthy.images.dicom_header import read_instance

                if instance := read_instance(file):
                    # A file copied twice into one folder counts once.
                    stacks[file.parent, instance.stack].setdefault((instance.uid, instance.position_mm), instance)
                elif found.named:
                    sources.append(Source(file, problem="This DICOM file holds no image; give its folder."))
            elif found.named:
                sources.append(Source(file, problem="This is not a NIfTI, MGZ, NRRD or DICOM file."))
        except Exception as error:  # A damaged header can make a parser raise anything.
            sources.append(Source(file, problem=describe_failure(error)))
    named = {found.path for found in files if found.named}
    for stack in stacks.values():
        first, *rest = instances = tuple(stack.values())
        sources.append(Source(first.path if first.path in named and not rest else first.path.parent, instances))
    return sorted(sources, key=lambda source: (source.path, [i.stack for i in source.instances[:1]]))
