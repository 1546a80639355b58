"""What a check returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import nibabel as nib
import numpy as np

from scanworthy.artefacts import CAUSES
from scanworthy.images.volumes.volume import Grid, Volume
from scanworthy.mri.assessment import Assessment, Evidence
from scanworthy.mri.segment import Segmentation

_BITS = 14


@dataclass(frozen=True, eq=False)
class Maps(Mapping[str, nib.Nifti1Image]):
    """`GM` (a probability), `task` and each artefact (variances), put on the input's own grid when asked for."""

    segmentation: Segmentation
    input_grid: Grid

    def __getitem__(self, name: str) -> nib.Nifti1Image:
        return self.segmentation.working.restored(self._working(name), self.input_grid).to_nifti()

    def compact(self, name: str) -> nib.Nifti1Image:
        """For a file: whole numbers with a slope, which compress several times faster. Most maps are empty."""
        if not (top := float(self._working(name).max())):
            return Volume(np.zeros(self.input_grid.shape, np.uint8, order="F"), self.input_grid.affine).to_nifti()
        slope = 2.0 ** (np.ceil(np.log2(top)) - _BITS)  # A power of two, so that 1 stays exactly 1.
        steps = self.segmentation.working.restored(self._working(name) / np.float32(slope), self.input_grid).voxels
        image = Volume(np.rint(steps, out=steps).astype(np.int16), self.input_grid.affine).to_nifti()
        image.header.set_slope_inter(slope, 0)
        return image

    def _working(self, name: str) -> np.ndarray:
        return dict(zip(self, [self.segmentation.foreground, *self.segmentation.variances], strict=True))[name]

    def __contains__(self, name: object) -> bool:
        return name in tuple(self)

    def __iter__(self) -> Iterator[str]:
        return iter(("GM", *CAUSES))

    def __len__(self) -> int:
        return 1 + len(CAUSES)


@dataclass(frozen=True)
class Result:
    """What `check` found in one scan.

    The columns of `scans.tsv` from `path` to `software` are attributes, and are None where the table has `n/a`.

    Attributes:
        verdict: `pass`, `review`, `fail` or `unsupported`.
        reason: Why it did not pass, in plain words.
        quality: The rating that people are expected to give, from 0 (exclude) to 1 (excellent).
        motion: That artefact's severity, from 0 to 1. So are `noise`, `blur`, `wrap`, `spike`, `bias` and `ghosting`.
        gm_ml: The volume of grey matter, if the segmenter can be trusted on this scan.
        maps: nibabel images on the scan's own grid: `GM` is a probability, and `task` and each artefact are
            variances. It is empty where `gm_ml` is None.
    """

    path: str
    series: str
    verdict: str
    reason: str
    quality: float | None = None
    main_artefact: str | None = None
    task: float | None = None
    motion: float | None = None
    noise: float | None = None
    blur: float | None = None
    wrap: float | None = None
    spike: float | None = None
    bias: float | None = None
    ghosting: float | None = None
    expected_dice: float | None = None
    gm_ml: float | None = None
    gm_ml_low: float | None = None
    gm_ml_high: float | None = None
    contrast: str | None = None
    processing: str | None = None
    snr_wm: float | None = None
    snr_gm: float | None = None
    cnr: float | None = None
    cjv: float | None = None
    wm2max: float | None = None
    efc: float | None = None
    fber: float | None = None
    fwhm_mm: float | None = None
    voxel_mm: str | None = None
    tr_ms: float | None = None
    te_ms: float | None = None
    ti_ms: float | None = None
    flip_deg: float | None = None
    field_t: float | None = None
    scanner: str | None = None
    coil: str | None = None
    software: str | None = None
    maps: Mapping[str, nib.Nifti1Image] = field(default_factory=dict, repr=False, compare=False)
    features: np.ndarray | None = field(default=None, repr=False, compare=False)
    assessment: Assessment | None = field(default=None, repr=False, compare=False)
    evidence: Evidence | None = field(default=None, repr=False, compare=False)

    def row(self) -> dict[str, Any]:
        """Its columns of `scans.tsv`, by name."""
        return {name: getattr(self, name) for name in COLUMNS}


COLUMNS = tuple(column.name for column in fields(Result) if column.repr)
