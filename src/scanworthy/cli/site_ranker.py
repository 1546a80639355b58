"""`mri check --ranker`: a ranker that was trained on the MRI model's features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scanworthy import mri
from scanworthy.errors import InputError
from scanworthy.images.volumes.sources import Source
from scanworthy.models.cache import load_once
from scanworthy.models.folder import fingerprint, read_model
from scanworthy.mri.model import KIND as MRI_KIND
from scanworthy.rank.ranker import KIND, Ranker


@dataclass(frozen=True)
class ScanRanker:
    """The ranker in `folder`, in a check by the MRI model in `model_in_use`."""

    folder: Path
    model_in_use: Path

    def fingerprint(self) -> str:
        if "mri" not in Ranker.load(self.folder).announced().preprocessing:
            raise InputError(self.folder, "This ranker is for pictures; train one with `rank train --encoder mri`.")
        return fingerprint(self.folder, KIND)

    def columns(self, source: Source, result: mri.Result, version: str) -> dict[str, Any]:
        ranker, own_model = load_once(version, self._load)
        features = mri.check(source, model=own_model).features if own_model and result.assessment else result.features
        if features is None:
            return {}
        score = ranker.score_features(features)
        numbers = {"ranker_score": round(score.score, 4), "ranker_spread": round(score.spread, 4)}
        return {"ranker_unfamiliar": score.unfamiliar} | ({} if score.unfamiliar else numbers)

    def _load(self) -> tuple[Ranker, mri.Model | None]:
        """With the MRI model that it learnt from, if that is not the one in use."""
        ranker = Ranker.load(self.folder).silenced
        manifest = ranker.preprocessing["mri"]
        if manifest == read_model(self.model_in_use, MRI_KIND)[0]:
            return ranker, None
        return ranker, mri.Model.from_graphs(manifest, ranker.encoder_graphs)
