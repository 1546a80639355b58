"""Exporting a network to ONNX."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from scanworthy.models.runtime import onnx_runtime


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


def verify_graph(graph: bytes, network: nn.Module, inputs: Mapping[str, np.ndarray], tolerance: float = 1e-3) -> None:
    """Refuse a graph whose outputs are not the network's."""
    with torch.no_grad():
        expected = network(**{name: torch.from_numpy(array) for name, array in inputs.items()})
    for (name, got), wanted in zip(onnx_runtime(graph)(inputs).items(), expected, strict=True):
        if got.shape != wanted.shape or not np.allclose(got, wanted.numpy(), rtol=tolerance * 10, atol=tolerance):
            raise RuntimeError(f"The exported graph's `{name}` differs from torch's, so no model was written.")
