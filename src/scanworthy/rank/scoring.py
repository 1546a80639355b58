"""`rank score` and `rank best`."""

import bisect
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scanworthy.batch.pictures import Rows, frame_cells, run_pictures
from scanworthy.batch.records import RECORDS, Records
from scanworthy.batch.runner import Parallelism
from scanworthy.cores import in_threads
from scanworthy.errors import UsageError
from scanworthy.images.frames.freezes import frozen_frames
from scanworthy.images.frames.read import pick_frames, read_frames
from scanworthy.models.cache import load_once
from scanworthy.models.folder import fingerprint
from scanworthy.outputs import Outputs
from scanworthy.progress import count
from scanworthy.rank import Ranker, Score, best_frames
from scanworthy.rank.ranker import KIND, strongest
from scanworthy.tables.writing import claim_table, write_table

COLUMNS = ("path", "frame", "score", "spread", "rank", "unfamiliar", "error", "time_s")
_BEST_COLUMNS = ("frame", "time_s", "score", "spread", "unfamiliar", "frozen", "best", "file")
_BEST_FILE = re.compile(r"best-\d+_frame-\d+\.png")


def score_files(
    inputs: Sequence[Path], model: Path, out: Path, parallelism: Parallelism, crop: str | None, seed: int, report: bool
) -> Rows:
    """Write a row for each still and frame, and one for each file that cannot be read. Returns the rows."""
    outputs, gallery = claim_table(out, "rank score", rb"^path.frame.score.spread.rank.unfamiliar"), f"{out.stem}.html"
    outputs.claim_page(gallery, "Ranking", report)
    version = fingerprint(model, KIND)
    load: Callable[[], Ranker] = partial(load_once, version, Ranker.load, model.absolute(), crop=crop, seed=seed)
    (ranker := load()).announced().refuse_volumes()
    columns = [*COLUMNS, *(["drivers", *ranker.usual] if ranker.usual else [])]

    def write(rows: Rows) -> None:
        ranked = [row for row in rows if row.get("unfamiliar") is False]
        rising = sorted(row["score"] for row in ranked)
        for row in ranked:
            row["rank"] = len(rising) - bisect.bisect_right(rising, row["score"]) + 1
        with outputs.writing(out.name) as table:
            write_table(table, columns, (dict.fromkeys(columns, "") | row for row in rows))
        if report:
            from scanworthy.rank.gallery import write_gallery

            with outputs.writing(gallery) as page:
                write_gallery(rows, ranker, page)
        else:
            outputs.remove(gallery)

    records = Records(out.with_name(f".{out.name}{RECORDS}").absolute(), outputs)
    return run_pictures(inputs, partial(_rows_of, load), repr((crop, seed, version)), records, parallelism, write)


def _rows_of(load: Callable[[], Ranker], file: Path) -> Rows:
    ranker = load().silenced
    frames = count(read_frames(file, ranker.crop), f"{file.name}, frames")
    return [_cells(score) for score in in_threads(ranker.score_frame, frames)]


def pick_best(clip: Path, ranker: Ranker, out: Path, top: int) -> list[dict[str, Any]]:
    """Write the best frames, `frames.csv` and `quality.png` into `out`. Returns the best frames' rows."""
    from scanworthy.rank.timeline import write_timeline

    outputs, table, plot = Outputs(out, "rank best"), "frames.csv", "quality.png"
    earlier = [file.name for file in out.glob("best-*") if _BEST_FILE.fullmatch(file.name)]
    if outputs.adopt(table, b"^frame,time_s,score,spread,unfamiliar,frozen"):
        for name in (plot, *_BEST_FILE.findall((out / table).read_text(encoding="utf-8"))):
            outputs.adopt(name, b"")
    outputs.claim(table)
    outputs.claim(plot)
    if any((out / name).exists() and (out / name).samefile(clip) for name in (plot, *earlier)):
        raise UsageError(f"{clip} would be replaced; choose another --out.")
    moments = best_frames.watch(count(read_frames(clip, ranker.crop), "Frames"), ranker)
    chosen, frozen = best_frames.choose(moments, top), frozen_frames([moment.glance for moment in moments])
    rows: list[dict[str, Any]] = [
        _cells(moment.score) | {"frozen": bool(held), "best": "", "file": ""}
        for moment, held in zip(moments, frozen, strict=True)
    ]
    for place, index in enumerate(chosen, 1):
        rows[index] |= {"best": place, "file": f"best-{place}_frame-{index}.png"}
        outputs.claim(rows[index]["file"])
    for name in earlier:
        outputs.remove(name)
    for frame in pick_frames(clip, [moments[index].score.frame for index in chosen], ranker.crop):
        with outputs.writing(rows[frame.index or 0]["file"], reusable=True) as path:
            frame.picture.save(path)
    with outputs.writing(table) as path:
        write_table(path, _BEST_COLUMNS, rows)
    with outputs.writing(plot) as path:
        write_timeline([moment.score for moment in moments], frozen, chosen, path)
    return [rows[index] for index in chosen]


def _cells(score: Score) -> dict[str, Any]:
    cells = {name: round(value, 4) for name, value in score.properties.items()} | frame_cells(score.frame, score.time_s)
    cells |= {"score": round(score.score, 6), "spread": round(score.spread, 6), "unfamiliar": score.unfamiliar}
    return cells | ({"drivers": strongest(score.effects)} if score.effects else {})
