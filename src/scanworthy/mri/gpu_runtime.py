"""A stored MRI model as its torch modules, for checking on a GPU."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load

from scanworthy.artefacts import CAUSES
from scanworthy.models.folder import WEIGHTS, read_model
from scanworthy.mri.model import KIND, Model
from scanworthy.mri.spectra import PROFILES
from scanworthy.mri.training.networks.grader import OUTPUTS, Grader
from scanworthy.mri.training.networks.graph import CheckGraph
from scanworthy.mri.training.recipes import RECIPES


def load_on_device(folder: Path, device: str) -> Model:
    manifest, files = read_model(folder, KIND, WEIGHTS)
    weights = load(files[WEIGHTS])
    recipe = RECIPES[manifest["training"]["recipe"]["name"]]
    network = CheckGraph(recipe.segmenter(len(CAUSES)), Grader(PROFILES, OUTPUTS) if recipe.grader else None)
    # The first models lack the branch for the scan's own resolution, which adds nothing until it is trained.
    network.load_state_dict(weights, strict=manifest["has_features"])
    network.to(device).eval()
    torch.backends.cudnn.allow_tf32 = False  # Its rounding could change a verdict.

    @torch.inference_mode()
    def runtime(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        outputs = network(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})
        return {name: out.cpu().numpy() for name, out in zip(network.output_names, outputs, strict=True)}

    return Model.from_manifest(manifest, runtime)
