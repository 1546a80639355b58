"""What a reviewer is shown of a scan: its own voxels if they are at hand, and else the pictures of its page."""

from contextlib import suppress
from pathlib import Path

from scanworthy.errors import InputError
from scanworthy.files import file_digest
from scanworthy.images.volumes.read import read_viewable
from scanworthy.images.volumes.scene import Scene
from scanworthy.images.volumes.sources import Source, find_sources
from scanworthy.mri import check
from scanworthy.mri.cohort.identity import scan_id_of
from scanworthy.mri.cohort.layout import VIEW, Layout
from scanworthy.mri.cohort.sites import Row
from scanworthy.mri.cohort.table import CohortTable
from scanworthy.mri.page import plain_pictures
from scanworthy.mri.view import stored_view, with_scan


def scene_of(row: Row, table: CohortTable, layout: Layout) -> Scene:
    source = _find(row, table, layout)
    volume = read_viewable(source)
    if row["report"] and layout.outputs.owns(name := Path(row["report"]).with_name(VIEW).as_posix()):
        return with_scan(Scene.unpacked((layout.root / name).read_bytes()), volume)
    # Checked without pages. The shipped model places the face, and its findings are shown if it made the table.
    result = check(volume)
    return with_scan(stored_view(result, with_findings=result.quality == row["quality"]), volume)


def page_pictures(row: Row, layout: Layout) -> list[str]:
    if not row["report"] or not layout.outputs.owns(row["report"]):
        return []
    return plain_pictures((layout.root / row["report"]).read_text(encoding="utf-8"))


def _find(row: Row, table: CohortTable, layout: Layout) -> Source:
    """Only by its content, so that nobody decides on one scan while looking at another."""
    for file in filter(Path.exists, dict.fromkeys(table.places_of(row, layout))):
        for source in find_sources([file.parent if row["about"]["is_folder"] else file]):
            with suppress(InputError):
                if source.series == row["series"] and scan_id_of(map(file_digest, source.files)) == row["scan_id"]:
                    return source
    raise InputError(row["path"], "The scan is not where it was checked, or has changed; run the check again.")
