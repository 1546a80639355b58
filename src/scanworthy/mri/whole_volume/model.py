"""From a volume to its assessment, by a whole-volume model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.images.volumes.arrays import mask_box
from scanworthy.images.volumes.volume import Volume
from scanworthy.models.runtime import Runtime
from scanworthy.mri.assessment import Assessment, Evidence, RefusalError
from scanworthy.mri.calibration import SegmentationErrors
from scanworthy.mri.metrics import measure_metrics
from scanworthy.mri.prepare import WorkingGrid, magnitudes
from scanworthy.mri.segment import Segmentation, padded
from scanworthy.mri.slices import SLAB_MM
from scanworthy.mri.summarise import summarise
from scanworthy.mri.verdict import Finding
from scanworthy.mri.whole_volume.rating import RatingFit, excess_mean, quality
from scanworthy.mri.whole_volume.spectra import line_profiles, spectral_profiles

_COARSEST_VOXEL = 1.3  # Times the model's own: beyond that, thick slices pass for blur.
_BRAIN_SIZE_SLACK = (0.45, 1.4)
_SHARE_SLACK = (0.6, 1.35)
_CUT_CM2, _BADLY_CUT_CM2 = 20.0, 40.0
_SIDES = (("left", "right"), ("back", "front"), ("bottom", "top"))
_OTHER_CONTRASTS = ("T2-weighted", "FLAIR")
_METRIC_COPIES = 32  # As the stored rankers and rating fits expect their features.


@dataclass(frozen=True)
class WholeVolumeModel:
    """The ranges are the training scans': the volume of all that is labelled, and the foreground's share of it."""

    runtime: Runtime
    spacing_mm: float
    errors: SegmentationErrors
    labelled_ml_range: tuple[float, float]
    foreground_share_range: tuple[float, float]
    ratings: RatingFit | None

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any], runtime: Runtime) -> WholeVolumeModel:
        fields = manifest["calibration"]
        return cls(
            runtime,
            manifest["preprocessing"]["spacing_mm"],
            SegmentationErrors(**fields["errors"]),
            fields["labelled_ml_range"],
            fields["foreground_share_range"],
            fields["ratings"] and RatingFit(**fields["ratings"]),
        )

    def assess(self, volume: Volume) -> Assessment:
        if (thickness_mm := max(volume.grid.spacing_mm)) > (limit_mm := _COARSEST_VOXEL * self.spacing_mm):
            raise RefusalError(
                f"The slices are {thickness_mm:.2g} mm thick, and this model judges up to {limit_mm:.2g} mm."
            )
        upright = magnitudes(volume)
        working = WorkingGrid.covering(upright, self.spacing_mm)
        if (thinnest_mm := min(map(len, working.positions)) * self.spacing_mm) < SLAB_MM:
            raise RefusalError(
                f"The coverage is a slab only {thinnest_mm:.3g} mm thick, and this model needs a whole head."
            )
        sampled = working.sampled(upright.voxels)
        with_signal = tuple(slice(round(places[0]), round(places[-1]) + 1) for places in working.positions)
        views = {"averaged": padded(working.averaged(upright.voxels)), "sampled": padded(sampled)}
        lines = line_profiles(upright.voxels[with_signal], upright.grid.spacing_mm)
        out = self.runtime(views | {"profiles": spectral_profiles(sampled), "lines": lines})
        segmentation, severities = Segmentation.from_outputs(out, working), out["severities"]
        self._check_scope(segmentation, out["contrasts"])

        metrics = measure_metrics(sampled, segmentation.foreground, segmentation.labelled, self.spacing_mm, excess_mean)
        measured = np.log(np.maximum([metrics.grain, metrics.halo or 0], 1e-3)).repeat(_METRIC_COPIES)
        features = np.concatenate([out.get("features", severities), measured], dtype=np.float32)
        brain = segmentation.labelled > 0.5
        return Assessment(
            severities=severities,
            quality=quality(severities, metrics, features, self.ratings),
            quality_limits=(0.0, self.ratings.review_below if self.ratings else 0.0),
            findings=self._cuts(brain),
            features=features,
            evidence=Evidence(
                upright, volume.grid, working, working.in_source(mask_box(brain)), float(np.median(sampled[brain]))
            ),
            segmentation=segmentation,
            grey_matter=summarise(segmentation, severities, self.errors, familiar=True),
        )

    def _check_scope(self, segmentation: Segmentation, contrasts: np.ndarray) -> None:
        least, most = np.multiply(self.labelled_ml_range, _BRAIN_SIZE_SLACK)
        if not least <= (size_ml := segmentation.labelled_ml) <= most:
            raise RefusalError(
                f"No whole brain was found ({size_ml:.0f} ml, not {least:.0f} to {most:.0f}): "
                "this is not a T1-weighted head, or most of the coverage is missing."
            )
        if contrasts.sum() > 0.5:
            name = _OTHER_CONTRASTS[contrasts.argmax()]
            raise RefusalError(f"The contrast resembles {name}, and this model judges only T1-weighted scans.")
        least, most = np.multiply(self.foreground_share_range, _SHARE_SLACK)
        if not least <= (share := segmentation.foreground_share) <= most:
            raise RefusalError(f"Grey matter came out as {share:.0%} of the brain, so this is not a T1-weighted head.")

    def _cuts(self, brain: np.ndarray) -> list[Finding]:
        """By the side on which most brain touches the end of the signal."""
        area_cm2, side = max(
            (np.count_nonzero(brain.swapaxes(0, axis)[end]) * self.spacing_mm**2 / 100, side)
            for axis, sides in enumerate(_SIDES)
            for end, side in zip((0, -1), sides, strict=True)
        )
        cut = Finding(f"Incomplete coverage: the {side} of the brain is cut off.", bool(area_cm2 >= _BADLY_CUT_CM2))
        return [cut] if area_cm2 >= _CUT_CM2 else []
