"""Exporting a network to ONNX, and writing a model folder."""

import hashlib
import json
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from scanworthy import __version__
from scanworthy.models.folder import FORMAT_VERSION, GRAPH, MANIFEST, WEIGHTS
from scanworthy.models.runtime import onnx_runtime


def round_to_half(network: nn.Module) -> None:
    """Round the matrices, in place, to the precision in which they are stored."""
    for parameter in network.parameters():
        if parameter.ndim > 1:
            parameter.data.copy_(parameter.half())


def export_graph(
    network: nn.Module,
    example: Mapping[str, np.ndarray],
    free_axes: Mapping[str, Any],
    outputs: Sequence[str],
) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            kwargs={name: torch.from_numpy(array) for name, array in example.items()},
            dynamic_shapes=dict(free_axes),
            output_names=list(outputs),
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    # The exporter notes each node's stack trace, with this machine's paths in it.
    graph = proto.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    return proto.SerializeToString()


def verify_graph(graph: bytes, network: nn.Module, inputs: Mapping[str, np.ndarray]) -> None:
    """Refuse a graph whose outputs are not the network's."""
    with torch.no_grad():
        expected = network(**{name: torch.from_numpy(array) for name, array in inputs.items()})
    for (name, got), wanted in zip(onnx_runtime(graph)(inputs).items(), expected, strict=True):
        if got.shape != wanted.shape or not np.allclose(got, wanted.numpy(), rtol=1e-2, atol=1e-3):
            raise RuntimeError(
                f"The exported graph's `{name}` differs from torch's, so no model was written."
            )


def write_folder(folder: Path, graph: bytes, network: nn.Module, manifest: Mapping[str, Any]) -> None:
    weights = {
        n: (t.half() if t.ndim > 1 else t.clone()).contiguous() for n, t in network.state_dict().items()
    }
    files = {GRAPH: graph, WEIGHTS: save(weights)}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    whole = {"format_version": FORMAT_VERSION, "scanworthy": __version__, **manifest, "sha256": hashes}
    (folder / MANIFEST).write_text(json.dumps(whole, indent=2) + "\n", encoding="utf-8")
