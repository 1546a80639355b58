"""NIfTI-1, NIfTI-2 and FreeSurfer's MGH and MGZ, through nibabel."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip

from scanworthy.errors import InputError, UnsupportedError
from scanworthy.images.volumes.limits import check_affine, check_shape, is_affine
from scanworthy.images.volumes.volume import Volume

_GZIP_START = b"\x1f\x8b"
_MGH_ENDINGS = (".mgz", ".mgh")
_MM_PER_UNIT_CODE = {1: 1000.0, 3: 0.001}  # Metres and microns.
_SPACE_UNIT_BITS = 0b111
_MAX_TRAILING_BYTES = 16 * 2**20  # FreeSurfer appends its command history.


def _opened(path: Path) -> Any:
    with path.open("rb") as raw:
        is_gzip = raw.read(2) == _GZIP_START  # Whatever the name says: browsers and archives unpack without renaming.
    # nibabel does not pick up isal, which inflates about twice as fast as zlib.
    return igzip.open(path) if is_gzip else path.open("rb")


def stated_shape(path: Path) -> list[int]:
    with _opened(path) as stream:
        start = stream.read(nib.Nifti2Header.sizeof_hdr)
    if path.name.lower().endswith(_MGH_ENDINGS):
        return np.frombuffer(start, ">i4", 3, offset=4).tolist()
    kind = nib.Nifti2Header if nib.Nifti2Header.may_contain_header(start) else nib.Nifti1Header
    return kind(start[: kind.sizeof_hdr], check=False)["dim"][1:4].tolist()


def read_nifti(path: Path) -> Volume:
    with _opened(path) as stream:
        if path.name.lower().endswith(_MGH_ENDINGS):
            image: Any = _open_mgh(stream, path)
        else:
            is_second = nib.Nifti2Header.may_contain_header(stream.read(nib.Nifti2Header.sizeof_hdr))
            image = (nib.Nifti2Image if is_second else nib.Nifti1Image).from_stream(stream)
        volume = from_nibabel(image, path)
        # Reading to the end is also what makes gzip verify its checksum.
        if len(stream.read(_MAX_TRAILING_BYTES + 1)) > _MAX_TRAILING_BYTES:
            raise InputError(path, "The file holds far more data than its header says; export it again.")
    return volume


def read_pair(header: Path) -> Volume:
    """A `.hdr` file, with the `.img` beside it."""
    image = nib.load(header)
    if not isinstance(image, nib.Nifti1Pair):  # Analyze 7.5, which cannot say where left and front are.
        check_affine(None, header)
    if not Path(data := str(image.file_map["image"].filename)).exists():
        raise InputError(header, f"Its voxels should be in {Path(data).name}, which is not beside it; copy that too.")
    return from_nibabel(image, header)


def _open_mgh(stream: Any, path: Path) -> nib.MGHImage:
    # nibabel inflates the whole file to reach the footer, so the size is checked first.
    fields = np.frombuffer(stream.read(30), np.dtype([("ints", ">i4", 7), ("oriented", ">i2")]))[0]
    check_shape(tuple(fields["ints"][1:5].tolist()), path)
    if fields["oriented"] <= 0:
        check_affine(None, path)
    stream.seek(0)
    return nib.MGHImage.from_stream(stream)


def from_nibabel(image: Any, source: str | PathLike[str]) -> Volume:
    try:
        check_shape(tuple(map(int, image.shape)), source)
    except UnsupportedError as error:
        with suppress(Exception):  # It is only for a picture.
            error.first_volume = from_nibabel(image.slicer[:, :, :, 0], source)
        raise
    affine = image.affine
    if isinstance(image.header, nib.Nifti1Header) and affine is not None:
        affine = _stated_affine(image.header)
    affine = check_affine(affine, source)
    if image.get_data_dtype().kind not in "iuf":
        raise UnsupportedError(source, "The voxels are colours or complex numbers, not a magnitude image.")
    return Volume(np.asarray(image.dataobj, dtype=np.float32).reshape(image.shape[:3]), affine)


def _stated_affine(header: nib.Nifti1Header) -> np.ndarray | None:
    """In millimetres. nibabel's own prefers an empty sform to a good qform, and invents one if there is neither."""
    scale = _MM_PER_UNIT_CODE.get(int(header["xyzt_units"]) & _SPACE_UNIT_BITS, 1.0)
    for form in (header.get_sform, header.get_qform):
        if is_affine(affine := form(coded=True)[0]):
            return np.diag([scale, scale, scale, 1.0]) @ affine
    return None


def write_nifti(image: nib.Nifti1Image, path: Path) -> None:
    data = image.to_bytes()
    path.write_bytes(igzip.compress(data, 1, mtime=0) if path.suffix.lower() == ".gz" else data)
