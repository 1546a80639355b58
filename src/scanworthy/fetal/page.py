"""The page of a fetal check: the best frames, and then every plane from best to worst."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scanworthy.concepts import OTHER
from scanworthy.fetal.pipeline import PLANES
from scanworthy.images.frames.frame import Crop
from scanworthy.reports.pages import write_page
from scanworthy.reports.thumbnails import evenly, thumbnails

_MOST_BEST = 240
_MOST_PER_PLANE = 100


def write_report(rows: Sequence[Mapping[str, Any]], crop: Crop | None, path: Path) -> None:
    """`rows` are those of `fetal check`, with their `source`, `axes` and `criteria`."""
    read = [row for row in rows if not row["error"]]
    best = sorted((row for row in read if row["best"]), key=lambda row: (row["source"], PLANES.index(row["plane"])))
    ordered = sorted(read, key=lambda row: -row.get("score", 0))
    planes = {
        name: evenly([row for row in ordered if row["plane"] == name], _MOST_PER_PLANE) for name in (*PLANES, OTHER)
    }
    shown = [*best[:_MOST_BEST], *(row for same in planes.values() for row in same)]
    write_page(
        "fetal/templates/fetal.html",
        path,
        best=best[:_MOST_BEST],
        best_count=len(best),
        planes={name: same for name, same in planes.items() if same},
        counts=Counter(row["plane"] for row in read),
        errors=[row for row in rows if row["error"]],
        pictures=thumbnails(((row["path"], row["frame"]) for row in shown), crop, 400),
    )
