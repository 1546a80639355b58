"""One scan of a cohort, as a worker checks it: its row, page and maps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from scanworthy.files import short_digest
from scanworthy.images.volumes.nifti import write_nifti
from scanworthy.images.volumes.read import voxel_count
from scanworthy.images.volumes.sources import Source
from scanworthy.models.cache import load_once
from scanworthy.models.folder import fingerprint
from scanworthy.mri import Model, Result, check
from scanworthy.mri.cohort.identity import Scan
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.sidecars import write_sidecar
from scanworthy.mri.model import KIND, SHIPPED_MODEL
from scanworthy.mri.result import Maps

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
    row |= site.columns(source, result, version) if site else {}
    written = _write_row(options, version, scan, result, row)
    if isinstance(result.maps, Maps):
        for cause in result.maps if options.maps else ["GM"] if layout.bids else []:
            written.append(layout.map(source, scan.name, cause))
            write_nifti(result.maps.compact(cause), written[-1])
        if layout.bids:
            written.append(layout.map(source, scan.name, "GM").with_suffix("").with_suffix(".json"))
            write_sidecar(written[-1], "The probability of grey matter.", layout.in_dataset(source), version, row)
    return [row], _relative(written, layout)


def write_failure(options: CheckOptions, version: str, scan: Scan, finding: str) -> list[str]:
    result = Result(scan.found_as, scan.source.series, "error", finding)
    return _relative(
        _write_row(options, version, scan, result, result.row() | {"scan_id": scan.scan_id}), options.layout
    )


def memory_needed(scan: Scan) -> int:
    return _BYTES_PER_VOXEL * voxel_count(scan.source)


def _relative(files: list[Path], layout: Layout) -> list[str]:
    return [file.relative_to(layout.root).as_posix() for file in files]


def _load_model(folder: Path, device: str) -> Model:
    if device == "cpu":
        return Model.load(folder)
    from scanworthy.mri.gpu_runtime import load_on_device

    return load_on_device(folder, device)


def _write_row(options: CheckOptions, version: str, scan: Scan, result: Result, row: dict[str, Any]) -> list[Path]:
    """As a page, and in BIDS as a sidecar."""
    layout, written = options.layout, []
    if options.report:
        from scanworthy.mri.page import write_scan_page

        written.append(layout.page(scan.source, scan.name))
        write_scan_page(result, row, scan.source.stem, written[-1])
    if layout.bids:
        written.append(layout.figures(scan.source))
        write_sidecar(written[-1], "A quality check.", layout.in_dataset(scan.source), version, row)
    return written
