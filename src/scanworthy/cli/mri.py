"""`scanworthy mri ...`"""

import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from scanworthy.artefacts import ARTEFACTS
from scanworthy.cli.common import Seed, require_train_extra
from scanworthy.errors import UsageError
from scanworthy.progress import say

app = typer.Typer(help="Brain MRI: check scans, simulate artefacts, train a model.", no_args_is_help=True)


@app.command()
def check(
    inputs: Annotated[
        list[Path], Argument(help="NIfTI, MGZ, NRRD or DICOM files, or folders of them.", readable=False)
    ],
    out: Annotated[Path, Option(help="The folder for scans.tsv, index.html and each scan's page.")],
    maps: Annotated[bool, Option("--maps", help="Also write the segmentation and uncertainty maps.")] = False,
    report: Annotated[bool, Option(help="Write the HTML pages.")] = True,
    model: Annotated[Path | None, Option(help="A folder from `mri train`, in place of the shipped model.")] = None,
) -> None:
    """Say whether each T1-weighted scan is good enough, what is wrong with it, and where."""
    _import_nibabel_alone()
    from scanworthy.workflows.check_mri import check_scans

    rows = check_scans(inputs, out, maps=maps, report=report, model_folder=model)
    if len(rows) == 1 and rows[0]["verdict"] in ("review", "fail", "unsupported"):
        say(rows[0]["reason"])
    finish(rows, out / ("index.html" if report else "scans.tsv"))


def _import_nibabel_alone() -> None:
    """nibabel imports pydicom if it can, for a header extension that is never read here: a fifth of a check."""
    if "pydicom" not in sys.modules:
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        try:
            import_module("nibabel")
        finally:
            del sys.modules["pydicom"]


def finish(rows: list[dict[str, Any]], report: Path) -> None:
    counts = Counter(row["verdict"] for row in rows)
    say(f"{', '.join(f'{count} {verdict}' for verdict, count in counts.items())}. Report: {report.absolute()}")
    raise typer.Exit(1 if counts["error"] else 0)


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
    from scanworthy.workflows.simulate_mri import simulate_file

    simulate_file(scan, out, severities, seed, phase_axis)


@app.command()
def train(
    scans: Annotated[Path, Argument(help="A table with `image` and `label`, and optionally `split` and `patient`.")],
    out: Annotated[Path, Option(help="The model folder to write. Checkpoints go beside it.")],
    foreground: Annotated[
        list[str] | None, Option(metavar="2,3", help="The label values to segment.  [default: 2]")
    ] = None,
    recipe: Annotated[Literal["default", "paper"], Option(help="`paper` is the published one.")] = "default",
    steps: Annotated[int | None, Option(min=1, help="Steps for each network, in place of the recipe's.")] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(help="`auto` takes a GPU if there is one.")] = "auto",
    seed: Seed = 0,
    hold_out: Annotated[list[str] | None, Option(help="A split to leave untouched, as `test` always is.")] = None,
    only: Annotated[
        Literal["student", "grader"] | None,
        Option(help="Train one half, so that two processes can share the work."),
    ] = None,
    credit: Annotated[str, Option(help="The data's credit, to keep in the model's manifest.")] = "",
) -> None:
    """Train a model on labelled scans. Run it again to resume after an interruption."""
    require_train_extra()
    values = " ".join(foreground or ["2"]).replace(",", " ").split()
    if not values or not all(value.isdecimal() and int(value) > 0 for value in values):
        raise UsageError(f"--foreground takes label values above 0, as in 3,42, not {' '.join(values)!r}.")
    from scanworthy.training.mri.train import train as run

    run(
        scans,
        out,
        foreground=sorted(set(map(int, values))),
        recipe_name=recipe,
        steps=steps,
        device=device,
        seed=seed,
        hold_out=hold_out or (),
        only=only,
        credit=credit,
    )
