"""One scan of a cohort, as a worker checks it: its row, page and maps."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from scanworthy.cohort.layout import Layout
from scanworthy.errors import InputError
from scanworthy.files import replacing
from scanworthy.images.nifti import write_nifti
from scanworthy.images.sources import Source
from scanworthy.models.folder import MANIFEST, fingerprint
from scanworthy.models.runtime import onnx_runtime
from scanworthy.mri import Model, Result, check
from scanworthy.mri.model import KIND, SHIPPED_MODEL
from scanworthy.mri.result import Maps
from scanworthy.rank import ranker


@dataclass(frozen=True)
class Checking:
    """The options of a run. Its folders are absolute, since a worker may start anywhere."""

    layout: Layout
    maps: bool = False
    report: bool = True
    model: Path = SHIPPED_MODEL
    ranker: Path | None = None
    device: str = "cpu"

    @property
    def extras(self) -> tuple[str, ...]:
        return ("maps",) * self.maps + ("report",) * self.report

    def fingerprint(self) -> str:
        """Of all that decides a scan's numbers. A damaged model is refused here, before any work."""
        if self.ranker and "mri" not in ranker.Ranker.load(self.ranker).preprocessing:
            raise InputError(self.ranker, "This ranker is for pictures; train one with `rank train --encoder mri`.")
        site = self.ranker and fingerprint(self.ranker, ranker.KIND, ranker.ENCODER_GRAPH)
        return f"{fingerprint(self.model, KIND)} {site} {self.layout.bids is None}"


def check_one(checking: Checking, subject: tuple[Source, str, str]) -> tuple[list[dict[str, Any]], list[str]]:
    """`subject` is the scan, its path as it was found, and the run's fingerprint."""
    (source, found_as, version), layout = subject, checking.layout
    model, site = _load(checking.model, checking.ranker, checking.device, version)
    try:
        result = check(source, model=model)
    except InputError as error:
        _write_page(checking, source, Result(found_as, source.series, "error", error.finding), {})
        raise
    row = result.row() | {"path": found_as} | (site.columns(source, result) if site else {})
    written = _write_page(checking, source, result, row)
    if isinstance(result.maps, Maps):
        for name in result.maps if checking.maps else ["GM"] if layout.bids else []:
            written.append(layout.map(source, name))
            write_nifti(result.maps.compact(name), written[-1])
        if layout.bids:
            written.append(layout.map(source, "GM").with_suffix("").with_suffix(".json"))
            _write_sidecar(row, source.path.relative_to(layout.bids), written[-1])
    return [row], [file.relative_to(layout.root).as_posix() for file in written]


@dataclass(frozen=True)
class _SiteRanker:
    """`model` is the MRI model that the ranker learnt from, if that is not the one in use."""

    scorer: ranker.Ranker
    model: Model | None

    def columns(self, source: Source, result: Result) -> dict[str, Any]:
        features = check(source, model=self.model).features if self.model and result.maps else result.features
        if features is None:
            return {}
        score = self.scorer.score_features(features)
        numbers = {"ranker_score": round(score.score, 4), "ranker_spread": round(score.spread, 4)}
        return {"ranker_unfamiliar": score.unfamiliar} | ({} if score.unfamiliar else numbers)


@lru_cache(maxsize=1)
def _load(folder: Path, ranker_folder: Path | None, device: str, version: str) -> tuple[Model, _SiteRanker | None]:
    """`version` is only a key: a cluster's worker can outlive a model that is trained again in its folder."""
    if device == "cpu":
        model = Model.load(folder)
    else:
        from scanworthy.training.mri.torch_runtime import load_on_device

        model = load_on_device(folder, device)
    if ranker_folder is None:
        return model, None
    scorer = ranker.Ranker.load(ranker_folder)
    manifest = scorer.preprocessing["mri"]
    same = manifest == json.loads((folder / MANIFEST).read_bytes())
    return model, _SiteRanker(
        scorer, None if same else Model.from_manifest(manifest, onnx_runtime(scorer.encoder_graph))
    )


def _write_page(checking: Checking, source: Source, result: Result, row: dict[str, Any]) -> list[Path]:
    if not checking.report:
        return []
    from scanworthy.reports.mri import write_scan_page

    write_scan_page(result, result.row() | row, source.stem, checking.layout.page(source))
    return [checking.layout.page(source)]


def _write_sidecar(row: dict[str, Any], source: Path, path: Path) -> None:
    figures = {name: value for name, value in row.items() if name not in ("path", "series")}
    fields = {"Description": "The probability of grey matter.", "Sources": [f"bids:raw:{source.as_posix()}"]}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(fields | {"QualityCheck": figures}, indent=2) + "\n", encoding="ascii")
