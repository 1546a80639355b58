"""Real scans and single slices of any contrast, at their own resolution, for the grader and the surveyor."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from scanworthy.artefacts import CONTRASTS
from scanworthy.errors import InputError
from scanworthy.images.frames.read import read_frames
from scanworthy.images.volumes.arrays import Vector
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.labelled import fingerprint
from scanworthy.mri.prepare import magnitudes, normalise
from scanworthy.mri.slices import graded_axes, pixel_step
from scanworthy.progress import track
from scanworthy.tables.reading import Row

_PIXEL_SIZE = re.compile(r"(\d+[.,]?\d*)(?:\s*x\s*(\d+[.,]?\d*))?")
_FINEST_PICTURE_MM = 0.6
_BALANCE = 0.3  # A source is drawn in proportion to this power of how much it holds.


@dataclass(frozen=True, eq=False)
class Example:
    """An upright scan, or a single slice as a volume of shape (1, height, width), with tissue at about 1.

    `brain` is known where there are labels, or where the scan is stripped. `source` names the scanner.
    """

    voxels: np.ndarray
    brain: np.ndarray | None
    spacing_mm: Vector
    contrast: str
    source: str
    processing: frozenset[str]
    moved: bool
    fingerprint: str

    @property
    def is_picture(self) -> bool:
        return len(self.voxels) == 1

    @property
    def extent_mm(self) -> np.ndarray:
        return np.multiply(self.voxels.shape, self.spacing_mm)

    @property
    def axes(self) -> list[int]:
        return graded_axes(self.spacing_mm, self.extent_mm)

    def volume(self) -> Volume:
        return Volume(self.voxels.astype(np.float32), np.diag([*self.spacing_mm, 1]))


def load_examples(rows: Sequence[Row], usual_contrast: str = "") -> list[Example]:
    examples = []
    for row in track(rows, "Reading scans at their own resolution"):
        try:
            examples.append(_load(row, usual_contrast))
        except InputError as error:
            raise error if error.source == row.table else row.error(str(error)) from None
    return examples


def _load(row: Row, usual_contrast: str) -> Example:
    if not (named := row.given("contrast") or usual_contrast):
        raise row.error(f"`contrast` is empty; give one of {', '.join(CONTRASTS)}.")
    contrast = next((name for name in CONTRASTS if named.lower().startswith(name.lower())), "other")
    if (condition := row.given("condition").lower()) not in ("", "still", "moved"):
        raise row.error(f"the condition is `still` or `moved`, not {condition!r}.")
    processing = frozenset(re.findall(r"[\w-]+", row.given("processing").lower()))
    voxels, spacing_mm = _read_picture(row) if row.given("pixel_mm") else _read_scan(row)
    brain = voxels > 0.05 if "stripped" in processing else None
    if row.given("label"):
        brain = read_volume(row.file("label")).upright().voxels > 0.5
        if brain.shape != voxels.shape:
            raise row.error(f"the label map has {brain.shape} voxels and the image {voxels.shape}; resample it.")
    steps = [pixel_step(size) for size in spacing_mm]
    kept = tuple(slice(None, None, step) for step in steps)
    x, y, z = np.multiply(spacing_mm, steps).tolist()
    return Example(
        np.ascontiguousarray(voxels[kept], np.float16),
        None if brain is None else np.ascontiguousarray(brain[kept]),
        (x, y, z),
        contrast,
        row.given("source"),
        processing,
        condition == "moved",
        fingerprint(row),
    )


def _read_scan(row: Row) -> tuple[np.ndarray, Vector]:
    scan = magnitudes(read_volume(row.file("image")))
    return scan.voxels, scan.grid.spacing_mm


def _read_picture(row: Row) -> tuple[np.ndarray, Vector]:
    if not (sizes := _PIXEL_SIZE.fullmatch(row.given("pixel_mm").lower())):
        raise row.error(f"pixel_mm is one size, or rows by columns as in 1.0x0.87, not {row.given('pixel_mm')!r}.")
    down_mm, across_mm = (float((size or sizes[1]).replace(",", ".")) for size in sizes.groups())
    if not 0.1 <= min(down_mm, across_mm) <= max(down_mm, across_mm) <= 3:
        raise row.error("pixel_mm must be from 0.1 to 3.")
    picture = next(read_frames(row.file("image"))).picture.convert("F")
    if max(down_mm, across_mm) < _FINEST_PICTURE_MM:  # Halving it also removes the marks of JPEG.
        picture = picture.resize((picture.width // 2, picture.height // 2), Image.Resampling.LANCZOS)
        down_mm, across_mm = 2 * down_mm, 2 * across_mm
    return normalise(np.array(picture)[None]), (1.0, down_mm, across_mm)


def digest(examples: Sequence[Example]) -> str:
    """Changes with any file, or with what its row says of it."""
    facts = [
        (e.fingerprint, e.spacing_mm, e.contrast, e.source, sorted(e.processing), e.brain is None) for e in examples
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def balanced_chances(examples: Sequence[Example]) -> np.ndarray:
    """How often to draw each, so that one large source does not drown the small ones."""
    kinds = [(example.source, example.contrast, example.is_picture) for example in examples]
    # In slices 5 mm apart, of 1 mm pixels.
    sizes = [
        sum(max(1, e.extent_mm[a] / 7) * e.spacing_mm[a] / np.prod(e.spacing_mm) for a in e.axes) for e in examples
    ]
    totals: Counter[tuple[str, str, bool]] = Counter()
    for kind, size in zip(kinds, sizes, strict=True):
        totals[kind] += size
    chances = np.array([size * totals[kind] ** (_BALANCE - 1) for kind, size in zip(kinds, sizes, strict=True)])
    return chances / chances.sum()
