"""The page of one brain MRI."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.mri.pictures import HEAT_COLOURS, VARIANCE_LIMIT, Slicer
from scanworthy.mri.result import Maps, Result
from scanworthy.mri.verdict import SEVERE, VISIBLE
from scanworthy.reports.pages import write_page

_SCALE = {"artefacts": ARTEFACTS, "visible": VISIBLE, "severe": SEVERE}


def write_scan_page(result: Result, row: Mapping[str, Any], name: str, path: Path) -> None:
    pictures = _pictures(result, result.maps) if isinstance(result.maps, Maps) else None
    write_page(
        "mri/templates/scan.html",
        path,
        row=row,
        name=name,
        pictures=pictures,
        heat=HEAT_COLOURS,
        limit=VARIANCE_LIMIT,
        **_SCALE,
    )


def _pictures(result: Result, maps: Maps) -> dict[str, Any]:
    slicer = Slicer(maps)
    variances = dict(zip(CAUSES, maps.prediction.variances, strict=True))
    causes = [*sorted(ARTEFACTS, key=lambda name: -getattr(result, name)), "task"]
    axial, coronal, sagittal = slicer.overview[1], *slicer.overview[3:]
    planes = {
        name: slicer.hottest(variances[name]) if getattr(result, name) >= VISIBLE else [axial, coronal, sagittal]
        for name in causes
    }
    return {
        "grid": maps.input_grid,
        "scan": slicer.scan(slicer.overview),
        "background": slicer.scan(slicer.overview, gamma=0.35),
        "segmentation": slicer.segmentation(slicer.overview),
        "maps": {name: slicer.heat(variances[name], planes[name]) for name in causes},
    }
