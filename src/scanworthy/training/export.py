"""Exporting a network to ONNX."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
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


def in_half_precision(network: nn.Module) -> dict[str, torch.Tensor]:
    """Round a network's matrices as they will be stored, since its graph must be of that. Returns what to store."""
    for matrix in (parameter for parameter in network.parameters() if parameter.ndim > 1):
        matrix.data.copy_(matrix.half())
    matrices = {name for name, parameter in network.named_parameters() if parameter.ndim > 1}
    return {name: tensor.half() if name in matrices else tensor for name, tensor in network.state_dict().items()}


def halved(graph: bytes) -> bytes:
    """The graph with its kernels in half precision. They are widened again when it is loaded."""
    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.ndim >= 4 and np.abs(values).max() < np.finfo(np.float16).max:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return model.SerializeToString()


def verify_graph(graph: bytes, network: nn.Module, inputs: Mapping[str, np.ndarray], tolerance: float = 1e-3) -> None:
    """Refuse a graph whose outputs are not the network's."""
    with torch.no_grad():
        expected = network(**{name: torch.from_numpy(array) for name, array in inputs.items()})
    for (name, got), wanted in zip(onnx_runtime(graph)(inputs).items(), expected, strict=True):
        if got.shape != wanted.shape or not np.allclose(got, wanted.numpy(), rtol=tolerance * 10, atol=tolerance):
            raise RuntimeError(f"The exported graph's `{name}` differs from torch's, so no model was written.")
