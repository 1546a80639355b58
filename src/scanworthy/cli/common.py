"""What the command groups share."""

from importlib.util import find_spec
from typing import Annotated

from typer import Option

from scanworthy.errors import UsageError

Seed = Annotated[int, Option(min=0, max=2**32, help="The same input and seed give the same output.")]
CropBox = Annotated[
    str | None,
    Option(
        metavar="LEFT,TOP,RIGHT,BOTTOM",
        help="The part to keep, in pixels or with %. Models and studies keep theirs.",
    ),
]
_TRAIN_EXTRA = ("torch", "lightning_fabric", "onnxscript", "platformdirs", "safetensors", "timm")


def require_train_extra() -> None:
    if not all(map(find_spec, _TRAIN_EXTRA)):
        raise UsageError('Training needs the `train` extra. In the project\'s folder, run: pip install ".[train]"')
