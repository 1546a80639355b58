"""What a DICOM file holds, from its header alone."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydicom import Dataset

_DEFLATED = "1.2.840.10008.1.2.1.99"
# No tag that names a patient is ever read.
_TAGS = [
    "SOPInstanceUID", "SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "Modality", "ImageType",
    "EchoNumbers", "Rows", "Columns", "NumberOfFrames", "ImagePositionPatient", "ImageOrientationPatient",
    "PhotometricInterpretation",
]  # fmt: skip


@dataclass(frozen=True)
class Instance:
    """One DICOM file's header. Files with the same `stack` make one volume.

    A file is `plain` if it has a preamble and is not deflated.
    """

    path: Path
    uid: str
    stack: tuple[int, str, str, str]
    series: str
    modality: str
    shape: tuple[int, int, int]
    position_mm: tuple[float, ...]
    orientation: tuple[float, ...]
    inverted: bool
    plain: bool


def read_instance(path: Path) -> Instance | None:
    """None for a DICOM file that holds no picture, such as a DICOMDIR or a report."""
    from pydicom.filereader import read_partial  # Slow to import, and most runs meet no DICOM.
    from pydicom.tag import Tag

    tags: list[int] = list(map(Tag, _TAGS))
    last = int(max(tags))
    # pydicom's warnings quote header values.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        # Most of a header comes after these tags: private ones, and those of each frame.
        header = read_partial(file, lambda tag, *_, **__: int(tag) > last, force=True, specific_tags=tags)
        if "Rows" not in header:
            kind = header.file_meta.get("MediaStorageSOPClassUID")
            if kind is None or "Image Storage" in kind.name:
                raise ValueError("the DICOM header is incomplete")
            return None
        number = header.get("SeriesNumber")
        return Instance(
            path=path,
            uid=str(header.get("SOPInstanceUID") or path),
            stack=(
                int(number or 0),
                str(header.get("SeriesInstanceUID")),
                str(header.get("EchoNumbers")),
                str(header.get("ImageType")),
            ),
            series=f"{'' if number is None else number} {header.get('SeriesDescription') or ''}".strip(),
            modality=str(header.get("Modality") or "MR"),
            shape=(header.Columns, header.Rows, int(header.get("NumberOfFrames") or 1)),
            position_mm=tuple(map(float, header.get("ImagePositionPatient") or ())),
            orientation=tuple(map(float, header.get("ImageOrientationPatient") or ())),
            inverted=header.get("PhotometricInterpretation") == "MONOCHROME1",
            plain=bool(header.preamble) and header.file_meta.get("TransferSyntaxUID") != _DEFLATED,
        )


def read_dataset(path: Path, with_pixels: bool = True) -> Dataset:
    """Also a file without a preamble, which gets the transfer syntax that it was found to have."""
    import pydicom

    data = pydicom.dcmread(path, stop_before_pixels=not with_pixels, force=True)
    if "TransferSyntaxUID" not in data.file_meta:
        implicit, little_endian = data.original_encoding
        explicit = pydicom.uid.ExplicitVRLittleEndian if little_endian else pydicom.uid.ExplicitVRBigEndian
        data.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian if implicit else explicit
    return data


def functional_group(data: Dataset, name: str, frame: int = 0) -> Any:
    """A group of an enhanced file, whether the frame's own or shared; empty if there is none."""
    own, shared = data.get("PerFrameFunctionalGroupsSequence"), data.get("SharedFunctionalGroupsSequence")
    return ((own and own[frame].get(name)) or (shared and shared[0].get(name)) or [{}])[0]
