"""`scanworthy rank ...`"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from scanworthy.cli.common import CropBox, Seed, require_train_extra
from scanworthy.errors import InputError, UsageError
from scanworthy.progress import say

app = typer.Typer(help="Ranking: learn quality from labels, and score stills and clips.", no_args_is_help=True)
Model = Annotated[Path, Option(help="A folder from `rank train`.")]


@app.command()
def train(
    labels: Annotated[Path, Argument(help="A label table, a pair table or a study.")],
    out: Annotated[Path, Option(help="The model folder to write.")],
    method: Annotated[Literal["orbnet"], Option(help="How to learn the ranking.")] = "orbnet",
    recipe: Annotated[Literal["default", "paper"], Option(help="`paper` is the published one.")] = "default",
    encoder: Annotated[str | None, Option(help="A timm name or a local folder.  [default: MobileNetV3-small]")] = None,
    column: Annotated[str | None, Option(help="The label's column, if not `rank`, `score` or `grade`.")] = None,
    higher_is_better: Annotated[
        bool | None, Option("--higher-is-better/--lower-is-better", help="Which way --column runs.")
    ] = None,
    only_set: Annotated[str | None, Option("--set", help="Learn from this set alone.")] = None,
    crop: CropBox = None,
    seed: Seed = 0,
    credit: Annotated[str, Option(help="The data's credit, to keep in the model's manifest.")] = "",
) -> None:
    """Learn a quality ranking from ranked, scored, graded or compared images."""
    require_train_extra()
    from scanworthy.images.frame import Crop
    from scanworthy.rank.labels import read_labels

    if is_study := labels.is_dir():
        from scanworthy.workflows.study_tables import study_examples

        if crop or column:
            raise UsageError("A study has its own crop and ranking, so --crop and --column do not apply.")
        examples, crop = study_examples(labels, only_set)
    else:
        examples = read_labels(labels, column, higher_is_better, only_set)
    from scanworthy.training.rank.train import train as run

    run(
        examples,
        labels,
        out,
        recipe_name=recipe,
        encoder_name=encoder,
        crop=Crop.parse(crop) if crop else None,
        cropped_already=is_study,
        seed=seed,
        credit=credit,
    )


@app.command()
def score(
    inputs: Annotated[list[Path], Argument(help="Stills, DICOM or video, or folders of them.", readable=False)],
    model: Model,
    out: Annotated[Path, Option(help="The .csv or .tsv file to write.")],
    report: Annotated[bool, Option("--report", help="Also write a gallery beside it, as .html.")] = False,
    crop: CropBox = None,
    seed: Seed = 0,
) -> None:
    """Score every still and frame, from 0 to 1."""
    from scanworthy.rank import Ranker
    from scanworthy.workflows.score_images import score_files

    rows = score_files(inputs, Ranker.load(model, crop=crop, seed=seed), out, report)
    ranked, unfamiliar, errors = (sum(bool(row[name]) for row in rows) for name in ("rank", "unfamiliar", "error"))
    written = f"{out} and {out.with_suffix('.html')}" if report else out
    say(f"{ranked} ranked, {unfamiliar} unfamiliar, {errors} unreadable. Wrote {written}")
    raise typer.Exit(1 if errors else 0)


@app.command()
def compare(
    a: Annotated[Path, Argument(help="A still.", exists=True)],
    b: Annotated[Path, Argument(help="Another.", exists=True)],
    model: Model,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    crop: CropBox = None,
    seed: Seed = 0,
) -> None:
    """Say which of two images is better, and how sure that is."""
    from scanworthy.rank import Ranker

    ranker = Ranker.load(model, crop=crop, seed=seed)
    try:
        result = ranker.compare(a, b)
    except InputError as error:
        raise _unreadable(error) from error
    if as_json:
        figures = {"p_a_better": result.p_a_better, "mc_dropout_share": result.mc_dropout_share}
        for name, side in (("a", result.a), ("b", result.b)):
            figures |= {f"{key}_{name}": getattr(side, key) for key in ("score", "spread", "unfamiliar")}
        print(json.dumps(figures))
    elif result.p_a_better is None:
        print(f"No answer: {a if result.a.unfamiliar else b} is unlike the images that the model learned from.")
    else:
        print(f"A scores {result.a.score:.2f} and B {result.b.score:.2f}.")
        print(f"The chance that A is better is {result.p_a_better:.0%}.")
        print(f"A is ahead in {result.mc_dropout_share:.0%} of the dropout passes.")


@app.command()
def best(
    clip: Annotated[Path, Argument(help="A DICOM cine or a video.", exists=True, dir_okay=False)],
    model: Model,
    out: Annotated[Path, Option(help="The folder for the frames, frames.csv and quality.png.")],
    top: Annotated[int, Option(min=1, help="How many frames, at most.")] = 3,
    crop: CropBox = None,
    seed: Seed = 0,
) -> None:
    """Save a clip's best frames, each from a moment of its own, and plot its quality over time."""
    from scanworthy.rank import Ranker
    from scanworthy.workflows.score_images import pick_best

    ranker = Ranker.load(model, crop=crop, seed=seed)
    try:
        rows = pick_best(clip, ranker, out, top)
    except InputError as error:
        if error.source != clip:
            raise
        raise _unreadable(error) from error
    for row in rows:
        say(f"{out / row['file']}: score {row['score']:.2f}")
    if not rows:
        say("There is no best frame: each one is frozen, blank, or unlike those that the model learned from.")
    elif len(rows) < top:
        say("The other frames are near-copies of these, frozen, or unfamiliar.")
    say(f"Quality over time: {out / 'quality.png'}")


def _unreadable(error: InputError) -> typer.Exit:
    say(f"Error: {error}")
    return typer.Exit(1)
