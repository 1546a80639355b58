"""The page of a fetal check: examinations, clips, and the two ends of each plane's ranking."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scanworthy.batch.pictures import Rows
from scanworthy.concepts import OTHER
from scanworthy.fetal.examinations import Examination
from scanworthy.fetal.panes import Panes
from scanworthy.fetal.pipeline import NO_PICTURE
from scanworthy.fetal.result import BIOMETRY_PLANES, PLANES
from scanworthy.reports.pages import data_url, write_page
from scanworthy.reports.thumbnails import evenly

_PICTURED_EXAMINATIONS, _MOST_EXAMINATIONS = 60, 2000
_MOST_CLIPS = 30
_EACH_END = 12
_MOST_OTHER = 24
_MOST_DOTS = 1500
_SIDE, _OTHER_SIDE = 640, 112


@dataclass(frozen=True)
class _Timeline:
    """A clip's `rows`, thinned. `clock` is the column that gives their times, and `end` the last of those."""

    path: str
    rows: Rows
    best: Rows
    clock: str
    end: float


def write_report(rows: Rows, examinations: Sequence[Examination], panes: Panes, path: Path) -> None:
    """`rows` are those of `fetal check`."""
    read = [row for row in rows if not row["error"]]
    by_clip = [list(own) for _, own in itertools.groupby(read, lambda row: row["frame"] != "" and row["path"])]
    clips = [own for own in by_clip if own[0]["frame"] != ""]
    timelines = [_timeline(own) for own in clips[:_MOST_CLIPS]]
    counted = [row for row in _without_repeats(read) if not row["brief"]]
    ranked = sorted((row for row in counted if "score" in row), key=lambda row: -row["score"])
    ends = {plane: _ends(same) for plane in PLANES if (same := [row for row in ranked if row["plane"] == plane])}
    others = evenly([row for row in counted if row["plane"] == OTHER and row["reason"] != NO_PICTURE], _MOST_OTHER)
    # Those that need a look come first.
    listed = sorted(examinations, key=lambda one: (-len(one.missing), len(one.fit)))[:_MOST_EXAMINATIONS]
    shown = itertools.chain(
        *(one.best.values() for one in listed[:_PICTURED_EXAMINATIONS]),
        *(timeline.best for timeline in timelines),
        *(top + bottom for top, bottom in ends.values()),
        others,
    )
    for row, picture, (left, top, right, bottom) in panes.of(shown):
        # What is no known plane may be a form after all, so it is too small to read.
        picture.thumbnail((_OTHER_SIDE if row["plane"] == OTHER else _SIDE,) * 2)
        row |= {"url": data_url(picture), "view": (left, top, right - left, bottom - top)}
    write_page(
        "fetal/templates/fetal.html",
        path,
        biometry_planes=BIOMETRY_PLANES,
        examinations=examinations,
        listed=listed,
        pictured=_PICTURED_EXAMINATIONS,
        timelines=timelines,
        clips=len(clips),
        ends=ends,
        others=others,
        counts=Counter(row["plane"] for row in counted),
        reasons=Counter(row["reason"] for row in counted if row["reason"]).most_common(),
        errors=[row for row in rows if row["error"]],
    )


def _timeline(rows: Rows) -> _Timeline:
    clock = "time_s" if all(row["time_s"] != "" for row in rows) else "frame"
    best = sorted((row for row in rows if row["best"]), key=lambda row: PLANES.index(row["plane"]))
    return _Timeline(rows[0]["path"], evenly(rows, _MOST_DOTS), best, clock, rows[-1][clock] or 1)


def _without_repeats(rows: Rows) -> Rows:
    """A picture that is held for several frames is one picture."""
    last: dict[tuple[str, Any], tuple[Any, ...]] = {}
    kept = []
    for row in rows:
        said = row["plane"], row.get("score"), row.get("p_plane"), row["frozen"]
        if last.get(place := (row["path"], row["pane"])) != said or not (row["frozen"] or "score" in row):
            kept.append(row)
        last[place] = said
    return kept


def _ends(ranked: Rows) -> tuple[Rows, Rows]:
    return (ranked, []) if len(ranked) <= 2 * _EACH_END else (ranked[:_EACH_END], ranked[-_EACH_END:])
