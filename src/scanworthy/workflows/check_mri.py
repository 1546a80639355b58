"""`mri check`: many scans in; a table, pages and maps out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scanworthy.artefacts import CAUSES
from scanworthy.cohort.layout import Layout
from scanworthy.errors import InputError, UsageError
from scanworthy.images.nifti import write_nifti
from scanworthy.images.sources import Source, find_sources
from scanworthy.mri import Model, Result, check
from scanworthy.mri.result import COLUMNS
from scanworthy.progress import say, track
from scanworthy.tables import write_table


def check_scans(
    inputs: Sequence[Path],
    out: Path,
    *,
    maps: bool = False,
    report: bool = True,
    model_folder: Path | None = None,
) -> list[dict[str, Any]]:
    """Check every scan among `inputs`, and return the rows of `scans.tsv`."""
    layout = Layout(out)
    sources = find_sources(inputs, skip=layout.pages)
    if not sources or not any(path.exists() or path.is_symlink() for path in inputs):
        raise UsageError(f"There is no NIfTI, MGZ, NRRD or DICOM scan at {', '.join(map(str, inputs))}.")
    model = Model.load(model_folder)
    layout.claim()
    rows = []
    try:
        for source in track(sources, "Checking"):
            rows.append(_check_one(source, model, layout, maps, report))
    finally:
        # After an interruption, the scans that were done are still listed.
        if rows:
            write_table(layout.table, [*COLUMNS, "report"], rows)
            layout.index.unlink(missing_ok=True)
        if rows and report:
            from scanworthy.reports.mri import write_index

            write_index(rows, layout.index)
    return rows


def _check_one(source: Source, model: Model, layout: Layout, maps: bool, report: bool) -> dict[str, Any]:
    try:
        result = check(source, model=model)
    except InputError as error:
        say(str(error))
        result = Result(str(source.path), source.series, "error", error.finding)
    for name in result.maps if maps else ():
        write_nifti(result.maps[name], layout.map(source, name))
    if not result.maps:
        # Maps of what this file used to be would now mislead.
        for name in ("GM", *CAUSES):
            layout.map(source, name).unlink(missing_ok=True)
    if not report:
        return result.row()
    from scanworthy.reports.mri import write_scan_page

    write_scan_page(result, source.stem, layout.page(source))
    return result.row() | {"report": layout.page(source).relative_to(layout.root).as_posix()}
