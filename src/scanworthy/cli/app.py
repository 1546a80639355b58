"""`scanworthy`. Each command imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from scanworthy import __version__
from scanworthy.cli import fetal, mri, rank, rank_training, study
from scanworthy.cli.options import Seed, written_to
from scanworthy.progress import say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(mri.app, name="mri")
rank.app.add_typer(study.app)
rank.app.add_typer(rank_training.app)
app.add_typer(rank.app, name="rank")
app.add_typer(fetal.app, name="fetal")
app.add_typer(fetal.concepts_app, name="concepts")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")]


@app.callback()
def options(version: Version = False) -> None:
    """Is this scan good enough for its task, and if not, why? For research; not a medical device."""


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the scans and the report.")] = Path("scanworthy-demo"),
    seed: Seed = 0,
) -> None:
    """Check the Colin27 brain and corrupted copies of it, offline."""
    from scanworthy.mri.cohort.demo import run_demo

    rows = run_demo(out, seed)
    for row in rows:
        say(f"{Path(row['path']).name:40} {row['verdict']:7} {row['reason']}")
    mri.finish(rows, written_to((out / "index.html").absolute(), None))
