"""One scan of a cohort, as a worker checks it: its row, page and maps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from scanworthy.errors import InputError
from scanworthy.files import short_digest
from scanworthy.images.volumes.nifti import write_nifti
from scanworthy.images.volumes.read import voxel_count
from scanworthy.images.volumes.sources import Source
from scanworthy.models.cache import load_once
from scanworthy.models.folder import fingerprint
from scanworthy.mri import Model, Result, check
from scanworthy.mri.cohort.identity import Scan
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.sidecars import is_of_earlier_release, write_sidecar
from scanworthy.mri.model import KIND, SHIPPED_MODEL
from scanworthy.mri.result import Maps

Writers = dict[Path, Callable[[Path], None]]
_BYTES_PER_VOXEL = 12  # At the peak of a check.


class SiteRanker(Protocol):
    """A site's own idea of quality. It is sent to each worker, so it holds paths and not models."""

    def fingerprint(self) -> str:
        """Changes with anything that changes a score. Raises InputError if it cannot score scans."""

    def columns(self, source: Source, result: Result, version: str) -> dict[str, Any]:
        """The `ranker_` cells of a scan's row."""


@dataclass(frozen=True)
class CheckOptions:
    """The options of a run. Its folders are absolute, since a worker may start anywhere."""

    layout: Layout
    maps: bool = False
    report: bool = True
    model: Path = SHIPPED_MODEL
    ranker: SiteRanker | None = None
    device: str = "cpu"

    @property
    def extras(self) -> tuple[str, ...]:
        return ("maps",) * self.maps + ("report",) * self.report

    def fingerprint(self) -> str:
        """Of all that decides a scan's numbers. A damaged model is refused here, before any work."""
        site = self.ranker and self.ranker.fingerprint()
        return short_digest(fingerprint(self.model, KIND), site, self.layout.bids is None)


def write_outputs(options: CheckOptions, version: str, scan: Scan) -> tuple[list[dict[str, Any]], list[str]]:
    """`version` is the run's fingerprint."""
    source, layout, site = scan.source, options.layout, options.ranker
    result = check(source, model=load_once(version, _load_model, options.model, options.device))
    row = result.row() | {"path": scan.found_as, "scan_id": scan.scan_id}
    row |= {"quality_limits": list(result.assessment.quality_limits)} if result.assessment else {}
    row |= site.columns(source, result, version) if site else {}
    writers = _row_writers(options, version, scan, result, row)
    if isinstance(maps := result.maps, Maps):
        for cause in maps if options.maps else ["GM"] if layout.bids else []:
            writers[layout.map(source, scan.name, cause)] = partial(_write_map, maps, cause)
        if layout.bids:
            describe = partial(
                write_sidecar, "The probability of grey matter.", layout.in_dataset(source), version, row
            )
            writers[layout.map_sidecar(source)] = describe
    if layout.bids and is_of_earlier_release(layout.map_sidecar(source)):
        for file in writers:
            layout.outputs.adopt(layout.name_of(file), b"")
    return [row], _write_all(writers, layout)


def write_failure(options: CheckOptions, version: str, scan: Scan, finding: str) -> list[str]:
    result = Result(scan.found_as, scan.source.series, "error", finding)
    writers = _row_writers(options, version, scan, result, result.row() | {"scan_id": scan.scan_id})
    try:
        return _write_all(writers, options.layout)
    except InputError:  # The table still has its row.
        return []


def memory_needed(scan: Scan) -> int:
    return _BYTES_PER_VOXEL * voxel_count(scan.source)


def _write_all(writers: Writers, layout: Layout) -> list[str]:
    """Or none, if one would replace somebody else's file."""
    names = list(map(layout.name_of, writers))
    for name in names:
        try:
            layout.outputs.claim(name)
        except InputError as error:
            raise InputError(error.source, f"Its output cannot be written to {error}") from None
    for name, write in zip(names, writers.values(), strict=True):
        with layout.outputs.writing(name) as path:
            write(path)
    return names


def _write_map(maps: Maps, cause: str, path: Path) -> None:
    write_nifti(maps.compact(cause), path)


def _write_view(result: Result, path: Path) -> None:
    from scanworthy.mri.view import stored_view

    path.write_bytes(stored_view(result).packed())


def _load_model(folder: Path, device: str) -> Model:
    if device == "cpu":
        return Model.load(folder)
    from scanworthy.mri.gpu_runtime import load_on_device

    return load_on_device(folder, device)


def _row_writers(options: CheckOptions, version: str, scan: Scan, result: Result, row: dict[str, Any]) -> Writers:
    """Of its page and view, and in BIDS of its sidecar."""
    layout, source = options.layout, scan.source
    writers: Writers = {}
    if options.report:
        from scanworthy.mri.page import write_scan_page

        writers[layout.page(source, scan.name)] = partial(write_scan_page, result, row, source.stem)
        if result.evidence:
            writers[layout.view(source, scan.name)] = partial(_write_view, result)
    if layout.bids:
        writers[layout.figures(source)] = partial(
            write_sidecar, "A quality check.", layout.in_dataset(source), version, row
        )
    return writers
