"""A picture encoder as an ONNX graph, and making one from a timm model. Features are cached."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import torch
from PIL import Image

from scanworthy.files import replacing
from scanworthy.images.frames.preprocessing import graph_inputs
from scanworthy.models.folder import GRAPH
from scanworthy.models.runtime import Runtime, onnx_runtime
from scanworthy.progress import say
from scanworthy.rank.training.networks.pooling import PooledStages
from scanworthy.training.export import export_graph, verify_graph
from scanworthy.training.pretrained import DEFAULT_BACKBONE, pretrained, short_name

_CONVOLUTIONAL_SIZE = 352  # Even for smaller pictures: the filters then see the speckle.
_TRANSFORMER_SIZE = 224
_CACHE_VERSION = 3  # Raise it when PooledStages changes what it computes.


@dataclass(frozen=True)
class GraphEncoder:
    """A `PictureEncoder` whose graph has the output `features`."""

    name: str
    preprocessing: dict[str, Any]
    graph: bytes
    properties: tuple[str, ...] = ()

    @property
    def graphs(self) -> dict[str, bytes]:
        return {GRAPH: self.graph}

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.graph).hexdigest()[:24]

    @cached_property
    def runtime(self) -> Runtime:
        return onnx_runtime(self.graph, threads=1)

    def features(self, picture: Image.Image) -> np.ndarray:
        """(d,), by the same graph that scoring runs."""
        inputs = graph_inputs(picture, self.preprocessing)
        digest = hashlib.sha256(b"".join(array.tobytes() for array in inputs.values())).hexdigest()
        return _cached(_cache() / self.fingerprint / digest[:2] / digest, lambda: self.runtime(inputs)["features"][0])


def _cache() -> Path:
    return Path(os.environ.get("SCANWORTHY_CACHE") or platformdirs.user_cache_dir("scanworthy"))


def _cached(stem: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    try:
        return np.load(stem.with_suffix(".npy"))
    except OSError, ValueError, EOFError:
        features = compute()
    with replacing(stem.with_suffix(".npy")) as scratch:
        np.save(scratch, features)
    return features


def timm_encoder(name: str | None) -> GraphEncoder:
    """By timm name, or from a folder that holds a timm model."""
    name = name or DEFAULT_BACKBONE
    network, size = build_encoder(name)
    digest = hashlib.sha256(f"{_CACHE_VERSION} {size} {network}".encode())
    for tensor in network.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    stored = _cache() / f"{digest.hexdigest()[:24]}.onnx"
    if not stored.exists():
        say("Exporting the encoder, once")
        example = {"pixels": np.random.default_rng(0).integers(256, size=(1, size, size), dtype=np.uint8)}
        graph = export_graph(network, example, {"pixels": None}, ["features"])
        verify_graph(graph, network, example)
        with replacing(stored) as scratch:
            scratch.write_bytes(graph)
    return GraphEncoder(short_name(name), {"input_size": size}, stored.read_bytes())


def build_encoder(name: str) -> tuple[torch.nn.Module, int]:
    whole = pretrained(name)
    config, reductions = whole.pretrained_cfg, [stage["reduction"] for stage in whole.feature_info]
    if len(set(reductions)) == 1:  # A transformer: the blocks a third and two thirds of the way.
        stages, size = [len(reductions) // 3, 2 * len(reductions) // 3], _TRANSFORMER_SIZE
        options = {"img_size": size}
    else:
        last_of_each = {reduction: index for index, reduction in enumerate(reductions[:-1]) if 8 <= reduction <= 16}
        stages, options = list(last_of_each.values()), {}
        size = config["input_size"][1] if config.get("fixed_input_size") else _CONVOLUTIONAL_SIZE
    backbone = pretrained(name, features_only=True, out_indices=[*stages, len(reductions) - 1], **options)
    channels_last = getattr(backbone, "output_fmt", None) == "NHWC"
    return PooledStages(backbone, config["mean"], config["std"], channels_last).eval(), size
