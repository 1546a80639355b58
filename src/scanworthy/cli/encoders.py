"""What `--encoder` names: a timm model, a concept model or the MRI model."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scanworthy import concepts, mri
from scanworthy.errors import InputError
from scanworthy.images.volumes.sheets import is_volume
from scanworthy.images.volumes.sources import find_sources
from scanworthy.models.folder import GRAPH, SHIPPED, kind_of, read_model, using_manifest
from scanworthy.mri.model import KIND as MRI_KIND
from scanworthy.rank.encoder import Encoder, VolumeEncoder
from scanworthy.rank.training.encoders import GraphEncoder, timm_encoder
from scanworthy.study.intake import Describer
from scanworthy.study.store import Item
from scanworthy.training.pretrained import short_name

_SHIPPED_NAMES = {"fetal": "fetal", "mri": MRI_KIND}


@dataclass(frozen=True)
class MriEncoder:
    name: str
    preprocessing: dict[str, Any]
    graphs: dict[str, bytes]
    model: mri.Model
    properties: tuple[str, ...] = ()

    def scan_features(self, scan: Path) -> np.ndarray:
        result = mri.check(scan, model=self.model)
        if result.features is None:
            raise InputError(scan, f"{result.reason} Leave it out.")
        return result.features


def load_encoders(name: str, example: Path) -> list[Encoder]:
    """Those to choose from. For `auto`, that depends on whether the `example` is a picture or a volume."""
    if name != "auto":
        return [load_encoder(name)]
    is_scan = any(map(is_volume, find_sources([example])))
    return [load_encoder("mri")] if is_scan else [load_encoder(None), load_encoder("fetal")]


def load_encoder(name: str | None) -> Encoder:
    """`general`, `fetal`, `mri`, a model folder of either kind, a timm name, or a folder with a timm model."""
    if name is None or name == "general":
        return timm_encoder(None)
    folder = SHIPPED / _SHIPPED_NAMES[name] if name in _SHIPPED_NAMES else Path(name)
    if (kind := kind_of(folder)) is None:
        return timm_encoder(name)
    manifest, graphs = read_model(folder, MRI_KIND if kind == MRI_KIND else concepts.KIND)
    with using_manifest(folder):
        if kind == MRI_KIND:
            if not manifest["has_features"]:
                raise InputError(folder, "This model gives no features; renew it with `mri train --start-from`.")
            # The whole model goes with the ranker, so that a later one cannot change its scores.
            return MriEncoder(short_name(name), {"mri": manifest}, graphs, mri.Model.from_graphs(manifest, graphs))
        properties = concepts.Schema.from_manifest(manifest["schema"]).properties
        return GraphEncoder(short_name(name), manifest["preprocessing"], graphs[GRAPH], properties)


def load_describer(name: str | None) -> Describer:
    """An encoder as the source of a guided study's features."""
    encoder = load_encoder(name)

    def describe(item: Item, picture: Image.Image) -> np.ndarray:
        return (
            encoder.scan_features(Path(item.path)) if isinstance(encoder, VolumeEncoder) else encoder.features(picture)
        )

    return Describer(
        hashlib.sha256(b"".join(graph for _, graph in sorted(encoder.graphs.items()))).hexdigest(), describe
    )
