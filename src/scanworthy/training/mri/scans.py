"""The training table: checked whole, split by patient, and loaded onto the working grid."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from scanworthy.errors import InputError
from scanworthy.images.read import read_volume
from scanworthy.images.volume import Volume
from scanworthy.mri.prepare import WorkingGrid, magnitudes
from scanworthy.progress import track
from scanworthy.tables import Row, read_table

HALO_EDGE = 0.6
_SPLITS = {"": "train", "training": "train", "valid": "val", "validation": "val", "testing": "test"}
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Scan:
    """One scan on the working grid, in half precision.

    `labels` is (2, x, y, z): the foreground's share of each voxel, and a halo that is 1 on all that is
    labelled and fades from HALO_EDGE to 0 outside it. `box` is (2, 3): where the labels start and end.
    """

    averaged: Tensor
    sampled: Tensor
    labels: Tensor
    box: np.ndarray
    grey_level: float
    white_level: float

    def to(self, device: torch.device) -> "Scan":
        return replace(
            self,
            averaged=self.averaged.to(device),
            sampled=self.sampled.to(device),
            labels=self.labels.to(device),
        )


@dataclass(frozen=True)
class Scans:
    training: list[Scan]
    validation: list[Scan]
    spacing_mm: float
    digest: str


def load_scans(
    table: Path, foreground: Sequence[int], hold_out: Sequence[str], spacing_mm: float | None, seed: int
) -> Scans:
    """Without `spacing_mm`, work at the finest voxel size of the first scan."""
    training, validation = split_rows(read_table(table, ("image", "label")), table, hold_out, seed)
    rows = training + validation
    spacing_mm = spacing_mm or round(min(read_volume(rows[0].file("image")).grid.spacing_mm), 2)
    scans = [_load(row, foreground, spacing_mm) for row in track(rows, "Reading scans")]
    digest = hashlib.sha256(str(len(training)).encode())
    for scan in scans:
        digest.update(scan.averaged.numpy().data)
        digest.update(scan.labels.numpy().data)
    return Scans(scans[: len(training)], scans[len(training) :], spacing_mm, digest.hexdigest())


def split_rows(rows: list[Row], table: Path, hold_out: Sequence[str], seed: int) -> tuple[list[Row], list[Row]]:
    """Training and validation rows. Without a `val` split, a tenth of the patients make one."""
    held_out = {"test", *map(_split_name, hold_out)}
    by_image: dict[Path, Row] = {}
    patients: dict[str, list[Row]] = {}
    for row in rows:
        image = row.file("image").resolve()
        earlier = by_image.setdefault(image, row)
        if earlier is not row:
            if _split(row) == _split(earlier) and row.file("label").samefile(earlier.file("label")):
                continue
            raise row.error(f"it repeats the image of row {earlier.number} with another label or split.")
        if _split(row) not in {"train", "val", *held_out}:
            raise row.error(f"the split {_split(row)!r} is not train, val or test; rename it or hold it out.")
        row.file("label")
        same_patient = patients.setdefault(row.cells.get("patient") or str(image), [])
        if same_patient and _split(same_patient[0]) != _split(row):
            raise row.error(f"its patient is in another split in row {same_patient[0].number}; choose one.")
        same_patient.append(row)
    groups = [group for group in patients.values() if _split(group[0]) not in held_out]
    training = [group for group in groups if _split(group[0]) == "train"]
    validation = [group for group in groups if _split(group[0]) == "val"]
    if not validation:
        count = max(1, round(_VALIDATION_SHARE * len(training)))
        chosen = set(np.random.default_rng(seed).permutation(len(training))[:count].tolist())
        validation = [group for index, group in enumerate(training) if index in chosen]
        training = [group for index, group in enumerate(training) if index not in chosen]
    if not training:
        raise InputError(table, "Training needs at least two patients: one to learn from and one to validate.")
    return [row for group in training for row in group], [row for group in validation for row in group]


def _split_name(text: str) -> str:
    return _SPLITS.get(text.lower(), text.lower())


def _split(row: Row) -> str:
    return _split_name(row.cells.get("split", ""))


def _load(row: Row, foreground: Sequence[int], spacing_mm: float) -> Scan:
    image = magnitudes(read_volume(row.file("image")))
    labels = read_volume(row.file("label")).upright()
    _check_fit(row, image, labels, foreground)
    grid = WorkingGrid.covering(image, spacing_mm)
    averaged, sampled = grid.averaged(image.voxels), grid.sampled(image.voxels)
    share = grid.averaged(np.isin(labels.voxels.round(), foreground).astype(np.float32))
    labelled = grid.averaged((labels.voxels > 0.5).astype(np.float32)) > 0.5
    if not (share > 0.5).any():
        raise row.error(f"the foreground of {row.file('label')} is too fine for {spacing_mm} mm voxels.")
    fade = ndimage.gaussian_filter(labelled.astype(np.float32), 4 / spacing_mm)
    halo = np.where(labelled, 1, np.minimum(1.2 * fade, HALO_EDGE))
    places = np.argwhere(labelled)
    stored = torch.from_numpy(averaged).half()
    return Scan(
        averaged=stored,
        sampled=stored if np.allclose(averaged, sampled, atol=0.01) else torch.from_numpy(sampled).half(),
        labels=torch.from_numpy(np.stack([share, halo])).half(),
        box=np.array([places.min(axis=0), places.max(axis=0)]),
        grey_level=float(np.median(averaged[share > 0.5])),
        white_level=float(np.quantile(averaged[labelled], 0.85)),
    )


def _check_fit(row: Row, image: Volume, labels: Volume, foreground: Sequence[int]) -> None:
    problem = ""
    if labels.grid.shape != image.grid.shape:
        problem = f"it has {labels.grid.shape} voxels and the image {image.grid.shape}; resample it to the image"
    elif not labels.grid.matches(image.grid):
        problem = "its voxels have another size or position; resample it to the image"
    elif not np.allclose(labels.voxels, labels.voxels.round(), atol=0.01):
        problem = "its values are not whole numbers; resample labels by nearest neighbour"
    elif not (chosen := np.isin(labels.voxels.round(), foreground)).any():
        problem = f"it has no voxel labelled {' or '.join(map(str, foreground))}; set --foreground"
    elif (image.voxels[chosen] < 0.2).mean() > 0.1:
        problem = "much of its foreground lies in the air; check that the two belong together"
    if problem:
        raise row.error(f"the label map {row.file('label')} does not fit {row.file('image')}: {problem}.")
