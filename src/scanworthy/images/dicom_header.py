"""What a DICOM file holds, from its header alone."""

import warnings
from dataclasses import dataclass
from pathlib import Path

# No tag that names a patient is ever read.
_TAGS = [
    "SOPInstanceUID", "SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "Modality", "ImageType",
    "EchoNumbers", "Rows", "Columns", "NumberOfFrames", "ImagePositionPatient", "ImageOrientationPatient",
]  # fmt: skip


Place = tuple[tuple[float, ...], tuple[float, ...]]  # A slice's position in millimetres, and its orientation.


@dataclass(frozen=True)
class Instance:
    """One DICOM file's header. Files with the same `stack` make one volume."""

    path: Path
    uid: str
    stack: tuple[int, str, str, str]
    series: str
    modality: str
    shape: tuple[int, int, int]
    position_mm: tuple[float, ...]
    orientation: tuple[float, ...]


def read_instance(path: Path) -> Instance | None:
    """None for a DICOM file that holds no picture, such as a DICOMDIR or a report."""
    import pydicom  # Slow to import, and most runs meet no DICOM.

    with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote header values.
        header = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=_TAGS, force=True)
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
        )


def read_frame_places(path: Path) -> list[Place]:
    """Of each frame of an enhanced file; nothing for another kind."""
    import pydicom

    with warnings.catch_warnings(action="ignore"):
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        shared = (header.get("SharedFunctionalGroupsSequence") or [{}])[0]

        def numbers(frame: pydicom.Dataset, group: str, name: str) -> tuple[float, ...]:
            return tuple(map(float, (frame.get(group) or shared.get(group) or [{}])[0].get(name) or ()))

        return [
            (
                numbers(frame, "PlanePositionSequence", "ImagePositionPatient"),
                numbers(frame, "PlaneOrientationSequence", "ImageOrientationPatient"),
            )
            for frame in header.get("PerFrameFunctionalGroupsSequence") or ()
        ]
