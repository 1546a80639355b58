"""`scanworthy mri ...`"""

import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from scanworthy.artefacts import ARTEFACTS
from scanworthy.cli.options import (
    Credit,
    Host,
    Jobs,
    Port,
    Scheduler,
    Seed,
    Shard,
    TrainingDevice,
    parallelism_of,
    require_train_extra,
    written_to,
)
from scanworthy.cores import allowed_cores
from scanworthy.errors import UsageError
from scanworthy.progress import say

if TYPE_CHECKING:
    from scanworthy.batch.runner import Parallelism

app = typer.Typer(
    help="Brain MRI: check and review scans, simulate artefacts, train and evaluate a model.", no_args_is_help=True
)
Maps = Annotated[bool, Option("--maps", help="Also write the segmentation and uncertainty maps.")]
Report = Annotated[bool, Option(help="Write the HTML pages.")]
Model = Annotated[Path | None, Option(help="A folder from `mri train`, in place of the shipped model.")]
Ranker = Annotated[Path | None, Option(help="Add the score of a model from `rank train --encoder mri`.")]
MetadataTable = Annotated[Path | None, Option(help="A table with `path` or `participant_id`, to group scans by.")]
Device = Annotated[Literal["cpu", "cuda"], Option(help="`cuda` needs the train extra.")]
Foreground = Annotated[list[str] | None, Option(metavar="2,3", help="The label values to segment.")]
_MOST_JOBS_ON_A_GPU = 8  # Each holds about 1 GB of its memory.


@app.command()
def check(
    inputs: Annotated[
        list[Path], Argument(help="NIfTI, MGZ, NRRD or DICOM files, or folders of them.", readable=False)
    ],
    out: Annotated[Path, Option(help="The folder for scans.tsv, index.html and each scan's page.")],
    maps: Maps = False,
    report: Report = True,
    model: Model = None,
    ranker: Ranker = None,
    metadata: MetadataTable = None,
    jobs: Jobs = None,
    device: Device = "cpu",
    shard: Shard = None,
    scheduler: Scheduler = None,
) -> None:
    """Say whether each structural brain scan is good enough, what is wrong with it, and where. A rerun resumes."""
    parallelism, options = run_options(maps, report, model, ranker, jobs, device, shard, scheduler)
    from scanworthy.mri.cohort.run import check_scans

    rows = check_scans(inputs, out, parallelism, metadata, **options)
    if len(rows) == 1 and rows[0]["verdict"] in ("review", "fail", "unsupported"):
        say(rows[0]["reason"])
    finish(rows, written_to((out / ("index.html" if report else "scans.tsv")).absolute(), shard))


def run_options(
    maps: bool,
    report: bool,
    model: Path | None,
    ranker: Path | None,
    jobs: int | None,
    device: str,
    shard: str | None,
    scheduler: str | None,
) -> tuple[Parallelism, dict[str, Any]]:
    if device == "cuda" and not scheduler:
        require_train_extra("--device cuda")
        if not import_module("torch").cuda.is_available():
            raise UsageError("torch finds no CUDA device; use --device cpu.")
        jobs = jobs or min(_MOST_JOBS_ON_A_GPU, allowed_cores())
    _import_nibabel_alone()
    from scanworthy.mri.model import SHIPPED_MODEL

    model = (model or SHIPPED_MODEL).absolute()
    options: dict[str, Any] = {"maps": maps, "report": report, "device": device, "model": model}
    if ranker:
        from scanworthy.cli.site_ranker import ScanRanker

        options["ranker"] = ScanRanker(ranker.absolute(), model)
    return parallelism_of(jobs, shard, scheduler), options


def _import_nibabel_alone() -> None:
    """nibabel imports pydicom if it can, for a header extension that is never read here: a fifth of a check."""
    if "pydicom" not in sys.modules:
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        try:
            import_module("nibabel")
        finally:
            del sys.modules["pydicom"]


def finish(rows: list[dict[str, Any]], ending: str) -> None:
    counts = Counter(row["verdict"] for row in rows)
    say(f"{', '.join(f'{count} {verdict}' for verdict, count in counts.items()) or 'No scans'}. {ending}")
    raise typer.Exit(1 if counts["error"] else 0)


@app.command()
def review(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of `mri check`.")],
    reviewer: Annotated[list[str] | None, Option(help="A reviewer's name; each gets a link. Repeatable.")] = None,
    host: Host = "127.0.0.1",
    port: Port = None,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    decisions: Annotated[
        Path | None, Option("--import", metavar="DECISIONS", help="Take in this table of decisions, and exit.")
    ] = None,
) -> None:
    """Let people accept or reject a cohort's scans in a browser. Run it again to resume, or to add reviewers."""
    if decisions:
        from scanworthy.mri.review.importing import import_decisions

        raise typer.Exit(0 if import_decisions(folder, decisions, reviewer or ()) else 1)
    from scanworthy.mri.review.server import serve

    serve(folder, reviewer or (), host, port, browser)


@app.command()
def simulate(
    scan: Annotated[Path, Argument(help="A volume file, or the folder of a DICOM series.")],
    out: Annotated[Path, Argument(help="The .nii.gz or .nii file to write.")],
    artefact: Annotated[
        list[str],
        Option(
            metavar="NAME=SEVERITY",
            help=f"One of {', '.join(ARTEFACTS)}, from 0.3 (just visible) to 1 (unusable). Repeatable.",
        ),
    ],
    seed: Seed = 0,
    phase_axis: Annotated[
        Literal["LR", "AP", "SI"] | None,
        Option(help="The phase-encoding axis; by default, drawn from the seed."),
    ] = None,
) -> None:
    """Write a copy of a scan with simulated artefacts."""
    severities: dict[str, float] = {}
    for setting in artefact:
        name, _, severity = setting.partition("=")
        if name in severities:
            raise UsageError(f"--artefact names {name} twice; give it one severity.")
        try:
            severities[name] = float(severity)
        except ValueError:
            raise UsageError(f"--artefact takes NAME=SEVERITY, as in motion=0.5, not {setting!r}.") from None
    from scanworthy.simulate.files import simulate_file

    simulate_file(scan, out, severities, seed, phase_axis)


@app.command()
def train(
    scans: Annotated[Path, Argument(help="A table with `image` and `label`, and optionally `split` and `patient`.")],
    out: Annotated[Path, Option(help="The model folder to write. Checkpoints go beside it.")],
    foreground: Foreground = None,
    recipe: Annotated[
        Literal["default", "long", "paper"], Option(help="`long` needs a GPU, and `paper` is the published one.")
    ] = "default",
    steps: Annotated[int | None, Option(min=1, help="Steps for each network, in place of the recipe's.")] = None,
    device: TrainingDevice = "auto",
    devices: Annotated[int, Option(min=1, help="How many GPUs, or CPU processes, share each step.")] = 1,
    seed: Seed = 0,
    hold_out: Annotated[list[str] | None, Option(help="A split to leave untouched, as `test` always is.")] = None,
    only: Annotated[
        Literal["student", "grader", "surveyor"] | None,
        Option(help="Train one network, so that several processes can share the work."),
    ] = None,
    more_scans: Annotated[
        Path | None, Option(help="A table of scans and slices of any contrast, with `image` and `contrast`.")
    ] = None,
    label_maps: Annotated[
        Path | None, Option(exists=True, help="A folder of 1 mm whole-head label maps, to paint heads from.")
    ] = None,
    ratings: Annotated[
        Path | None, Option(help="A table with `image` and `mean_rating`, to fit `quality` to.  [default: SCANS]")
    ] = None,
    start_from: Annotated[Path | None, Option(help="Fine-tune this model on your scans.")] = None,
    credit: Credit = "",
) -> None:
    """Train a model on labelled scans. Run it again to resume after an interruption."""
    require_train_extra()
    from scanworthy.mri.training.train import train as run

    run(
        scans,
        out,
        foreground=_label_values(foreground or ["2"]),
        recipe_name=recipe,
        steps=steps,
        device=device,
        seed=seed,
        hold_out=hold_out or (),
        only=only,
        more_scans=more_scans,
        label_maps=label_maps,
        ratings=ratings,
        devices=devices,
        start_from=start_from,
        credit=credit,
    )


@app.command()
def evaluate(
    scans: Annotated[Path, Argument(help="A table with `image`, and `label`, `mean_rating` or both.")],
    out: Annotated[Path, Option(help="The folder for index.html and the tables.")],
    model: Model = None,
    foreground: Foreground = None,
    split: Annotated[list[str] | None, Option(help="Only this split.  [default: all but `train`]")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure a model on your scans, as they are and with simulated artefacts. A rerun resumes."""
    from scanworthy.mri.evaluation.evaluate import evaluate as run
    from scanworthy.mri.model import SHIPPED_MODEL

    values, workers = _label_values(foreground) if foreground else (), parallelism_of(jobs, None, scheduler).workers
    failures = run(scans, out, model or SHIPPED_MODEL, values, split or (), seed, workers)
    say(written_to((out / "index.html").absolute(), None))
    raise typer.Exit(1 if failures else 0)


def _label_values(options: list[str]) -> list[int]:
    values = " ".join(options).replace(",", " ").split()
    if not values or not all(value.isdecimal() and int(value) > 0 for value in values):
        raise UsageError(f"--foreground takes label values above 0, as in 3,42, not {' '.join(values)!r}.")
    return sorted(set(map(int, values)))
