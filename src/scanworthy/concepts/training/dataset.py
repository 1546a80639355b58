"""DATASET.csv as pictures with their masks and labels, any of which may be missing."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from scanworthy.concepts.schema import OTHER, Schema
from scanworthy.concepts.training.outlines import Calipers, from_calipers, read_calipers, read_mask
from scanworthy.errors import InputError, UsageError
from scanworthy.images.folders import is_dicom
from scanworthy.images.frames.read import read_frames
from scanworthy.progress import say, track
from scanworthy.tables.columns import column_name
from scanworthy.tables.patients import read_with_patients
from scanworthy.tables.reading import Row, read_numbers
from scanworthy.tables.splits import split_rows

MAX_STRUCTURES = 32
_MAX_CATEGORIES = 32
_STORED_SIDE = 320
_BIOMETRY = {"head": ("ofd", "bpd"), "abdomen": ("tad", "apad"), "femur": ("fl",)}
_ANSWERS = {"yes": 1.0, "true": 1.0, "y": 1.0, "no": 0.0, "false": 0.0, "n": 0.0}


@dataclass(frozen=True)
class Structure:
    """The mask values, and the one or two caliper measures, that outline it."""

    values: tuple[int, ...] = ()
    measures: tuple[str, ...] = ()


_UNDRAWN = Structure()  # Stands in where a table has properties or conclusions, and no outlines.


@dataclass(frozen=True, eq=False)
class Case:
    """`visible` (by structure) and `labels` (by labelled property) are NaN where unknown.

    `masks` holds the structures that were drawn, by index. `conclusion` is an index, or -1.
    """

    picture: Image.Image
    masks: dict[int, Image.Image]
    visible: np.ndarray
    labels: np.ndarray
    conclusion: int


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    training: list[Case]
    validation: list[Case]
    digest: str


def load_dataset(
    table: Path, caliper_table: Path | None, structure_options: Sequence[str], columns: Sequence[str], seed: int
) -> Dataset:
    training, validation = split_rows(read_with_patients(table, ("image",)), table, (), seed)
    rows = training + validation
    calipers = read_calipers(caliper_table) if caliper_table else {}
    structures = dict(map(_parse_structure, structure_options)) or _found_structures(rows, calipers)
    if len(structures) > MAX_STRUCTURES:
        raise InputError(
            table,
            f"The masks hold {len(structures)} values, above the limit of {MAX_STRUCTURES}; save them without loss.",
        )
    labelled, labels = _read_properties(rows, columns, list(structures))
    conclusions = sorted({row.given("conclusion").lower() for row in rows} - {"", OTHER}) or ["expected"]
    lines = tuple(name for name, structure in structures.items() if len(structure.measures) == 1)
    schema = Schema(tuple(structures), lines, labelled, (*conclusions, OTHER))
    if list(structures.values()) == [_UNDRAWN] and not labelled:
        raise InputError(table, "There is nothing to learn: give a `mask` column, --calipers or a --property.")
    if len(set(schema.properties)) < len(labelled) + len(Schema(schema.structures, (), {}, ()).properties):
        raise UsageError("A --property has the name of one that the model makes itself; rename its column.")
    cases = [
        _load(row, labels[index], calipers.get(row.file("image").resolve(), {}), structures, schema)
        for index, row in enumerate(track(rows, "Reading images"))
    ]
    for index, name in enumerate(structures):
        count = sum(index in case.masks for case in cases[: len(training)])
        if not count and structures[name] is not _UNDRAWN:
            raise InputError(table, f"No training image has an outline of `{name}`; check --structure.")
        say(f"{name}: outlined in {count} training images")
    digest = hashlib.sha256(f"{schema} {len(training)}".encode())
    for case in cases:
        for part in (case.picture, *case.masks.values(), case.visible, case.labels, np.array(case.conclusion)):
            digest.update(np.asarray(part).tobytes())
    return Dataset(schema, cases[: len(training)], cases[len(training) :], digest.hexdigest())


def _parse_structure(option: str) -> tuple[str, Structure]:
    name, _, listed = option.lower().partition("=")
    parts = [part.strip() for part in listed.split(",") if part.strip()]
    measures = tuple(part for part in parts if not part.isdecimal())
    if not name.strip() or not parts or len(measures) > 2:
        raise UsageError(
            f"--structure takes a name, mask values and up to two measures, as in head=1,OFD,BPD, not {option!r}."
        )
    return name.strip(), Structure(tuple(int(part) for part in parts if part.isdecimal()), measures)


def _found_structures(rows: Sequence[Row], calipers: dict[Path, Calipers]) -> dict[str, Structure]:
    values = {int(value) for row in rows if row.given("mask") for value in np.unique(read_mask(row))} - {0}
    measures = {measure for row in rows for measure in calipers.get(row.file("image").resolve(), ())}
    known = {name: Structure(measures=pair) for name, pair in _BIOMETRY.items() if measures >= set(pair)}
    rest = measures.difference(*(structure.measures for structure in known.values()))
    by_value = {f"structure_{value}": Structure((value,)) for value in sorted(values)}
    return by_value | known | {measure: Structure(measures=(measure,)) for measure in sorted(rest)} or {
        "anatomy": _UNDRAWN
    }


def _read_properties(
    rows: Sequence[Row], options: Sequence[str], structures: Sequence[str]
) -> tuple[dict[str, str], np.ndarray]:
    """Each property's structure, and (rows, properties) from 0 to 1. A column of words gives one for each word."""
    owners, labels = {}, {}
    for option in options:
        column, _, owner = (part.strip() for part in option.lower().partition("@"))
        if (column := column_name(column)) not in rows[0].cells:
            raise InputError(rows[0].table, f"There is no column `{column}`; there are {', '.join(rows[0].cells)}.")
        if owner and owner not in structures:
            raise UsageError(f"--property {option} names no structure; they are {', '.join(structures)}.")
        cells = np.array([row.given(column).lower() for row in rows])
        given, words = cells != "", sorted(set(cells.tolist()) - {""})
        if len(words) < 2:
            raise InputError(rows[0].table, f"The property `{column}` needs at least two different values.")
        if set(words) <= set(_ANSWERS):
            found = {column: np.array([_ANSWERS[cell] for cell in cells[given]])}
        elif any(word.lstrip("+-\N{MINUS SIGN}.,")[:1].isdecimal() for word in words):
            numbers = np.array(read_numbers(list(itertools.compress(rows, given)), column))
            found = {column: (numbers - numbers.min()) / (np.ptp(numbers) or 1)}
        elif len(words) > _MAX_CATEGORIES:
            raise InputError(
                rows[0].table, f"`{column}` has {len(words)} different words; the limit is {_MAX_CATEGORIES}."
            )
        else:
            found = {f"{column}_{word}": cells[given] == word for word in words}
        for name, values in found.items():
            owners[name], labels[name] = owner, np.full(len(rows), np.nan)
            labels[name][given] = values
    return owners, np.array(list(labels.values())).reshape(-1, len(rows)).T


def _load(row: Row, labels: np.ndarray, calipers: Calipers, structures: dict[str, Structure], schema: Schema) -> Case:
    try:
        frame, *more = itertools.islice(read_frames(path := row.file("image")), 2)
    except InputError as error:
        raise row.error(str(error)) from error
    picture, mask = frame.picture.convert("L"), read_mask(row) if row.given("mask") else None
    # A DICOM picture is cut to its ultrasound region, so points drawn on the whole would be misplaced.
    if more or (calipers and is_dicom(path)):
        raise row.error(f"{path} is a clip, or DICOM with calipers; export the frame as PNG.")
    if mask is not None and mask.shape != picture.size[::-1]:
        raise row.error(
            f"the mask is {mask.shape[1]} x {mask.shape[0]}, and the image {picture.width} x {picture.height}."
        )
    if any((np.abs(points / picture.size - 0.5) > 0.75).any() for points in calipers.values()):
        raise row.error(f"its calipers lie far outside its {picture.width} x {picture.height} pixels.")
    conclusion, size = row.given("conclusion").lower(), picture.size
    picture.thumbnail((_STORED_SIDE, _STORED_SIDE))
    masks, visible = {}, np.full(len(structures), np.nan)
    for index, (name, structure) in enumerate(structures.items()):
        if mask is not None and structure.values:
            drawn: np.ndarray | None = np.isin(mask, structure.values)
        else:
            drawn = from_calipers(calipers, structure.measures, size)
            if drawn is None and set(structure.measures) & set(calipers):
                say(f"Row {row.number}: `{name}` is left out, as its calipers are incomplete, tiny or do not cross.")
        if drawn is not None:
            visible[index] = drawn.any()
            if drawn.any():
                masks[index] = Image.fromarray(255 * (drawn != 0).astype(np.uint8)).resize(
                    picture.size, Image.Resampling.BOX
                )
        elif structure is _UNDRAWN:
            visible[index] = conclusion != OTHER
        elif conclusion == OTHER or (conclusion and name in schema.conclusions):
            visible[index] = conclusion == name
    return Case(picture, masks, visible, labels, schema.conclusions.index(conclusion) if conclusion else -1)
