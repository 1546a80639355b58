"""A timm model as an ONNX encoder, with its features cached by content."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import torch

from scanworthy.errors import UsageError
from scanworthy.files import replacing
from scanworthy.models.runtime import Runtime, onnx_runtime
from scanworthy.networks.encoder import PooledStages
from scanworthy.progress import say
from scanworthy.training.export import export_graph, verify_graph

DEFAULT_ENCODER = "mobilenetv3_small_100.lamb_in1k"
_INPUT_SIZE = 224
_CACHE_VERSION = 2  # Raise it when PooledStages changes what it computes.


@dataclass(frozen=True)
class Encoder:
    name: str
    input_size: int
    graph: bytes
    runtime: Runtime
    cache: Path

    def features(self, pixels: np.ndarray) -> np.ndarray:
        """(d,) for the output of `encoder_input`, by the same graph that scoring runs."""
        digest = hashlib.sha256(pixels.tobytes()).hexdigest()
        stored = self.cache / digest[:2] / f"{digest}.npy"
        try:
            return np.load(stored)
        except (OSError, ValueError, EOFError):
            features = self.runtime({"pixels": pixels})["features"][0]
        with replacing(stored) as scratch:
            np.save(scratch, features)
        return features


def load_encoder(name: str) -> Encoder:
    """By timm name, downloaded once, or from a folder with timm's config.json and model.safetensors."""
    network, size = build_encoder(name)
    digest = hashlib.sha256(f"{_CACHE_VERSION} {size} {network}".encode())
    for tensor in network.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    cache = (
        Path(os.environ.get("SCANWORTHY_CACHE") or platformdirs.user_cache_dir("scanworthy")) / digest.hexdigest()[:24]
    )
    example = {"pixels": np.random.default_rng(0).integers(256, size=(1, size, size), dtype=np.uint8)}
    stored = cache / "encoder.onnx"
    if not stored.exists():
        say("Exporting the encoder, once")
        graph = export_graph(network, example, {"pixels": None}, ["features"])
        verify_graph(graph, network, example)
        with replacing(stored) as scratch:
            scratch.write_bytes(graph)
    graph = stored.read_bytes()
    # A folder's path is no part of the model.
    return Encoder(
        Path(name).resolve().name if Path(name).is_dir() else name,
        size,
        graph,
        onnx_runtime(graph, threads=1),
        cache,
    )


def build_encoder(name: str) -> tuple[torch.nn.Module, int]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import timm

    logging.getLogger("timm").setLevel(logging.ERROR)  # It would list the classifier's unused weights.
    source = f"local-dir:{name}" if Path(name).is_dir() else name.removeprefix("timm/")
    options: dict[str, Any]
    try:
        whole: Any = timm.create_model(source, pretrained=True)
        config, reductions = whole.pretrained_cfg, [stage["reduction"] for stage in whole.feature_info]
        if len(set(reductions)) == 1:  # A transformer: the blocks a third and two thirds of the way.
            stages, options = [len(reductions) // 3, 2 * len(reductions) // 3], {"img_size": _INPUT_SIZE}
        else:
            last_of_each = {
                reduction: index
                for index, reduction in enumerate(reductions)
                if 4 <= reduction <= 16 and index < len(reductions) - 1
            }
            stages, options = list(last_of_each.values()), {}
        stages.append(len(reductions) - 1)
        size = config["input_size"][1] if config.get("fixed_input_size") and not options else _INPUT_SIZE
        backbone = timm.create_model(source, pretrained=True, features_only=True, out_indices=stages, **options)
    except Exception as error:  # timm and the hub raise many kinds.
        raise UsageError(
            f"The encoder {name!r} cannot be loaded ({str(error).splitlines()[0][:200]}). "
            "Give a timm name, which needs huggingface.co once, "
            "or a folder that holds its config.json and model.safetensors."
        ) from error
    channels_last = getattr(backbone, "output_fmt", None) == "NHWC"
    return PooledStages(backbone, config["mean"], config["std"], channels_last).eval(), size
