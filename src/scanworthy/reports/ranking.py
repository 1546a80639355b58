"""A gallery from best to worst."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scanworthy.images.clips import pick_frames
from scanworthy.images.frame import Crop
from scanworthy.progress import track
from scanworthy.reports.pages import data_url, write_page

_MOST_RANKED = 1000
_MOST_UNFAMILIAR = 200
_THUMBNAIL = (256, 256)
_Row = Mapping[str, Any]


def write_gallery(rows: Sequence[_Row], crop: Crop | None, path: Path) -> None:
    """`rows` are those of `rank score`. Files are read again, so that scoring need keep no pictures."""
    ranked = sorted((row for row in rows if row["rank"]), key=lambda row: row["rank"])
    unfamiliar = [row for row in rows if row["unfamiliar"]]
    shown = _spread(ranked, _MOST_RANKED), _spread(unfamiliar, _MOST_UNFAMILIAR)
    by_file = defaultdict(list)
    for row in shown[0] + shown[1]:
        by_file[row["path"]].append(None if row["frame"] == "" else row["frame"])
    pictures = {}
    for file in track(list(by_file), "Drawing the gallery"):
        for frame in pick_frames(Path(file), by_file[file], crop):
            frame.picture.thumbnail(_THUMBNAIL)
            pictures[file, "" if frame.index is None else frame.index] = data_url(frame.picture)
    write_page(
        "gallery.html",
        path,
        ranked=shown[0],
        unfamiliar=shown[1],
        counts={"ranked": len(ranked), "unfamiliar": len(unfamiliar)},
        errors=[row for row in rows if row["error"]],
        pictures=pictures,
        names={file: Path(*Path(file).parts[-2:]) for file in by_file},
    )


def _spread(rows: list[_Row], most: int) -> list[_Row]:
    return [rows[index] for index in np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
