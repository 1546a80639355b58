"""`scanworthy rank score`, `compare` and `best`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from scanworthy.cli.options import CropBox, Jobs, Scheduler, Seed, Shard, parallelism_of, written_to
from scanworthy.errors import InputError
from scanworthy.progress import say

app = typer.Typer(help="Ranking: learn quality from labels, and score stills and clips.", no_args_is_help=True)
Model = Annotated[Path, Option(help="A folder from `rank train`.")]


@app.command()
def score(
    inputs: Annotated[list[Path], Argument(help="Stills, DICOM or video, or folders of them.", readable=False)],
    model: Model,
    out: Annotated[Path, Option(help="The .csv or .tsv file to write.")],
    report: Annotated[bool, Option("--report", help="Also write a gallery beside it, as .html.")] = False,
    crop: CropBox = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    shard: Shard = None,
    scheduler: Scheduler = None,
) -> None:
    """Score every still and frame, from 0 to 1. A rerun resumes."""
    from scanworthy.rank.scoring import score_files

    rows = score_files(inputs, model, out, parallelism_of(jobs, shard, scheduler), crop, seed, report)
    unfamiliar, errors = (sum(bool(row.get(name)) for row in rows) for name in ("unfamiliar", "error"))
    written = f"{out} and {out.with_suffix('.html')}" if report else out
    counts = f"{len(rows) - unfamiliar - errors} ranked, {unfamiliar} unfamiliar, {errors} unreadable."
    say(f"{counts} {written_to(written, shard)}")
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
    from scanworthy.rank.ranker import Ranker, strongest

    ranker = Ranker.load(model, crop=crop, seed=seed).announced()
    try:
        result = ranker.compare(a, b)
    except InputError as error:
        raise _unreadable(error) from error
    if as_json:
        figures = {
            key: getattr(result, key) for key in ("p_a_better", "mc_dropout_share", "model_doubt", "rater_noise")
        }
        figures |= {"drivers": result.effects} if result.effects else {}
        for name, side in (("a", result.a), ("b", result.b)):
            figures |= {f"{key}_{name}": getattr(side, key) for key in ("score", "spread", "unfamiliar")}
        print(json.dumps(figures))
    elif result.p_a_better is None:
        print(f"No answer: {a if result.a.unfamiliar else b} is unlike the images that the model learned from.")
    else:
        print(f"A scores {result.a.score:.2f} and B {result.b.score:.2f}.")
        print(f"The chance that A is better is {result.p_a_better:.0%}.")
        print(f"A is ahead in {result.mc_dropout_share:.0%} of the dropout passes.")
        print(f"The model's doubt is {result.model_doubt:.2f}, and the raters' noise {result.rater_noise:.2f}.")
        if drivers := strongest(result.effects):
            print(f"What puts A ahead or behind: {drivers}.")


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
    from scanworthy.rank.scoring import pick_best

    ranker = Ranker.load(model, crop=crop, seed=seed).announced()
    try:
        rows = pick_best(clip, ranker, out, top)
    except InputError as error:
        if error.source != clip:
            raise
        raise _unreadable(error) from error
    for row in rows:
        say(f"{out / row['file']}: score {row['score']:.2f}")
    if not rows:
        say("There is no best frame: each one is blank, or unlike those that the model learned from.")
    elif len(rows) < top:
        say("The other frames are near-copies of these, or unfamiliar.")
    say(f"Quality over time: {out / 'quality.png'}")


def _unreadable(error: InputError) -> typer.Exit:
    say(f"Error: {error}")
    return typer.Exit(1)
