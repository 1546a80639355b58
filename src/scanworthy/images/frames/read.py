"""One way in for every still and clip."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from PIL import Image

from scanworthy.errors import InputError, reading
from scanworthy.images.dicom_header import read_instance
from scanworthy.images.folders import Found, is_dicom
from scanworthy.images.frames.frame import AUTO, Crop, Frame, Stored
from scanworthy.images.frames.sectors import Sector, largest_sector
from scanworthy.images.frames.stills import read_pages
from scanworthy.images.frames.video import read_video

MAX_FRAMES = 1_000_000
_OPENING_FRAMES = 180
_STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp")
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
UNREAD_PICTURES = re.compile(
    r"\.(png|jpe?g|tiff?|dcm\.gz|mp4|avi|hei[cf]|avif|jp2|p[gp]m|flv|3gp|m2?ts|ogv|mvl|vol|nii|nrrd|mh[ad]"
    r"|zip|tar|tgz|7z|rar)\b"
)


def pictures_among(listed: Iterable[Found]) -> list[Path]:
    """Every file that is named, and the stills and clips in the folders."""
    return [found.path for found in listed if _is_wanted(found)]


def _is_wanted(found: Found) -> bool:
    if found.named or found.problem or found.path.suffix.lower() in (*_STILL_SUFFIXES, *_VIDEO_SUFFIXES):
        return True
    try:
        if not found.path.is_file() or not is_dicom(found.path):
            return False
        return read_instance(found.path) is not None
    except Exception:  # Reading it will say why.
        return True


def read_frames(path: Path, crop: Crop | None = None) -> Iterator[Frame]:
    """Each frame in turn, cropped to `crop` and to any ultrasound region that the file states.

    Whatever goes wrong is an InputError, which in a clip can come after some frames.
    """
    with reading(path):
        if crop == AUTO:
            # A clip has one sector, so that its frames stay alike in size and place.
            opening = itertools.islice(read_frames(path), 0, _OPENING_FRAMES, _OPENING_FRAMES // 12)
            sector = required_sector([frame.picture for frame in opening], path)
        for stored in _read(path):
            if stored.index == MAX_FRAMES:
                raise InputError(path, f"The clip is above the limit of {MAX_FRAMES:,} frames; split it.")
            yield stored.shown(None, path).within(sector) if crop == AUTO else stored.shown(crop, path)


def required_sector(pictures: Sequence[Image.Image], source: str | Path) -> Sector:
    """Round all the panes. A picture with none is refused, as it may be a form that names the patient."""
    if sector := largest_sector(*pictures, split=False):
        return sector
    raise InputError(source, "No ultrasound picture was found in it, and --crop auto keeps only that.")


def _read(path: Path) -> Iterator[Stored]:
    suffix = path.suffix.lower()
    if is_dicom(path):
        from scanworthy.images.frames.cine import read_cine

        yield from read_cine(path)
        return
    if suffix not in (*_STILL_SUFFIXES, *_VIDEO_SUFFIXES):
        raise InputError(path, "This is not a PNG, JPEG, TIFF, DICOM or video file.")
    with path.open("rb") as stream:
        yield from read_video(stream, path) if suffix in _VIDEO_SUFFIXES else read_pages(path)


class EvenSample[T]:
    """Up to `most` items, evenly spread over a stream whose length is not known beforehand."""

    def __init__(self, most: int) -> None:
        self.kept: list[T] = []
        self._most, self._stride = most, 1

    def wants(self, index: int) -> bool:
        return index % self._stride == 0

    def add(self, item: T) -> None:
        self.kept.append(item)
        if len(self.kept) > self._most:
            self.kept, self._stride = self.kept[::2], 2 * self._stride


def pick_frames(path: Path, indices: Iterable[int | None], crop: Crop | None) -> Iterator[Frame]:
    """The frames with these indices, in the file's order. Reading stops after the last of them."""
    wanted = set(indices)
    for frame in read_frames(path, crop):
        if frame.index in wanted:
            yield frame
            wanted.remove(frame.index)
        if not wanted:
            return
