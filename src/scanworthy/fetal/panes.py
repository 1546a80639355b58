"""The pictures of some rows, each cut to the sector that was judged. Files are read again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from scanworthy.fetal.pipeline import NO_PICTURE
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import pick_frames
from scanworthy.images.frames.sectors import Box, find_sectors
from scanworthy.progress import track


@dataclass(frozen=True)
class Panes:
    crop: Crop | None
    finds_sector: bool

    def of(self, rows: Iterable[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Image.Image, Box]]:
        """With where each lies in its frame. A screen with no ultrasound may be a form with a name, and is left out."""
        by_file: dict[str, dict[int | None, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
        for row in {id(row): row for row in rows if row["reason"] != NO_PICTURE}.values():
            by_file[row["path"]][None if row["frame"] == "" else row["frame"]].append(row)
        for path in track(list(by_file), "Drawing"):
            for frame in pick_frames(Path(path), by_file[path], self.crop):
                own = by_file[path][frame.index]
                sectors = find_sectors(frame.picture, split=own[0]["pane"] != "") if self.finds_sector else []
                for row in own:
                    if sectors:
                        yield row, (sector := sectors[row["pane"] or 0]).cut(frame.picture), sector.box
                    else:
                        yield row, frame.picture, (0, 0, *frame.picture.size)
