"""An earlier model, as the start of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load
from torch import Tensor, nn

from scanworthy.errors import InputError
from scanworthy.models.folder import WEIGHTS, read_model, using_manifest
from scanworthy.mri.model import KIND


@dataclass(frozen=True, eq=False)
class Start:
    """`training` is how that model was made, which the new one's manifest keeps."""

    weights: dict[str, Tensor]
    sha256: str
    training: dict[str, Any]

    @classmethod
    def load(cls, folder: Path, foreground: Sequence[int]) -> "Start":
        manifest, files = read_model(folder, KIND, WEIGHTS)
        with using_manifest(folder):
            training = manifest["training"]
            if training["recipe"]["name"] != "default" or training["foreground"] != list(foreground):
                raise InputError(folder, "A run can start only from a default model of the same --foreground.")
        return cls(load(files[WEIGHTS]), manifest["sha256"][WEIGHTS], training)

    def fill(self, network: nn.Module, part: str) -> nn.Module:
        """Layers that the earlier model lacks keep their first weights."""
        own = {name.removeprefix(f"{part}."): t for name, t in self.weights.items() if name.startswith(f"{part}.")}
        network.load_state_dict(own, strict=False)
        return network
