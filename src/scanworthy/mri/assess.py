"""From a volume to its assessment: survey it, grade its slices, and segment it if that can be trusted."""

from dataclasses import dataclass

import numpy as np

from scanworthy.images.volumes.volume import Volume
from scanworthy.models.runtime import Runtime
from scanworthy.mri import coverage, tissues
from scanworthy.mri.assessment import Assessment, Evidence, RefusalError
from scanworthy.mri.calibration import Calibration
from scanworthy.mri.metrics import Metrics, measure_metrics
from scanworthy.mri.observe import Observation, observe
from scanworthy.mri.prepare import WorkingGrid
from scanworthy.mri.processing import recognise_processing
from scanworthy.mri.segment import Segmentation, segment
from scanworthy.mri.summarise import summarise
from scanworthy.mri.verdict import Finding

_AIR_MM = 50  # Round the brain, for the halo.


@dataclass(frozen=True)
class SliceModel:
    """`spacing_mm` is the segmenter's."""

    surveyor: Runtime
    grader: Runtime
    segmenter: Runtime
    spacing_mm: float
    calibration: Calibration

    def assess(self, volume: Volume) -> Assessment:
        seen, calibration = observe(self.surveyor, self.grader, volume), self.calibration
        if not seen.is_brain:
            raise RefusalError("No brain was found: this looks like a phantom, noise or another part of the body.")
        severities, ratings = calibration.scale.severities(seen.grades.severities), calibration.ratings
        misorientation = coverage.check_orientation(seen.survey)
        gaps = coverage.check_coverage(seen, calibration.tolerated_missing_ml)
        findings, segmentation, metrics = [*misorientation, *gaps], None, None

        why_not = "the orientation is wrong" if misorientation else "part of the brain is missing" if gaps else ""
        why_not = why_not or tissues.unsuited(seen, self.spacing_mm)
        if not why_not:
            segmentation, image = segment(self.segmenter, seen, self.spacing_mm, severities)
            if why_not := tissues.implausible(segmentation, image, calibration.tissues):
                findings.append(Finding(f"No grey-matter figures: {why_not}. Check the age, and the contrast by eye."))
            if ratings.suits(seen.grades):
                metrics = measure(seen, segmentation)
        trusted = None if why_not else segmentation
        familiar = calibration.familiarity.distance(seen.grades.brain_features) <= calibration.familiarity.furthest
        quality, lacks_brain = ratings.quality(severities, seen.grades, metrics), bool(gaps and seen.survey)
        source = "From the severities and a fit to people's ratings." if metrics else "From the severities alone."
        fail_below, review_below = ratings.limits
        ceiling = fail_below if any(gap.fails for gap in gaps) else review_below
        if (lacks_brain or misorientation) and quality > ceiling:
            quality, source = ceiling, f"Capped, since {why_not}."
        processing = recognise_processing(seen)
        return Assessment(
            severities=severities,
            quality=quality,
            quality_limits=ratings.limits,
            quality_source=source,
            findings=findings,
            features=np.concatenate(
                [seen.grades.brain_features, seen.grades.slice_features, severities], dtype=np.float32
            ),
            evidence=Evidence(
                seen.upright,
                volume.grid,
                seen.working,
                seen.brain_box,
                seen.brain_level,
                seen.grades.slices,
                seen.survey,
                lacks_brain=lacks_brain,
                misoriented=bool(misorientation),
            ),
            contrast=seen.grades.contrast,
            processing=processing,
            segmentation=trusted,
            grey_matter=summarise(trusted, severities, calibration.errors, familiar) if trusted else None,
            why_unsegmented=why_not,
            has_real_air=not (seen.grades.has_noisy_air or {"stripped", "air-masked"} & set(processing)),
        )


def measure(seen: Observation, segmentation: Segmentation) -> Metrics:
    spacing_mm = segmentation.working.spacing_mm
    whole = seen.working if spacing_mm == seen.working.spacing_mm else WorkingGrid.covering(seen.upright, spacing_mm)
    wide = whole.around(seen.brain_box, _AIR_MM)[0]
    starts = [
        int(np.searchsorted(w, p[0])) for w, p in zip(wide.positions, segmentation.working.positions, strict=True)
    ]
    padding = [
        (at, len(w) - at - n) for at, w, n in zip(starts, wide.positions, segmentation.labelled.shape, strict=True)
    ]
    grey, brain = (np.pad(part, padding) for part in (segmentation.foreground, segmentation.labelled))
    return measure_metrics(wide.sampled(seen.upright.voxels), grey, brain, spacing_mm)
