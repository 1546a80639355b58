"""Small pictures of frames. Files are read again, so that scoring need keep none."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import pick_frames
from scanworthy.progress import track
from scanworthy.reports.pages import data_url

Place = tuple[str, int | str]  # A path, and a frame or "" for a still: as a table has them.


@dataclass(frozen=True)
class Thumbnail:
    """`size` is the frame's own."""

    url: str
    size: tuple[int, int]
    name: str


def thumbnails(places: Iterable[Place], crop: Crop | None, side: int) -> dict[Place, Thumbnail]:
    by_file = defaultdict(set)
    for path, frame in places:
        by_file[path].add(frame if isinstance(frame, int) else None)
    drawn = {}
    for path in track(list(by_file), "Drawing"):
        for shown in pick_frames(Path(path), by_file[path], crop):
            size, name = shown.picture.size, Path(*Path(path).parts[-2:]).as_posix()
            shown.picture.thumbnail((side, side))
            frame, ending = ("", "") if shown.index is None else (shown.index, f" · frame {shown.index}")
            drawn[path, frame] = Thumbnail(data_url(shown.picture), size, name + ending)
    return drawn


def evenly[T](items: Sequence[T], most: int) -> list[T]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
