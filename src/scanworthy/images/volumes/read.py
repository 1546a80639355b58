"""One way in for every volume format."""

from pathlib import Path

from scanworthy.errors import InputError, reading
from scanworthy.images.volumes.nifti import read_nifti, read_pair
from scanworthy.images.volumes.sources import NRRD_ENDINGS, PAIR_ENDINGS, Source, find_sources
from scanworthy.images.volumes.volume import Volume

_POINTERS = {b"version https://git-lfs": ("Git LFS", "git lfs pull"), b"/annex/objects/": ("git-annex", "datalad get")}


def single_source(path: Path) -> Source:
    sources = find_sources([path])
    if not sources:
        raise InputError(path, "There is no NIfTI, MGZ, NRRD or DICOM scan here.")
    if len(sources) > 1:
        raise InputError(path, f"There are {len(sources)} scans here; give one file, or the folder of one series.")
    return sources[0]


def read_volume(scan: Path | Source) -> Volume:
    """A file or a DICOM series as float32 on its own grid. Whatever goes wrong is an InputError."""
    source = scan if isinstance(scan, Source) else single_source(scan)
    if source.problem:
        raise InputError(source.path, source.problem)
    with reading(source.path):
        if source.instances:
            from scanworthy.images.volumes.dicom_series import read_series

            return read_series(source.instances, source.path)
        _refuse_pointer(source.path)
        if source.path.name.lower().endswith(PAIR_ENDINGS):
            return read_pair(source.path)
        if source.path.name.lower().endswith(NRRD_ENDINGS):
            from scanworthy.images.volumes.nrrd import read_nrrd

            return read_nrrd(source.path)
        return read_nifti(source.path)


def _refuse_pointer(path: Path) -> None:
    with path.open("rb") as stream:
        start = stream.read(64)
    for mark, (kind, command) in _POINTERS.items():
        if start.startswith(mark):
            raise InputError(path, f"This is a {kind} pointer, not the scan itself; fetch it with `{command}`.")
