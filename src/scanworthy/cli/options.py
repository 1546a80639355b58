"""What the command groups share."""

import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from scanworthy.errors import UsageError, missing_extra

if TYPE_CHECKING:
    from scanworthy.batch.runner import Parallelism

Seed = Annotated[int, Option(min=0, max=2**32, help="The same input and seed give the same output.")]
CropBox = Annotated[
    str | None,
    Option(
        metavar="auto|LEFT,TOP,RIGHT,BOTTOM",
        help="The part to keep: the ultrasound sector, or a box in pixels or with %. Models and studies keep theirs.",
    ),
]
Jobs = Annotated[int | None, Option(min=1, max=512, help="Worker processes.  [default: one for each allowed core]")]
Shard = Annotated[
    str | None, Option(metavar="I/N", help="Do part I of N, from 1. A last run without it collects the parts.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int | None, Option(min=0, max=65535, help="[default: the last one, or a free one]")]
TrainingDevice = Annotated[Literal["auto", "cpu", "cuda"], Option(help="`auto` takes a GPU if there is one.")]
Credit = Annotated[str, Option(help="The data's credit, to keep in the model's manifest.")]
_TRAIN_EXTRA = ("torch", "lightning_fabric", "onnxscript", "platformdirs", "safetensors", "sklearn", "timm")


def require_train_extra(what: str = "Training") -> None:
    if not all(map(find_spec, _TRAIN_EXTRA)):
        raise missing_extra(what, "train")


def parallelism_of(jobs: int | None, shard: str | None, scheduler: str | None) -> Parallelism:
    from scanworthy.batch.runner import Parallelism
    from scanworthy.batch.workers import Workers

    if shard is None:
        return Parallelism(Workers(jobs, scheduler))
    parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise UsageError(f"--shard is I/N with I from 1 to N, as in 1/8, not {shard!r}.")
    return Parallelism(Workers(jobs, scheduler), (int(parts[1]), int(parts[2])))


def written_to(place: object, shard: str | None) -> str:
    return "When every shard is done, run it again without --shard to collect them." if shard else f"Report: {place}"
