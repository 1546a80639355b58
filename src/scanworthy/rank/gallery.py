"""A gallery from best to worst."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scanworthy.rank.ranker import NO_BETTER_THAN_CHANCE, Ranker
from scanworthy.reports.pages import write_page
from scanworthy.reports.thumbnails import evenly, thumbnails

_MOST_RANKED = 1000
_MOST_UNFAMILIAR = 200


def write_gallery(rows: Sequence[Mapping[str, Any]], ranker: Ranker, path: Path) -> None:
    """`rows` are those of `rank score`."""
    ranked = sorted((row for row in rows if row.get("rank")), key=lambda row: row["rank"])
    unfamiliar = [row for row in rows if row.get("unfamiliar")]
    shown = evenly(ranked, _MOST_RANKED), evenly(unfamiliar, _MOST_UNFAMILIAR)
    write_page(
        "rank/templates/gallery.html",
        path,
        caution="" if ranker.beats_chance else NO_BETTER_THAN_CHANCE,
        ranked=shown[0],
        unfamiliar=shown[1],
        counts={"ranked": len(ranked), "unfamiliar": len(unfamiliar)},
        errors=[row for row in rows if row["error"]],
        pictures=thumbnails(((row["path"], row["frame"]) for row in shown[0] + shown[1]), ranker.crop, 256),
    )
