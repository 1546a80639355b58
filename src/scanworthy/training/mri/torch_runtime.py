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
from scanworthy.networks.checker import Checker
from scanworthy.networks.grader import OUTPUTS, Grader
from scanworthy.networks.segmenters import FastSegmenter, PaperSegmenter


def load_on_device(folder: Path, device: str) -> Model:
    manifest, files = read_model(folder, KIND, WEIGHTS)
    weights = load(files[WEIGHTS])
    if any(name.startswith("grader.") for name in weights):
        checker = Checker(FastSegmenter(len(CAUSES)), Grader(PROFILES, OUTPUTS))
    else:
        checker = Checker(PaperSegmenter(len(CAUSES)), None)
    # Format 1 lacks the branch for the scan's own resolution, which adds nothing until it is trained.
    checker.load_state_dict(weights, strict=manifest["format_version"] > 1)
    checker.to(device).eval()
    torch.backends.cudnn.allow_tf32 = False  # Its rounding could change a verdict.

    @torch.inference_mode()
    def runtime(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        outputs = checker(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})
        return {name: out.cpu().numpy() for name, out in zip(checker.output_names, outputs, strict=True)}

    return Model.from_manifest(manifest, runtime)
