"""Where a structure lies in a picture, from a mask or from caliper points, and where its landmarks are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from scanworthy.errors import reading
from scanworthy.progress import say
from scanworthy.tables.columns import column_name
from scanworthy.tables.reading import Row, read_numbers, read_table

Calipers = dict[str, np.ndarray]  # Each measure's two points, (2, 2) in pixels.
Discs = dict[str, np.ndarray]  # Each landmark's x, y and radius, (n, 3) in pixels.
_DISC_COLUMNS = ("x", "y", "radius")
_POINT_COLUMNS = ("x1", "y1", "x2", "y2")
_SHORTEST_HALF = 0.01  # Of the picture's width: a slip of the hand.
_LINE_HALF_WIDTH = 0.022  # Of the picture's width: wide enough for the masks' cells.


def read_calipers(table: Path) -> dict[Path, Calipers]:
    """By image. A row without points is a missing label, and one without its image cannot be wanted."""
    rows = [
        row for row in read_table(table, ("image", "measure", *_POINT_COLUMNS)) if any(map(row.given, _POINT_COLUMNS))
    ]
    if lost := [row for row in rows if not row.path("image").is_file()]:
        say(f"{table}: {len(lost)} rows, from row {lost[0].number}, are left out, as their image does not exist.")
        rows = [row for row in rows if row.path("image").is_file()]
    calipers: dict[Path, Calipers] = defaultdict(dict)
    for row, *numbers in zip(rows, *(read_numbers(rows, name) for name in _POINT_COLUMNS), strict=True):
        points, measure = np.reshape(numbers, (2, 2)), row.cells["measure"].lower()
        if not measure or np.array_equal(*points):
            raise row.error("a caliper needs a `measure` and two different points.")
        if not np.array_equal(calipers[row.file("image").resolve()].setdefault(measure, points), points):
            raise row.error(f"it repeats this image's {row.cells['measure']} with other points; delete one.")
    return dict(calipers)


def read_landmarks(table: Path) -> tuple[dict[str, str], dict[Path, Discs]]:
    """Each landmark's structure, and the discs by image. A row without a place says that the landmark is absent."""
    rows = read_table(table, ("image", "landmark", "structure", *_DISC_COLUMNS))
    placed = [row for row in rows if any(map(row.given, _DISC_COLUMNS))]
    numbers = zip(*(read_numbers(placed, name) for name in _DISC_COLUMNS), strict=True)
    places = dict(zip((row.number for row in placed), numbers, strict=True))
    owners: dict[str, str] = {}
    discs: dict[Path, Discs] = defaultdict(dict)
    for row in rows:
        name, owner, disc = column_name(row.given("landmark")), row.given("structure").lower(), places.get(row.number)
        if not name or owners.setdefault(name, owner) != owner or (disc and disc[2] <= 0):
            raise row.error("a `landmark` needs a name, the same `structure` in every row, and a positive `radius`.")
        own = discs[row.file("image").resolve()]
        own[name] = np.reshape([*own.get(name, ()), *([disc] if disc else [])], (-1, 3))
    return owners, dict(discs)


def read_mask(row: Row) -> np.ndarray:
    with reading(path := row.file("mask")), Image.open(path) as image:
        # A palette's indices are the labels. A grey mask may have been saved in colour.
        values = np.asarray(image.convert("RGB") if len(image.getbands()) > 1 else image).astype(np.int32)
    if values.ndim == 3 and np.ptp(values, axis=2).any():
        raise row.error(f"the mask {path} is in colour; save it with one whole number for each structure.")
    return values[..., 0] if values.ndim == 3 else values


def from_calipers(
    calipers: Mapping[str, np.ndarray], measures: Sequence[str], size: tuple[int, int]
) -> np.ndarray | None:
    """A bar along one measure, or the ellipse that has two as its diameters. None unless all are there and cross."""
    if not measures or any(measure not in calipers for measure in measures):
        return None
    (middle, half), *more = (
        (points.mean(axis=0), (points[1] - points[0]) / 2) for points in map(calipers.__getitem__, measures)
    )
    if np.linalg.norm(half) < _SHORTEST_HALF * size[0]:
        return None
    normal = np.array([-half[1], half[0]]) / np.linalg.norm(half)
    if more:
        other_middle, other_half = more[0]
        if abs(normal @ other_half) < 0.8 * np.linalg.norm(other_half):
            return None
        along, across = np.linalg.solve(np.column_stack([half, other_half]), other_middle - middle)
        if max(abs(along), abs(across)) > 0.5:
            return None
        turns = np.linspace(0, 2 * np.pi, 96, endpoint=False)[:, None]
        corners = middle + across * other_half + np.cos(turns) * half + np.sin(turns) * other_half
    else:
        corners = middle + np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) @ [half, normal * _LINE_HALF_WIDTH * size[0]]
    canvas = Image.new("1", size)
    ImageDraw.Draw(canvas).polygon(corners.ravel().round().tolist(), fill=1)
    return np.asarray(canvas)
