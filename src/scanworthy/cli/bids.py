"""`scanworthy-bids`, with the command line of a BIDS App."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from scanworthy.cli import mri
from scanworthy.cli.app import Version
from scanworthy.cli.options import Scheduler, Shard, written_to

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_LISTS = ("--participant-label", "--participant_label", "--session-label", "--session_label")
_LEVELS = ("participant", "group")


@app.command()
def check(
    bids_dir: Annotated[Path, Argument(help="A BIDS data set.")],
    output_dir: Annotated[Path, Argument(help="The folder for the derivatives.")],
    analysis_level: Annotated[Literal["participant", "group"], Argument(help="`group` lists what has been checked.")],
    participants: Annotated[list[str] | None, Option(*_LISTS[:2], help="These alone, with or without `sub-`.")] = None,
    sessions: Annotated[list[str] | None, Option(*_LISTS[2:], help="These alone, with or without `ses-`.")] = None,
    maps: Annotated[bool, Option("--maps", help="Also write the uncertainty maps.")] = False,
    report: mri.Report = True,
    model: mri.Model = None,
    ranker: mri.Ranker = None,
    metadata: Annotated[Path | None, Option(help="A table to group scans by.  [default: participants.tsv]")] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "--n_cpus", "--nprocs", min=1, max=512, help="Worker processes.")
    ] = None,
    device: mri.Device = "cpu",
    shard: Shard = None,
    scheduler: Scheduler = None,
    skip_validator: Annotated[
        bool, Option("--skip-bids-validator", "--skip_bids_validator", help="Accepted; no validator is ever run.")
    ] = False,
    version: Version = False,
) -> None:
    """Check the structural scans of a BIDS data set. A rerun resumes. For research; not a medical device."""
    parallelism, options = mri.run_options(maps, report, model, ranker, jobs, device, shard, scheduler)
    from scanworthy.mri.cohort.bids import run_bids

    rows = run_bids(
        bids_dir, output_dir, analysis_level, participants or (), sessions or (), parallelism, metadata, **options
    )
    partial = analysis_level == "participant" and (participants or sessions or shard)
    place = (output_dir / ("index.html" if report else "scans.tsv")).absolute()
    mri.finish(rows, "The group level lists the scans." if partial else written_to(place, None))


def run() -> None:
    app(_repeated(sys.argv[1:]))


def _repeated(arguments: list[str]) -> list[str]:
    """BIDS Apps list many labels after one option, and typer wants the option before each."""
    expanded: list[str] = []
    for argument in arguments:
        if expanded[-2:-1] and expanded[-2] in _LISTS and not argument.startswith("-") and argument not in _LEVELS:
            expanded.append(expanded[-2])
        expanded.append(argument)
    return expanded
