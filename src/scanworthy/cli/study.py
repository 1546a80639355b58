"""`scanworthy rank annotate`, `status`, `export` and `scale`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from scanworthy.cli.options import CropBox, Host, Port, Seed, require_train_extra
from scanworthy.errors import UsageError

if TYPE_CHECKING:
    from scanworthy.study.intake import Describer

app = typer.Typer()
StudyFolder = Annotated[Path, Argument(help="A folder from `rank annotate`.")]
Table = Annotated[Path, Option(help="The .csv or .tsv file to write.")]
OnlySet = Annotated[str | None, Option("--set", help="This set alone.")]


@app.command()
def annotate(
    study: Annotated[Path, Option(help="The study's folder, new or existing.")],
    inputs: Annotated[list[Path] | None, Argument(help="Images, clips, folders, or a table of them.")] = None,
    strategy: Annotated[
        Literal["adaptive", "mergesort"] | None,
        Option(help="`mergesort` is the paper's.  [default: adaptive]"),
    ] = None,
    rater: Annotated[list[str] | None, Option(help="A rater's name; each gets a link. Repeatable.")] = None,
    criteria: Annotated[Path | None, Option(help="A text file to show beside the images.")] = None,
    crop: CropBox = None,
    only_set: OnlySet = None,
    group_size: Annotated[int | None, Option(min=2, max=9, help="Merge sort's first groups.  [default: 6]")] = None,
    features: Annotated[
        bool,
        Option("--features", help="Let image features guide the questions and the ranking. Not for test sets."),
    ] = False,
    encoder: Annotated[str | None, Option(help="With --features: a timm name or a local folder.")] = None,
    host: Host = "127.0.0.1",
    port: Port = None,
    browser: Annotated[bool, Option(help="Open the owner's page.")] = True,
    seed: Annotated[int | None, Option(min=0, max=2**32, help="For the order of questions.  [default: 0]")] = None,
) -> None:
    """Let raters rank images in a browser. Run it again to resume, or to add images or raters."""
    if encoder and not features:
        raise UsageError("--encoder applies only with --features.")
    if features and strategy == "mergesort":
        raise UsageError("--features applies only to the adaptive strategy.")
    from scanworthy.study.setup import prepare_study, serve_study

    errors = prepare_study(
        inputs or [],
        study,
        raters=rater or (),
        criteria=criteria,
        crop=crop,
        only_set=only_set,
        load_describer=load_describer,
        strategy=strategy,
        group_size=group_size,
        encoder=(encoder or "default") if features else None,
        seed=seed,
    )
    serve_study(study, host, port, browser)
    raise typer.Exit(1 if errors else 0)


def load_describer(encoder: str) -> Describer:
    require_train_extra("--features")
    from scanworthy.cli import encoders

    return encoders.load_describer(None if encoder == "default" else encoder)


@app.command()
def status(study: StudyFolder) -> None:
    """Show a study's progress and its raters' agreement."""
    from scanworthy.study.export import status_lines

    print("\n".join(status_lines(study)))


@app.command()
def export(
    study: StudyFolder,
    out: Table,
    judgements: Annotated[Path | None, Option(help="Also write the answers, as a pair table.")] = None,
    only_set: OnlySet = None,
) -> None:
    """Write a study's ranking, with 90% intervals."""
    from scanworthy.study.export import export_study

    export_study(study, out, judgements, only_set)


@app.command()
def scale(
    pairs: Annotated[Path, Argument(help="A table with `better` and `worse`.")],
    out: Table,
    only_set: OnlySet = None,
    seed: Seed = 0,
) -> None:
    """Turn comparisons into scores with 90% intervals."""
    from scanworthy.scaling.pair_table import scale_table

    scale_table(pairs, out, only_set, seed)
