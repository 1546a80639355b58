"""`mri train`, from tables to a model folder."""

from collections.abc import Sequence
from pathlib import Path

from scanworthy.errors import UsageError
from scanworthy.mri.labelled import read_pair
from scanworthy.mri.model import KIND
from scanworthy.mri.ratings import read_ratings
from scanworthy.mri.training.calibration.calibrate import Rows
from scanworthy.mri.training.examples import load_examples
from scanworthy.mri.training.networks.graphs import Networks
from scanworthy.mri.training.package import write_model
from scanworthy.mri.training.recipes import RECIPES
from scanworthy.mri.training.scans import load_scans
from scanworthy.mri.training.stages import Heads, Run
from scanworthy.mri.training.start import Start
from scanworthy.mri.training.synthesis import load_label_maps
from scanworthy.progress import say
from scanworthy.tables.patients import read_with_patients, stated_patient
from scanworthy.tables.reading import Row
from scanworthy.tables.splits import distinct_images, split_of, split_rows
from scanworthy.training.folder import claim
from scanworthy.training.loop import make_fabric

PARTS = ("student", "grader", "surveyor")


def train(
    table: Path,
    out: Path,
    *,
    foreground: Sequence[int] = (2,),
    recipe_name: str = "default",
    steps: int | None = None,
    device: str = "auto",
    devices: int = 1,
    seed: int = 0,
    hold_out: Sequence[str] = (),
    only: str | None = None,
    more_scans: Path | None = None,
    label_maps: Path | None = None,
    ratings: Path | None = None,
    start_from: Path | None = None,
    credit: str = "",
) -> None:
    """Train, or resume from the checkpoints beside `out`, and write the model folder `out`.

    With `only` (one of PARTS), train that network and stop, so that several processes can share the work.
    """
    recipe = RECIPES[recipe_name]
    if start_from and recipe_name != "default":
        raise UsageError("--start-from applies only to the default recipe.")
    start = Start.load(start_from, foreground) if start_from else None
    recipe = recipe.continued([part for part in PARTS if start and start.has(part)])
    recipe = recipe if steps is None else recipe.with_steps(steps)
    claim(out := out.resolve(), KIND)
    listed = read_with_patients(table, ("image", "label"))
    training, validation = split_rows(listed, table, hold_out, seed)
    more = (
        split_rows(read_with_patients(more_scans, ("image", "contrast")), more_scans, (), seed)
        if more_scans
        else ([], [])
    )
    rated = _rated(read_with_patients(ratings, ("image", "mean_rating")) if ratings else training + validation, listed)
    other_scanners = [row for row in (*more[0], *more[1]) if row.given("label")]
    for row in other_scanners:
        read_pair(row, foreground)  # A misfit is to be refused now, not after hours of training.

    scans = load_scans(training, validation, foreground, recipe.spacing_mm)
    examples = [
        load_examples(own, "T1w") + load_examples(others)
        for own, others in zip((training, validation), more, strict=True)
    ]
    maps = load_label_maps(label_maps) if label_maps else []
    held = -(-len(maps) // 10)
    heads = Heads(examples[0], maps[held:]), Heads(examples[1], maps[:held])
    fabric = make_fabric(device, devices)
    run = Run(scans, *heads, recipe, seed, fabric, out.with_name(f"{out.name}.checkpoints"), start)
    if fabric.is_global_zero:
        say(
            f"Training on {len(scans.training)} labelled scans and {len(more[0])} more images, and validating on "
            f"{len(scans.validation)} and {len(more[1])}, on {fabric.device}. "
            f"Checkpoints and learning curves: {run.checkpoints}"
        )
    if only:
        getattr(run, only)()
        say(f"The {only} is trained. Run the command without --only to write the model.")
        return
    networks = Networks(recipe, run.student(), run.grader(), run.surveyor())
    if fabric.is_global_zero:
        settings = {"foreground": list(foreground), "hold_out": list(hold_out), "credit": credit}
        write_model(run, networks, Rows(training, validation, other_scanners, rated), out, settings)
        say(f"The model is in {out}. The checkpoints can be deleted.")


def _rated(rows: Sequence[Row], listed: Sequence[Row]) -> list[Row]:
    """Those with a rating, less any image or patient that either table marks `test`."""
    tested = [row for row in (*rows, *listed) if split_of(row) == "test"]
    images, patients = {row.path("image").resolve() for row in tested}, set(map(stated_patient, tested)) - {""}
    usable = [row for row in rows if row.path("image").resolve() not in images and stated_patient(row) not in patients]
    return [row for row, _ in read_ratings(distinct_images(usable))]
