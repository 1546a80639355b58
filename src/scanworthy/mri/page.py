"""The page of one brain MRI."""

import html
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.assessment import Evidence
from scanworthy.mri.coverage import PLANE_NAMES
from scanworthy.mri.findings import lit_maps, telling_slices
from scanworthy.mri.grade import GradedSlice
from scanworthy.mri.pictures import HEAT_COLOURS, Painter
from scanworthy.mri.result import Result
from scanworthy.mri.segment import Segmentation
from scanworthy.mri.standard_metrics import STANDARD_METRICS
from scanworthy.mri.verdict import APPEARANCE, SEVERE, VISIBLE, visible_artefacts
from scanworthy.reports.pages import write_page

_SCALE = {"artefacts": ARTEFACTS, "visible": VISIBLE, "severe": SEVERE, "appearance": APPEARANCE, "heat": HEAT_COLOURS}
_OVERVIEW_PIXEL_MM, _CLOSE_PIXEL_MM = 0.8, 0.5
_MOSAIC_PIXEL_MM = 1.0
_PICTURE = re.compile(r'<img [^>]*?src="(data:image/jpeg;base64,[^"]*)" alt="(?:Scan|Mosaic|Missing)')


def write_scan_page(result: Result, row: Mapping[str, Any], name: str, path: Path) -> None:
    pictures = result.evidence and _pictures(result, result.evidence)
    write_page(
        "mri/templates/scan.html", path, row=row, name=name, pictures=pictures, metrics=STANDARD_METRICS, **_SCALE
    )


def _pictures(result: Result, evidence: Evidence) -> dict[str, Any]:
    painter, found = Painter(evidence, _OVERVIEW_PIXEL_MM), result.assessment
    return {
        "grid": evidence.input_grid,
        "missing": _missing(evidence, painter) if evidence.lacks_brain else [],
        "sightings": _sightings(evidence, slices) if (slices := telling_slices(result)) else {},
        "scan": [painter.scan(plane) for plane in painter.overview],
        "background": [painter.scan(plane, gamma=0.35) for plane in painter.overview],
        "mosaic": Painter(evidence, _MOSAIC_PIXEL_MM).mosaic(),
        "face_may_show": evidence.is_slab or not evidence.is_brain,
        "only_brain": evidence.misoriented,
        "grey": found and found.segmentation and _grey_matter(found.segmentation, result, painter),
        "why_unsegmented": found and found.why_unsegmented,
        "quality_source": found and found.quality_source,
    }


def _missing(evidence: Evidence, painter: Painter) -> list[str]:
    """Blank slices are too thin for the survey, and show as they are in the planes that cross them."""
    assert evidence.survey is not None
    missing, positions = evidence.survey.missing, evidence.survey.positions
    planes = painter.hottest(missing, positions) if missing.max() > 0.5 else painter.overview[2:]
    # A plane that lies wholly in the gap would show nothing of the scan.
    crossing = [plane for plane in planes if painter.shows_signal(plane)]
    return [painter.missing(plane, missing, positions) for plane in crossing or planes]


def _sightings(evidence: Evidence, slices: Mapping[str, Sequence[GradedSlice]]) -> dict[str, list[dict[str, Any]]]:
    painter = Painter(evidence, _CLOSE_PIXEL_MM)
    return {
        name: [
            {
                "plane": PLANE_NAMES[graded.group.axis],
                "plain": painter.scan((graded.group.axis, graded.index)),
                "mapped": painter.sighting(graded, ARTEFACTS.index(name)),
            }
            for graded in own
        ]
        for name, own in slices.items()
    }


def _grey_matter(segmentation: Segmentation, result: Result, painter: Painter) -> dict[str, Any]:
    positions, maps = segmentation.working.positions, lit_maps(segmentation)
    visible = visible_artefacts({name: getattr(result, name) for name in ARTEFACTS})
    planes = {name: painter.hottest(maps[name], positions) for name in visible if name in maps}
    planes |= {"task": [painter.overview[1], *painter.overview[3:]]} if "task" in maps else {}
    return {
        "segmentation": [painter.tinted(plane, segmentation.foreground, positions) for plane in painter.overview],
        "maps": {name: [painter.heat(plane, maps[name], positions) for plane in own] for name, own in planes.items()},
        "dark": [name for name in visible if name not in maps],
    }


def with_text(page: str, element: str, text: str) -> str:
    """A page that was written earlier, with the scan's `path` or `decision` as it is now."""
    return re.sub(rf'(?<=<span id="{element}">)[^<]*', lambda _: html.escape(text), page, count=1)


def plain_pictures(page: str) -> list[str]:
    """The addresses of a page's pictures that show the scan itself."""
    return _PICTURE.findall(page)
