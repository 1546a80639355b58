"""An earlier model, as the start of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load
from torch import Tensor, nn

from scanworthy.errors import InputError
from scanworthy.models.folder import WEIGHTS, read_model, using_manifest
from scanworthy.mri.model import KIND, SLICES


@dataclass(frozen=True, eq=False)
class Start:
    """`training` is how that model was made, and `seen` its files. The new one's manifest keeps both."""

    weights: dict[str, Tensor]
    sha256: str
    training: dict[str, Any]
    seen: dict[str, str]

    @classmethod
    def load(cls, folder: Path, foreground: Sequence[int]) -> Start:
        manifest, files = read_model(folder, KIND, WEIGHTS)
        with using_manifest(folder):
            training = manifest["training"]
            if training["recipe"]["name"] == "paper" or training["foreground"] != list(foreground):
                raise InputError(
                    folder, "A run can start only from a model of the same --foreground, and not of --recipe paper."
                )
        weights = load(files[WEIGHTS])
        if manifest["method"] != SLICES:  # Its grader is another network.
            weights = {name: tensor for name, tensor in weights.items() if name.startswith("student.")}
        return cls(weights, manifest["sha256"][WEIGHTS], training, manifest["seen"])

    def has(self, part: str) -> bool:
        return any(name.startswith(f"{part}.") for name in self.weights)

    def fill(self, network: nn.Module, part: str) -> nn.Module:
        """A part that the earlier model lacks stays as it is."""
        if self.has(part):
            network.load_state_dict(
                {n.partition(".")[2]: t for n, t in self.weights.items() if n.startswith(f"{part}.")}
            )
        return network
