"""One scan of a cohort, as a worker checks it: its row, page and maps."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from scanworthy.errors import InputError
from scanworthy.files import replacing
from scanworthy.images.volumes.nifti import write_nifti
from scanworthy.images.volumes.sources import Source
from scanworthy.models.cache import load_once
from scanworthy.models.folder import fingerprint
from scanworthy.mri import Model, Result, check
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.model import KIND, SHIPPED_MODEL
from scanworthy.mri.result import Maps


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
        return f"{fingerprint(self.model, KIND)} {site} {self.layout.bids is None}"


def write_outputs(options: CheckOptions, subject: tuple[Source, str, str]) -> tuple[list[dict[str, Any]], list[str]]:
    """`subject` is the scan, its path as it was found, and the run's fingerprint."""
    (source, found_as, version), layout = subject, options.layout
    model, site = load_once(version, _load_model, options.model, options.device), options.ranker
    try:
        result = check(source, model=model)
    except InputError as error:
        _write_page(options, source, Result(found_as, source.series, "error", error.finding), {})
        raise
    row = result.row() | {"path": found_as} | (site.columns(source, result, version) if site else {})
    written = _write_page(options, source, result, row)
    if isinstance(result.maps, Maps):
        for name in result.maps if options.maps else ["GM"] if layout.bids else []:
            written.append(layout.map(source, name))
            write_nifti(result.maps.compact(name), written[-1])
    if layout.bids:
        sidecars = {layout.figures(source): "A quality check."}
        if result.maps:
            sidecars[layout.map(source, "GM").with_suffix("").with_suffix(".json")] = "The probability of grey matter."
        for path, description in sidecars.items():
            _write_sidecar(row, description, source.path.relative_to(layout.bids), path)
        written += sidecars
    return [row], [file.relative_to(layout.root).as_posix() for file in written]


def _load_model(folder: Path, device: str) -> Model:
    if device == "cpu":
        return Model.load(folder)
    from scanworthy.mri.gpu_runtime import load_on_device

    return load_on_device(folder, device)


def _write_page(options: CheckOptions, source: Source, result: Result, row: dict[str, Any]) -> list[Path]:
    if not options.report:
        return []
    from scanworthy.mri.page import write_scan_page

    write_scan_page(result, result.row() | row, source.stem, options.layout.page(source))
    return [options.layout.page(source)]


def _write_sidecar(row: dict[str, Any], description: str, source: Path, path: Path) -> None:
    figures = {name: value for name, value in row.items() if name not in ("path", "series")}
    fields = {"Description": description, "Sources": [f"bids:raw:{source.as_posix()}"]}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(fields | {"QualityCheck": figures}, indent=2) + "\n", encoding="ascii")
