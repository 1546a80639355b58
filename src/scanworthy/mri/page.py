"""The page of one brain MRI."""

import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.mri.assessment import Assessment, Evidence
from scanworthy.mri.coverage import PLANE_NAMES
from scanworthy.mri.pictures import HEAT_COLOURS, Painter
from scanworthy.mri.result import Result
from scanworthy.mri.segment import Segmentation
from scanworthy.mri.verdict import APPEARANCE, SEVERE, VISIBLE, visible_artefacts, worst_first
from scanworthy.reports.pages import write_page

_SCALE = {"artefacts": ARTEFACTS, "visible": VISIBLE, "severe": SEVERE, "appearance": APPEARANCE, "heat": HEAT_COLOURS}
_OVERVIEW_PIXEL_MM, _CLOSE_PIXEL_MM = 0.8, 0.5
_SLICES_SHOWN = 3
_COIN_TOSS = 1.4  # The variance of a voxel that could as well be either. One scale serves every scan.


def write_scan_page(result: Result, row: Mapping[str, Any], name: str, path: Path) -> None:
    pictures = result.assessment and _pictures(result, result.assessment)
    write_page("mri/templates/scan.html", path, row=row, name=name, pictures=pictures, **_SCALE)


def _pictures(result: Result, found: Assessment) -> dict[str, Any]:
    evidence, severities = found.evidence, {name: getattr(result, name) for name in ARTEFACTS}
    painter, shown = Painter(evidence, _OVERVIEW_PIXEL_MM), visible_artefacts(severities)
    if not shown and found.quality < found.quality_limits[1]:
        shown = [name for name in worst_first(severities)[:1] if severities[name] >= VISIBLE / 2]
    return {
        "grid": evidence.input_grid,
        "missing": _missing(evidence, painter) if evidence.lacks_brain else [],
        "sightings": _sightings(evidence, shown) if shown and evidence.slices else {},
        "scan": [painter.scan(plane) for plane in painter.overview],
        "background": [painter.scan(plane, gamma=0.35) for plane in painter.overview],
        "is_slab": painter.is_slab,
        "only_brain": evidence.misoriented,
        "grey": found.segmentation and _grey_matter(found.segmentation, severities, painter),
        "why_unsegmented": found.why_unsegmented,
    }


def _missing(evidence: Evidence, painter: Painter) -> list[str]:
    """Blank slices are too thin for the survey, and show as they are in the planes that cross them."""
    assert evidence.survey is not None
    missing, positions = evidence.survey.missing, evidence.survey.positions
    planes = painter.hottest(missing, positions) if missing.max() > 0.5 else painter.overview[2:]
    return [painter.missing(plane, missing, positions) for plane in planes]


def _sightings(evidence: Evidence, names: list[str]) -> dict[str, list[dict[str, Any]]]:
    """For each artefact, the slices that show it best."""
    painter, sightings = Painter(evidence, _CLOSE_PIXEL_MM), {}
    for name in names:
        index = ARTEFACTS.index(name)
        sightings[name] = [
            {
                "plane": PLANE_NAMES[graded.group.axis],
                "plain": painter.scan((graded.group.axis, graded.index)),
                "mapped": painter.sighting(graded, index),
            }
            for graded in sorted(evidence.slices, key=lambda graded: -graded.severities[index])[:_SLICES_SHOWN]
        ]
    return sightings


def _grey_matter(segmentation: Segmentation, severities: Mapping[str, float], painter: Painter) -> dict[str, Any]:
    positions, variances = segmentation.working.positions, dict(zip(CAUSES, segmentation.variances, strict=True))
    planes = {name: painter.hottest(variances[name], positions) for name in visible_artefacts(severities)}
    planes["task"] = [painter.overview[1], *painter.overview[3:]]
    return {
        "segmentation": [painter.tinted(plane, segmentation.foreground, positions) for plane in painter.overview],
        "maps": {
            name: [painter.heat(plane, variances[name] / _COIN_TOSS, positions) for plane in own]
            for name, own in planes.items()
        },
    }


def with_path(page: str, path: str) -> str:
    """The page of a scan that has moved since it was written."""
    return re.sub(r'(?<=<span id="path">)[^<]*', lambda _: html.escape(path), page, count=1)
