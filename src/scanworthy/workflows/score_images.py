"""`rank score` and `rank best`."""

import bisect
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scanworthy.errors import InputError, UsageError
from scanworthy.files import PAGE_MARK, refuse_foreign, replacing
from scanworthy.images.clips import find_pictures, pick_frames, read_frames
from scanworthy.progress import count, say, track
from scanworthy.rank import Ranker, Score, best
from scanworthy.tables import claim_table, write_table

COLUMNS = ("path", "frame", "score", "spread", "rank", "unfamiliar", "error", "time_s")
_BEST_COLUMNS = ("frame", "time_s", "score", "spread", "unfamiliar", "frozen", "best", "file")
_BEST_FILE = re.compile(r"best-\d+_frame-\d+\.png")


def score_files(inputs: Sequence[Path], ranker: Ranker, out: Path, report: bool = False) -> list[dict[str, Any]]:
    """Write a row for each still and frame, and one for each file that cannot be read. Returns the rows."""
    claim_table(out, b"unfamiliar")
    if report:
        refuse_foreign(out.with_suffix(".html"), PAGE_MARK)
    files = find_pictures(inputs)
    if not files or not any(path.exists() for path in inputs):
        raise UsageError(f"There is no still or clip at {', '.join(map(str, inputs))}.")
    rows = []
    for file in track(files, "Scoring"):
        blank = dict.fromkeys(COLUMNS, "") | {"path": str(file)}
        try:
            # A clip that breaks off gets no scores at all, so that its rest is not taken for the whole.
            frames = count(read_frames(file, ranker.crop), f"{file.name}, frames")
            rows += [blank | _cells(ranker.score_frame(frame)) for frame in frames]
        except InputError as error:
            say(str(error))
            rows.append(blank | {"error": error.finding})
    ranked = [row for row in rows if row["unfamiliar"] is False]
    rising = sorted(row["score"] for row in ranked)
    for row in ranked:
        row["rank"] = len(rising) - bisect.bisect_right(rising, row["score"]) + 1
    write_table(out, COLUMNS, rows)
    if report:
        from scanworthy.reports.ranking import write_gallery

        write_gallery(rows, ranker.crop, out.with_suffix(".html"))
    return rows


def pick_best(clip: Path, ranker: Ranker, out: Path, top: int) -> list[dict[str, Any]]:
    """Write the best frames, `frames.csv` and `quality.png` into `out`. Returns the best frames' rows."""
    from scanworthy.reports.timeline import write_timeline

    table, plot = out / "frames.csv", out / "quality.png"
    refuse_foreign(table, b"unfamiliar,frozen")
    refuse_foreign(plot, b"Matplotlib")
    earlier = [file for file in out.glob("best-*") if _BEST_FILE.fullmatch(file.name)]
    if any(file.exists() and file.samefile(clip) for file in (plot, *earlier)):
        raise UsageError(f"{clip} would be replaced; choose another --out.")
    moments = best.watch(count(read_frames(clip, ranker.crop), "Frames"), ranker)
    chosen, frozen = best.choose(moments, top), best.frozen(moments)
    rows: list[dict[str, Any]] = [
        _cells(moment.score) | {"frozen": bool(held), "best": "", "file": ""}
        for moment, held in zip(moments, frozen, strict=True)
    ]
    for place, index in enumerate(chosen, 1):
        rows[index] |= {"best": place, "file": f"best-{place}_frame-{index}.png"}
    for file in earlier:
        file.unlink()
    for frame in pick_frames(clip, [moments[index].score.frame for index in chosen], ranker.crop):
        with replacing(out / rows[frame.index or 0]["file"]) as scratch:
            frame.picture.save(scratch)
    write_table(table, _BEST_COLUMNS, rows)
    write_timeline([moment.score for moment in moments], frozen, chosen, plot)
    return [rows[index] for index in chosen]


def _cells(score: Score) -> dict[str, Any]:
    return {
        "frame": "" if score.frame is None else score.frame,
        "time_s": "" if score.frame is None or score.time_s is None else round(score.time_s, 4),
        "score": round(score.score, 6),
        "spread": round(score.spread, 6),
        "unfamiliar": score.unfamiliar,
    }
