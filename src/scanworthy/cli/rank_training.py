"""`scanworthy rank train` and `evaluate`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from scanworthy.cli.options import Credit, CropBox, Jobs, Seed, require_train_extra, written_to
from scanworthy.errors import UsageError
from scanworthy.progress import say

if TYPE_CHECKING:
    from scanworthy.images.frames.frame import Crop
    from scanworthy.rank.labels import Example


class Method(StrEnum):
    GAUSSIAN_PROCESS = "gaussian-process"
    RIDGE = "ridge"
    ORBNET = "orbnet"
    ORBNET_PAPER = "orbnet-paper"
    RANKNET = "ranknet"
    HINGE = "hinge"
    LISTNET_LOCAL = "listnet-local"
    LISTNET_GLOBAL = "listnet-global"
    SODEEP = "sodeep"
    RANKIQA = "rankiqa"
    L1 = "l1"


app = typer.Typer()
Labels = Annotated[Path, Argument(help="A label table, a pair table or a study.")]
Encoder = Annotated[
    str, Option(help="`general`, `fetal`, `mri`, a model's folder, or a timm name. `auto` tries the first three.")
]
Column = Annotated[str | None, Option(help="The label's column, if not `rank`, `score` or `grade`.")]
Direction = Annotated[bool | None, Option("--higher-is-better/--lower-is-better", help="Which way --column runs.")]
Order = Annotated[str | None, Option(metavar="WORST,...,BEST", help="For labels in words, as in Poor,Medium,Good.")]
OnlySet = Annotated[str | None, Option("--set", help="Learn from this set alone.")]


@app.command()
def train(
    labels: Labels,
    out: Annotated[Path, Option(help="The model folder to write.")],
    method: Annotated[Method | None, Option(help="How to learn the ranking.  [default: gaussian-process]")] = None,
    recipe: Annotated[Literal["default", "paper"], Option(help="`paper` is ORBNet as published.")] = "default",
    encoder: Encoder = "auto",
    column: Column = None,
    higher_is_better: Direction = None,
    order: Order = None,
    only_set: OnlySet = None,
    crop: CropBox = None,
    seed: Seed = 0,
    credit: Credit = "",
) -> None:
    """Learn a quality ranking from ranked, scored, graded or compared images."""
    require_train_extra()
    if recipe == "paper" and method not in (None, Method.ORBNET, Method.ORBNET_PAPER):
        raise UsageError("The paper gives a recipe only for ORBNet; its baselines are tuned.")
    examples, box = _read(labels, column, higher_is_better, order, only_set, crop)
    from scanworthy.cli.encoders import load_encoders
    from scanworthy.rank.training.train import train as run

    run(
        examples,
        labels,
        out,
        method=(Method.ORBNET_PAPER if recipe == "paper" else method or Method.GAUSSIAN_PROCESS).value,
        load_encoders=partial(load_encoders, encoder, examples[0].path),
        crop=box,
        cropped_already=labels.is_dir(),
        seed=seed,
        credit=credit,
    )


@app.command()
def evaluate(
    labels: Labels,
    out: Annotated[Path, Option(help="The folder for index.html and the tables.")],
    folds: Annotated[int, Option(min=2, max=100, help="Folds of patients.")] = 10,
    seeds: Annotated[int, Option(min=1, max=100, help="Repeats for the default and ORBNet.")] = 3,
    test: Annotated[Path | None, Option(help="Labels or a study of other patients, as a clean test set.")] = None,
    method: Annotated[list[Method] | None, Option(help="Beside the default, only these.  [default: all]")] = None,
    encoder: Encoder = "auto",
    column: Column = None,
    higher_is_better: Direction = None,
    order: Order = None,
    only_set: OnlySet = None,
    crop: CropBox = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Compare every method on your labels, and see how far the best can be trusted."""
    require_train_extra("Evaluating")
    read = {path: _read(path, column, higher_is_better, order, only_set, crop) for path in (labels, test) if path}
    from scanworthy.cli.encoders import load_encoders
    from scanworthy.rank.evaluation.evaluate import Labelled
    from scanworthy.rank.evaluation.evaluate import evaluate as run

    # A study's pictures are cropped already.
    parts = {path: Labelled(examples, path, None if path.is_dir() else box) for path, (examples, box) in read.items()}
    methods = [one.value for one in method or ()]
    options = {"folds": folds, "seeds": seeds, "seed": seed}
    say(
        run(
            parts[labels],
            parts[test] if test else None,
            out,
            methods=methods,
            load_encoders=partial(load_encoders, encoder, parts[labels].examples[0].path),
            jobs=jobs,
            **options,
        )
    )
    say(written_to((out / "index.html").absolute(), None))


def _read(
    labels: Path,
    column: str | None,
    higher_is_better: bool | None,
    order: str | None,
    only_set: str | None,
    crop: str | None,
) -> tuple[list[Example], Crop | None]:
    from scanworthy.cli.study_labels import study_examples
    from scanworthy.images.frames.frame import Crop
    from scanworthy.rank.labels import read_labels

    if order and higher_is_better is not None:
        raise UsageError("--order runs from worst to best, so it needs no --higher-is-better or --lower-is-better.")
    if not labels.is_dir():
        examples = read_labels(labels, column, higher_is_better, only_set, order.split(",") if order else ())
    elif crop or column or order:
        raise UsageError("A study has its own crop and ranking, so --crop, --column and --order do not apply.")
    else:
        examples, crop = study_examples(labels, only_set)
    return examples, Crop.parse(crop) if crop else None
