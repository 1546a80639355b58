"""Finding the scans among files and folders."""

import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from scanworthy.errors import describe_failure
from scanworthy.images.dicom_header import Instance, read_instance
from scanworthy.images.folders import Found, find_files, is_dicom

NRRD_ENDINGS = (".nrrd", ".nhdr")
PAIR_ENDINGS = (".hdr", ".hdr.gz")
VOLUME_ENDINGS = (".nii", ".nii.gz", ".mgz", ".mgh", *NRRD_ENDINGS, *PAIR_ENDINGS)
UNREAD_VOLUMES = re.compile(r"\.(nii|mg[hz]|nrrd|mh[ad]|mnc|par|rec|brik|dcm\.gz|vmr|tar|tgz|7z|rar)\b")
_SECOND_DOWNLOAD = re.compile(r"\.nii(?=[ _-]*\(?\d+\)?\.gz$)", re.IGNORECASE)  # As browsers name it.
_DETACHED_DATA = re.compile(rb"^data ?file:(.+)", re.MULTILINE)
_PAIR_DATA = re.compile(r"\.img(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """A volume file, a DICOM series (with `instances`), or something that cannot be one (with `problem`)."""

    path: Path
    instances: tuple[Instance, ...] = ()
    problem: str = ""

    @property
    def series(self) -> str:
        return self.instances[0].series if self.instances else ""

    @property
    def first_file(self) -> Path:
        return self.instances[0].path if self.instances else self.path

    @property
    def files(self) -> list[Path]:
        """Those that make the scan. A detached header's data lies beside it."""
        if self.path.name.lower().endswith(".nhdr") and self.path.is_file():
            with suppress(OSError):
                named = _DETACHED_DATA.findall(self.path.read_bytes())
                return [self.path, *(self.path.parent / os.fsdecode(name.strip()) for name in named)]
        if self.path.name.lower().endswith(PAIR_ENDINGS) and self.path.is_file():
            data = re.compile(rf"{re.escape(self.stem)}\.img(\.gz)?", re.IGNORECASE)
            return [self.path, *sorted(file for file in self.path.parent.iterdir() if data.fullmatch(file.name))]
        return [instance.path for instance in self.instances] or [self.path]

    @classmethod
    def of_series(cls, instances: Sequence[Instance]) -> Source:
        """Known by its file if it has one, and else by its folder."""
        return cls(instances[0].path if len(instances) == 1 else instances[0].path.parent, tuple(instances))

    def absolute(self) -> Source:
        """For a process that works in another folder."""
        instances = tuple(replace(instance, path=instance.path.absolute()) for instance in self.instances)
        return replace(self, path=self.path.absolute(), instances=instances)

    @property
    def stem(self) -> str:
        name = Path(os.path.abspath(self.path)).name  # noqa: PTH100
        if _SECOND_DOWNLOAD.search(name):
            return _SECOND_DOWNLOAD.sub("", name)[:-3]
        ending = next((e for e in (*VOLUME_ENDINGS, ".dcm") if name.lower().endswith(e)), "")
        stem = name[: len(name) - len(ending)]
        return f"{stem}_series-{self.instances[0].stack[0]}" if self.instances and not ending else stem


def find_sources(inputs: Iterable[Path]) -> list[Source]:
    return sources_among(find_files(inputs))


def sources_among(listed: Iterable[Found], index: Index | None = None) -> list[Source]:
    """Each scan once, sorted by path and series."""
    files, others = {}, defaultdict(list)
    for found in listed:
        if source := _by_name(found):
            files[source.path.absolute()] = source
        else:
            others[found.path.parent].append(found)
    sources = [*files.values(), *(index or _read_series)(list(others.values()))]
    return sorted(sources, key=lambda source: (source.path, [i.stack for i in source.instances[:1]]))


def has_volume_name(path: Path) -> bool:
    return path.name.lower().endswith(VOLUME_ENDINGS) or bool(_SECOND_DOWNLOAD.search(path.name))


def _by_name(found: Found) -> Source | None:
    """None for a file that only its content can tell from DICOM."""
    path, name = found.path, found.path.name.lower()
    if found.problem or has_volume_name(path):
        return Source(path, problem=found.problem)
    if ending := _PAIR_DATA.search(path.name):
        header = path.with_name(
            path.name[: ending.start()] + (".HDR" if ending[0].isupper() else ".hdr") + (ending[1] or "")
        )
        if header.exists():
            return Source(header)
        if path.is_file() and not is_dicom(path):
            return Source(
                path, problem=f"This looks like half of a pair, and {header.name} is not beside it; copy that too."
            )
    if name.endswith(".zip") and (found.named or (path.is_file() and _may_hold_scans(path))):
        return Source(path, problem="This is a zip archive; unpack it, and check the folder.")
    return None


def _may_hold_scans(archive: Path) -> bool:
    try:
        with zipfile.ZipFile(archive) as opened:
            names = [Path(entry.filename.lower()) for entry in opened.infolist() if not entry.is_dir()]
    except OSError, zipfile.BadZipFile:
        return True
    # DICOM files often have no ending, or a number for one.
    return any(n.name.endswith((*VOLUME_ENDINGS, ".dcm", ".ima")) or not n.suffix.strip(".0123456789") for n in names)


def examine(found: Found) -> Examined:
    """A DICOM image's header; a Source with the problem of a file that should have had one; or None."""
    file = found.path
    try:
        if not ((found.named or file.is_file()) and is_dicom(file)):
            return Source(file, problem="This is not a NIfTI, MGZ, NRRD or DICOM file.") if found.named else None
        no_image = Source(file, problem="This DICOM file holds no image; give its folder.") if found.named else None
        return read_instance(file) or no_image
    except Exception as error:  # A damaged header can make a parser raise anything.
        return Source(file, problem=getattr(error, "finding", None) or describe_failure(error))


def examine_each(files: Iterable[Found]) -> list[Examined]:
    return list(map(examine, files))


def series_of(same_folder: Iterable[Examined]) -> list[Source]:
    """The DICOM series among some files of one folder, after the files that have a problem."""
    problems = []
    stacks: dict[object, dict[object, Instance]] = defaultdict(dict)
    for one in same_folder:
        if isinstance(one, Instance):
            # A file copied twice into one folder counts once, and one copy may have broken off.
            stack, key = stacks[one.stack], (one.uid, one.position_mm)
            if key not in stack or _bytes_of(one) > _bytes_of(stack[key]):
                stack[key] = one
        elif one:
            problems.append(one)
    return problems + [Source.of_series(list(stack.values())) for stack in stacks.values()]


def _bytes_of(instance: Instance) -> int:
    try:
        return instance.path.stat().st_size
    except OSError:  # It has gone since its header was read.
        return 0


def _read_series(folders: Sequence[Sequence[Found]]) -> list[Source]:
    return [source for files in folders for source in series_of(examine_each(files))]


type Examined = Instance | Source | None
type Index = Callable[[Sequence[Sequence[Found]]], list[Source]]  # From each folder's files to their series.
