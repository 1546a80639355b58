"""One way in for every volume format."""

import math
from pathlib import Path

from scanworthy.errors import InputError, UnsupportedError, reading
from scanworthy.files import file_digest, require_content
from scanworthy.images.volumes.limits import MAX_VOXELS
from scanworthy.images.volumes.nifti import read_nifti, read_pair, stated_shape
from scanworthy.images.volumes.sources import NRRD_ENDINGS, PAIR_ENDINGS, Source, find_sources
from scanworthy.images.volumes.volume import Volume


def single_source(path: Path) -> Source:
    sources = find_sources([path])
    if not sources:
        raise InputError(path, "There is no NIfTI, MGZ, NRRD or DICOM scan here.")
    if len(sources) > 1:
        raise InputError(path, f"There are {len(sources)} scans here; give one file, or the folder of one series.")
    return sources[0]


def first_file_digest(path: Path) -> str:
    """Of a file, or of the first one of the series in a folder."""
    return file_digest(single_source(path).first_file if path.is_dir() else path)


def read_volume(scan: Path | Source) -> Volume:
    """A file or a DICOM series as float32 on its own grid. Whatever goes wrong is an InputError."""
    source = scan if isinstance(scan, Source) else single_source(scan)
    if source.problem:
        raise InputError(source.path, source.problem)
    with reading(source.path):
        if source.instances:
            from scanworthy.images.volumes.dicom_series import read_series

            return read_series(source.instances, source.path)
        require_content(source.path)
        if source.path.name.lower().endswith(PAIR_ENDINGS):
            return read_pair(source.path)
        if source.path.name.lower().endswith(NRRD_ENDINGS):
            from scanworthy.images.volumes.nrrd import read_nrrd

            return read_nrrd(source.path)
        return read_nifti(source.path)


def read_viewable(source: Source) -> Volume:
    """Of a series of volumes, the first."""
    try:
        return read_volume(source)
    except UnsupportedError as error:
        if isinstance(error.first_volume, Volume):
            return error.first_volume
        raise


def voxel_count(source: Source) -> int:
    """From the header alone, to plan memory by; 0 if that is unreadable."""
    try:
        if source.instances:
            return min(MAX_VOXELS, sum(math.prod(instance.shape) for instance in source.instances))
        require_content(source.path)
        if source.path.name.lower().endswith(NRRD_ENDINGS):
            import nrrd

            return min(MAX_VOXELS, math.prod(nrrd.read_header(str(source.path))["sizes"].tolist()))
        return min(MAX_VOXELS, math.prod(stated_shape(source.path)))
    except Exception:  # Reading it will say why.
        return 0
