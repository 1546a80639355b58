"""DATASET.csv as pictures with their masks and labels, any of which may be missing."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from scanworthy.concepts.schema import OTHER, Schema
from scanworthy.concepts.training.outlines import (
    Calipers,
    Discs,
    from_calipers,
    read_calipers,
    read_landmarks,
    read_mask,
)
from scanworthy.errors import InputError, UsageError
from scanworthy.images.folders import is_dicom
from scanworthy.images.frames.read import read_frames
from scanworthy.images.frames.sectors import largest_sector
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

    `masks` holds the structures that were drawn, and `landmarks` the discs of those that were looked for, by index.
    `conclusion` is an index, or -1.
    """

    picture: Image.Image
    masks: dict[int, Image.Image]
    visible: np.ndarray
    labels: np.ndarray
    conclusion: int
    landmarks: dict[int, np.ndarray] = field(default_factory=dict)
    source: str = ""


@dataclass(frozen=True)
class Labels:
    """What to learn besides the table's own masks and conclusions: the options of `concepts train`."""

    calipers: Path | None = None
    landmarks: Path | None = None
    structures: Sequence[str] = ()
    properties: Sequence[str] = ()


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    training: list[Case]
    validation: list[Case]
    digest: str


def load_dataset(table: Path, given: Labels, sector: bool, seed: int) -> Dataset:
    """With `sector`, each picture is cut to its ultrasound sector."""
    training, validation = split_rows(read_with_patients(table, ("image",)), table, (), seed)
    rows = training + validation
    calipers = read_calipers(given.calipers) if given.calipers else {}
    landmarks, discs = read_landmarks(given.landmarks) if given.landmarks else ({}, {})
    structures = dict(map(_parse_structure, given.structures)) or _found_structures(rows, calipers)
    if len(structures) > MAX_STRUCTURES:
        raise InputError(
            table,
            f"The masks hold {len(structures)} values, above the limit of {MAX_STRUCTURES}; save them without loss.",
        )
    labelled, labels = _read_properties(rows, given.properties, list(structures))
    conclusions = sorted({row.given("conclusion").lower() for row in rows} - {"", OTHER}) or ["expected"]
    lines = tuple(name for name, structure in structures.items() if len(structure.measures) == 1)
    schema = Schema(tuple(structures), lines, labelled, (*conclusions, OTHER), landmarks)
    if unknown := set(landmarks.values()).difference(structures):
        raise InputError(
            given.landmarks or table, f"`{min(unknown)}` is none of the structures {', '.join(structures)}."
        )
    if list(structures.values()) == [_UNDRAWN] and not labelled:
        raise InputError(table, "There is nothing to learn: give a `mask` column, --calipers or a --property.")
    if len(set(schema.properties)) < len(labelled) + len(landmarks) + len(
        Schema(schema.structures, (), {}, ()).properties
    ):
        raise UsageError("A property or landmark has the name of one that the model makes itself; rename it.")
    cases = []
    for row, own in zip(track(rows, "Reading images"), labels, strict=True):
        image = row.file("image").resolve()
        case = _load(row, own, calipers.get(image, {}), discs.get(image, {}), structures, schema)
        cases.append(_shrunk(case, sector))
    for index, name in enumerate(structures):
        count = sum(index in case.masks for case in cases[: len(training)])
        if not count and structures[name] is not _UNDRAWN:
            raise InputError(table, f"No training image has an outline of `{name}`; check --structure.")
        say(f"{name}: outlined in {count} training images")
    digest = hashlib.sha256(f"{schema} {len(training)}".encode())
    for case in cases:
        for part in (case.picture, *case.masks.values(), *case.landmarks.values(), case.visible, case.labels):
            digest.update(np.asarray(part).tobytes())
        digest.update(f"{case.conclusion} {list(case.landmarks)} {case.source}".encode())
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


def _load(
    row: Row, labels: np.ndarray, calipers: Calipers, discs: Discs, structures: dict[str, Structure], schema: Schema
) -> Case:
    try:
        frame, *more = itertools.islice(read_frames(path := row.file("image")), 2)
    except InputError as error:
        raise row.error(str(error)) from error
    picture, mask = frame.picture.convert("L"), read_mask(row) if row.given("mask") else None
    # A DICOM picture is cut to its ultrasound region, so points drawn on the whole would be misplaced.
    if more or ((calipers or discs) and is_dicom(path)):
        raise row.error(f"{path} is a clip, or DICOM with points drawn on it; export the frame as PNG.")
    if mask is not None and mask.shape != picture.size[::-1]:
        raise row.error(
            f"the mask is {mask.shape[1]} x {mask.shape[0]}, and the image {picture.width} x {picture.height}."
        )
    if any((np.abs(points[:, :2] / picture.size - 0.5) > 0.75).any() for points in (calipers | discs).values()):
        raise row.error(f"its calipers or landmarks lie far outside its {picture.width} x {picture.height} pixels.")
    conclusion, size = row.given("conclusion").lower(), picture.size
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
                masks[index] = Image.fromarray(255 * (drawn != 0).astype(np.uint8))
        elif structure is _UNDRAWN:
            visible[index] = conclusion != OTHER
        elif conclusion == OTHER or (conclusion and name in schema.conclusions):
            visible[index] = conclusion == name
    # A landmark is looked for within its structure, so it is of no use where that is not drawn.
    landmarks = {
        index: discs[name]
        for index, (name, owner) in enumerate(schema.landmarks.items())
        if name in discs and schema.structures.index(owner) in masks
    }
    index = schema.conclusions.index(conclusion) if conclusion else -1
    return Case(picture, masks, visible, labels, index, landmarks, row.given("source"))


def _shrunk(case: Case, sector: bool) -> Case:
    found = largest_sector(case.picture) if sector else None
    picture, box = (found.cut(case.picture), found.box) if found else (case.picture, (0, 0, *case.picture.size))
    picture.thumbnail((_STORED_SIDE, _STORED_SIDE))
    scale = picture.width / (box[2] - box[0])
    return replace(
        case,
        picture=picture,
        masks={index: mask.resize(picture.size, Image.Resampling.BOX, box) for index, mask in case.masks.items()},
        landmarks={index: (discs - (*box[:2], 0)) * scale for index, discs in case.landmarks.items()},
    )
