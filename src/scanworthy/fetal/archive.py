"""`fetal check`: stills and clips in; a table and a page out."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from scanworthy import concepts
from scanworthy.batch.pictures import Rows, frame_cells, run_pictures
from scanworthy.batch.records import RECORDS, Records
from scanworthy.batch.runner import Parallelism
from scanworthy.fetal.pipeline import Result, check_frames, load_model
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import read_frames
from scanworthy.models.cache import load_once
from scanworthy.models.folder import fingerprint
from scanworthy.outputs import Outputs
from scanworthy.progress import count
from scanworthy.tables.writing import write_table

_TABLE, _PAGE = "frames.csv", "index.html"
_NUMBERS = ("score", "p_transthalamic", "long_axis_px", "short_axis_px", "magnification", "angle_deg")
_POINTS = tuple(f"{axis}_{end}" for axis in ("long", "short") for end in ("x1", "y1", "x2", "y2"))


def check_pictures(
    inputs: Sequence[Path], out: Path, folder: Path, crop: Crop | None, report: bool, parallelism: Parallelism
) -> Rows:
    (outputs := Outputs(out, "fetal check")).claim(_TABLE, b"^path,frame,plane,score,p_transthalamic,")
    outputs.claim_page(_PAGE, "Fetal ultrasound check", report)
    version = fingerprint(folder, concepts.KIND)
    schema = load_once(version, load_model, folder.absolute()).schema
    further = ["in_view", "unshadowed", *(f"p_{name}" for name in schema.labelled if name != "transthalamic")]
    columns = ["path", "frame", "plane", *_NUMBERS, *further, "missed", "best", "frozen", *_POINTS, "time_s", "error"]

    def write(rows: Rows) -> None:
        _mark_best(rows)
        with outputs.writing(_TABLE) as table:
            write_table(table, columns, (dict.fromkeys(columns, "") | row for row in rows))
        if report:
            from scanworthy.fetal.page import write_report

            with outputs.writing(_PAGE) as page:
                write_report(rows, crop, page)
        else:
            outputs.remove(_PAGE)

    rows_of, records = partial(_rows_of, folder.absolute(), version, crop), Records((out / RECORDS).absolute(), outputs)
    return run_pictures(inputs, rows_of, f"{version} {crop}", records, parallelism, write)


def _rows_of(folder: Path, version: str, crop: Crop | None, file: Path) -> Rows:
    model = load_once(version, load_model, folder)
    return [_row(result, model.schema) for result in check_frames(count(read_frames(file, crop), "Frames"), model)]


def _row(result: Result, schema: concepts.Schema) -> dict[str, Any]:
    row = frame_cells(result.frame, result.time_s) | {"plane": result.plane, "frozen": result.frozen}
    known = result.properties
    numbers = {name: getattr(result, name) for name in _NUMBERS}
    numbers |= {"in_view": known.get(f"{result.plane}_in_view"), "unshadowed": known.get("unshadowed")}
    for name, owner in schema.labelled.items():
        numbers.setdefault(f"p_{name}", known.get(name) if owner in ("", result.plane) else None)
    if result.axes:
        row |= {name: round(value, 1) for name, value in zip(_POINTS, sum(result.points, ()), strict=False)}
        row["axes"] = [round(value, 1) for value in astuple(result.axes)]
    row |= {name: round(value, 4) for name, value in numbers.items() if value is not None}
    criteria = {criterion.name: criterion.met for criterion in result.criteria}
    return row | {"criteria": criteria, "missed": "; ".join(name for name, met in criteria.items() if not met)}


def _mark_best(rows: Rows) -> None:
    """The best live frame of each plane in each clip, and the best still of each plane in each folder."""
    best: dict[tuple[str, str], dict[str, Any]] = {}
    for row in (row for row in rows if not row["error"]):
        row["best"] = False
        row["source"] = row["path"] if row["frame"] != "" else str(Path(row["path"]).parent)
        if "score" in row and not row["frozen"]:
            key = row["source"], row["plane"]
            best[key] = max(best.get(key, row), row, key=lambda row: row["score"])
    for row in best.values():
        row["best"] = True
