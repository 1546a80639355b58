"""A stored MRI model as its torch modules, for checking on a GPU."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load

from scanworthy.models.folder import WEIGHTS, read_model
from scanworthy.mri.model import KIND, SLICES, Model
from scanworthy.mri.training.networks.graphs import Networks
from scanworthy.mri.training.recipes import RECIPES


def load_on_device(folder: Path, device: str) -> Model:
    """A whole-volume model has only its ONNX graph, and so runs on the CPU."""
    manifest, files = read_model(folder, KIND, WEIGHTS)
    weights = files.pop(WEIGHTS)
    if manifest["method"] != SLICES:
        return Model.from_graphs(manifest, files)
    networks = Networks(RECIPES[manifest["training"]["recipe"]["name"]])
    networks.load_state_dict(load(weights))
    graphs = networks.to(device).eval().graphs()
    torch.backends.cudnn.allow_tf32 = False  # Its rounding could change a verdict.
    return Model.from_runtimes(manifest, {name: partial(_run, graph, device) for name, graph in graphs.items()})


@torch.inference_mode()
def _run(graph: Any, device: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    outputs = graph(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})
    return {name: out.cpu().numpy() for name, out in zip(graph.output_names, outputs, strict=True)}
