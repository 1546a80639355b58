"""`fetal check`: stills and clips in; tables and a page out."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from scanworthy import concepts
from scanworthy.batch.pictures import Rows, frame_cells, run_pictures
from scanworthy.batch.records import RECORDS, Records
from scanworthy.batch.runner import Parallelism
from scanworthy.fetal import biometry, clips, criteria, examinations
from scanworthy.fetal.panes import Panes
from scanworthy.fetal.pipeline import check_frames, checked_options, load_model
from scanworthy.fetal.result import Result
from scanworthy.files import short_digest
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import read_frames
from scanworthy.models.cache import load_once
from scanworthy.models.folder import fingerprint
from scanworthy.outputs import Outputs
from scanworthy.progress import count
from scanworthy.tables.writing import write_table

_TABLE, _EXAMINATIONS, _PAGE, _EXPORTED = "frames.csv", "examinations.csv", "index.html", "best"
_NUMBERS = ("score", "p_transthalamic", "long_axis_px", "short_axis_px", "magnification", "angle_deg", "p_plane")
_POINTS = tuple(f"{axis}_{end}" for axis in ("long", "short") for end in ("x1", "y1", "x2", "y2"))


def check_pictures(
    inputs: Sequence[Path],
    out: Path,
    folder: Path,
    parallelism: Parallelism,
    *,
    crop: str | None = None,
    pixel_mm: float | None = None,
    report: bool = True,
    export: bool = False,
) -> Rows:
    version = fingerprint(folder, concepts.KIND)
    model = load_once(version, load_model, folder.absolute())
    panes = Panes(checked_options(model, crop, pixel_mm), model.finds_sector)
    (outputs := Outputs(out, "fetal check")).claim(_TABLE, b"^path,frame,plane,score,p_transthalamic,")
    outputs.claim(_EXAMINATIONS)
    outputs.claim_page(_PAGE, "Fetal ultrasound check", report)

    def write(rows: Rows) -> None:
        gathered, columns = examinations.gather(rows), _columns(model.schema)
        with outputs.writing(_TABLE) as table:
            write_table(table, columns, (dict.fromkeys(columns, "") | row for row in rows))
        _export([row for one in gathered for row in one.best.values()] if export else [], panes, outputs)
        with outputs.writing(_EXAMINATIONS) as table:
            write_table(table, examinations.COLUMNS, (one.cells() for one in gathered))
        if report:
            from scanworthy.fetal.page import write_report

            with outputs.writing(_PAGE) as page:
                write_report(rows, gathered, panes, page)
        else:
            outputs.remove(_PAGE)

    rows_of = partial(_rows_of, folder.absolute(), version, panes.crop, pixel_mm)
    records = Records((out / RECORDS).absolute(), outputs)
    return run_pictures(inputs, rows_of, f"{version} {panes.crop} {pixel_mm}", records, parallelism, write)


def _columns(schema: concepts.Schema) -> list[str]:
    return [
        *("path", "frame", "plane", *_NUMBERS, "reason", "pane", "examination", "missed", "best", "frozen", "brief"),
        *(f"{name}_mm" for name in biometry.MEASURES),
        *dict.fromkeys(criteria.COLUMNS.values()),
        *schema.landmarks,
        *(f"p_{name}" for name in schema.labelled if name not in ("transthalamic", "standard")),
        *(*_POINTS, "time_s", "error"),
    ]


def _rows_of(folder: Path, version: str, crop: Crop | None, pixel_mm: float | None, file: Path) -> Rows:
    model = load_once(version, load_model, folder)
    results = check_frames(count(read_frames(file, crop), "Frames"), model, pixel_mm)
    best, study = clips.best(result for result in results if result.frame is not None), examinations.study_of(file)
    return [
        _row(result, model.schema) | {"best": best.get(result.plane) is result, "study": study} for result in results
    ]


def _row(result: Result, schema: concepts.Schema) -> dict[str, Any]:
    """The cells of the table, and the `axes`, `spots` and `criteria` that the page draws."""
    row = frame_cells(result.frame, result.time_s) | {"pane": "" if result.pane is None else result.pane}
    row |= {name: getattr(result, name) for name in ("plane", "reason", "frozen", "brief")}
    known, numbers = result.properties, {name: getattr(result, name) for name in _NUMBERS}
    numbers |= {criteria.COLUMNS[criterion.name]: criterion.degree for criterion in result.criteria}
    numbers |= {name: known[f"{name}_visible"] for name, owner in schema.landmarks.items() if owner == result.plane}
    for name, owner in schema.labelled.items():
        numbers.setdefault(f"p_{name}", known.get(name) if owner in ("", result.plane) else None)
    if result.axes:
        row |= {name: round(value, 1) for name, value in zip(_POINTS, sum(result.points, ()), strict=False)}
        row["axes"] = [round(value, 1) for value in astuple(result.axes)]
        row["spots"] = [[name, round(x), round(y)] for name, spots in result.landmarks.items() for x, y in spots]
    row |= {name: round(value, 4) for name, value in numbers.items() if value is not None}
    row |= {f"{name}_mm": round(value, 1) for name, value in result.biometry_mm.items()}
    row["criteria"] = [[one.name, round(one.degree, 4), one.limit, one.met] for one in result.criteria]
    return row | {"missed": "; ".join(criterion.name for criterion in result.criteria if not criterion.met)}


def _export(rows: Rows, panes: Panes, outputs: Outputs) -> None:
    """Gives each row its `picture`. An earlier run's pictures go, as they may be the best no longer."""
    for row, picture, _ in panes.of(rows):
        # Folders in different places can have one name.
        name = row["study"] or f"{Path(row['examination']).resolve().name}-{short_digest(row['examination'])[:6]}"
        row["picture"] = f"{_EXPORTED}/{name}_{row['plane']}.png"
        outputs.reserve(_EXPORTED)
        with outputs.writing(row["picture"]) as path:
            picture.save(path, compress_level=1)
    earlier = {f"{_EXPORTED}/{file.name}" for file in (outputs.folder / _EXPORTED).glob("*.png")}
    for name in earlier - {row.get("picture") for row in rows}:
        outputs.remove(name)
