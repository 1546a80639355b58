"""The page of one brain MRI, and the index of many."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.mri.result import Maps, Result
from scanworthy.mri.verdict import SEVERE, VISIBLE
from scanworthy.reports.pages import write_page
from scanworthy.reports.slices import HEAT_COLOURS, VARIANCE_LIMIT, Slicer

_WORST_FIRST = ("fail", "review", "error", "unsupported", "pass")
_SCALE = {"artefacts": ARTEFACTS, "visible": VISIBLE, "severe": SEVERE}


def write_scan_page(result: Result, name: str, path: Path) -> None:
    pictures = _pictures(result, result.maps) if isinstance(result.maps, Maps) else None
    write_page(
        "scan.html",
        path,
        row=result.row(),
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


def write_index(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    """`rows` are those of `scans.tsv`; `report` is each page's path from the index."""
    ordered = sorted(rows, key=lambda row: (_WORST_FIRST.index(row["verdict"]), row["quality"] or 0))
    links = [quote(row["report"], errors="surrogateescape") for row in ordered]
    counts = Counter(row["verdict"] for row in ordered)
    write_page("index.html", path, rows=list(zip(ordered, links, strict=True)), counts=counts, **_SCALE)
