"""`scanworthy fetal check` and `scanworthy concepts train`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from scanworthy.cli import options
from scanworthy.progress import say

app = typer.Typer(help="Fetal ultrasound: planes, outlines and criteria.", no_args_is_help=True)
concepts_app = typer.Typer(help="Train a concept bottleneck on your own anatomy.", no_args_is_help=True)


@app.command()
def check(
    inputs: Annotated[list[Path], Argument(help="Stills, DICOM or video, or folders of them.", readable=False)],
    out: Annotated[Path, Option(help="The folder for frames.csv, examinations.csv and index.html.")],
    model: Annotated[Path | None, Option(help="A folder from `concepts train`, in place of the shipped model.")] = None,
    report: Annotated[bool, Option(help="Write the HTML page.")] = True,
    export: Annotated[bool, Option("--export", help="Write each examination's best frames to OUT/best.")] = False,
    pixel_mm: Annotated[float | None, Option(help="A pixel's size, for files that do not state it.")] = None,
    crop: options.CropBox = None,
    jobs: options.Jobs = None,
    shard: options.Shard = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Name each frame's plane, measure it, and say which criteria it meets. A rerun resumes."""
    from scanworthy.fetal.archive import check_pictures
    from scanworthy.fetal.pipeline import SHIPPED_MODEL

    parallelism = options.parallelism_of(jobs, shard, scheduler)
    rows = check_pictures(
        inputs, out, model or SHIPPED_MODEL, parallelism, crop=crop, pixel_mm=pixel_mm, report=report, export=export
    )
    counts = Counter(row.get("plane", "unreadable") for row in rows)
    ending = options.written_to((out / ("index.html" if report else "frames.csv")).absolute(), shard)
    say(f"{', '.join(f'{count} {plane}' for plane, count in counts.items()) or 'No frames'}. {ending}")
    raise typer.Exit(1 if counts["unreadable"] else 0)


@concepts_app.command()
def train(
    dataset: Annotated[Path, Argument(help="A table with `image`, and `mask`, `patient`, `conclusion` or `split`.")],
    out: Annotated[Path, Option(help="The model folder to write. Checkpoints go beside it.")],
    calipers: Annotated[
        Path | None, Option(help="A table of image, measure, x1, y1, x2, y2.  [default: calipers.csv beside DATASET]")
    ] = None,
    landmarks: Annotated[
        Path | None, Option(help="A table of image, landmark, structure, x, y, radius: small features to find.")
    ] = None,
    sector: Annotated[bool, Option("--sector", help="Find the ultrasound sector, and read that alone.")] = False,
    structure: Annotated[
        list[str] | None,
        Option(metavar="NAME=1,OFD,BPD", help="Name the mask values and caliper measures of a structure. Repeatable."),
    ] = None,
    properties: Annotated[
        list[str] | None,
        Option("--property", metavar="COLUMN[@STRUCTURE]", help="A column to learn as a property. Repeatable."),
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A timm name or folder to start from.  [default: MobileNetV4-small]")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="The observer's steps.  [default: 60 epochs, 200 to 2,800]")
    ] = None,
    device: options.TrainingDevice = "auto",
    seed: options.Seed = 0,
    credit: options.Credit = "",
) -> None:
    """Learn to outline anatomy, read its properties, and conclude from them. Run it again to resume."""
    options.require_train_extra()
    from scanworthy.concepts.training.dataset import Labels
    from scanworthy.concepts.training.train import train as run

    beside = dataset.with_name("calipers.csv")
    run(
        dataset,
        out,
        Labels(calipers or (beside if beside.is_file() else None), landmarks, structure or (), properties or ()),
        sector=sector,
        encoder=encoder,
        steps=steps,
        device=device,
        seed=seed,
        credit=credit,
    )
