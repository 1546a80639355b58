"""The training table: checked whole, split by patient, and loaded onto the working grid."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from scanworthy.images.volumes.read import read_volume
from scanworthy.mri.labelled import fingerprint, read_pair
from scanworthy.mri.prepare import WorkingGrid
from scanworthy.mri.tissues import COARSEST_VOXEL
from scanworthy.progress import track
from scanworthy.tables.reading import Row

MARGIN_EDGE = 0.6


@dataclass(frozen=True, eq=False)
class Scan:
    """One scan on the working grid, in half precision.

    `labels` is (2, x, y, z): the foreground's share of each voxel, and a margin that is 1 on all that is
    labelled and fades from MARGIN_EDGE to 0 outside it. `box` is (2, 3): where the labels start and end.
    """

    averaged: Tensor
    labels: Tensor
    box: np.ndarray
    grey_level: float
    white_level: float

    def to(self, device: torch.device) -> Scan:
        return replace(
            self,
            averaged=self.averaged.to(device),
            labels=self.labels.to(device),
        )


@dataclass(frozen=True)
class Scans:
    training: list[Scan]
    validation: list[Scan]
    spacing_mm: float
    digest: str
    fingerprints: tuple[str, ...] = ()


def load_scans(
    training: list[Row], validation: list[Row], foreground: Sequence[int], spacing_mm: float | None
) -> Scans:
    """Without `spacing_mm`, work at the scans' own voxel size."""
    rows = training + validation
    for row in rows:
        row.file("label")
    spacing_mm = spacing_mm or own_spacing_mm([read_volume(row.file("image")).grid.spacing_mm for row in rows])
    scans = [_load(row, foreground, spacing_mm) for row in track(rows, "Reading scans")]
    # Of the files and not of the arrays, whose last bits differ between machines, so that a run can move to another.
    fingerprints, labels = (tuple(fingerprint(row, column) for row in rows) for column in ("image", "label"))
    digest = hashlib.sha256(repr((len(training), fingerprints, labels, sorted(foreground), spacing_mm)).encode())
    return Scans(scans[: len(training)], scans[len(training) :], spacing_mm, digest.hexdigest(), fingerprints)


def own_spacing_mm(spacings_mm: Sequence[Sequence[float]]) -> float:
    """Their usual finest side, or as much coarser as lets the model take every one of them."""
    least = math.ceil(100 * np.max(spacings_mm) / COARSEST_VOXEL + 0.01) / 100
    return max(round(float(np.median(np.min(spacings_mm, axis=1))), 2), least)


def _load(row: Row, foreground: Sequence[int], spacing_mm: float) -> Scan:
    image, labels = read_pair(row, foreground)
    grid = WorkingGrid.covering(image, spacing_mm)
    averaged = grid.averaged(image.voxels)
    share = grid.averaged(np.isin(labels.voxels.round(), foreground).astype(np.float32))
    labelled = grid.averaged((labels.voxels > 0.5).astype(np.float32)) > 0.5
    if not (share > 0.5).any():
        raise row.error(f"the foreground of {row.file('label')} is too fine for {spacing_mm} mm voxels.")
    places = np.argwhere(labelled)
    return Scan(
        averaged=torch.from_numpy(averaged).half(),
        labels=torch.from_numpy(np.stack([share, with_margin(labelled, spacing_mm)])).half(),
        box=np.array([places.min(axis=0), places.max(axis=0)]),
        grey_level=float(np.median(averaged[share > 0.5])),
        white_level=float(np.quantile(averaged[labelled], 0.85)),
    )


def with_margin(labelled: np.ndarray, spacing_mm: float) -> np.ndarray:
    fade = ndimage.gaussian_filter(labelled.astype(np.float32), 4 / spacing_mm)
    return np.where(labelled, 1, np.minimum(1.2 * fade, MARGIN_EDGE))
