"""`mri train`, from a table to a model folder."""

from collections.abc import Sequence
from pathlib import Path

from scanworthy.errors import UsageError
from scanworthy.mri.model import KIND
from scanworthy.mri.ratings import read_ratings
from scanworthy.mri.training.networks.graph import CheckGraph
from scanworthy.mri.training.package import write_model
from scanworthy.mri.training.recipes import RECIPES
from scanworthy.mri.training.recipes.default import DefaultRecipe
from scanworthy.mri.training.scans import load_scans
from scanworthy.mri.training.stages import Run
from scanworthy.mri.training.start import Start
from scanworthy.mri.training.synthesis import load_label_maps
from scanworthy.progress import say
from scanworthy.tables.reading import read_table
from scanworthy.tables.splits import distinct_images, split_rows
from scanworthy.training.folder import claim
from scanworthy.training.loop import make_fabric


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
    label_maps: Path | None = None,
    ratings: Path | None = None,
    start_from: Path | None = None,
    credit: str = "",
) -> None:
    """Train, or resume from the checkpoints beside `out`, and write the model folder `out`.

    With `only` (`student` or `grader`), train that half and stop, so that two processes can share the work.
    """
    recipe = RECIPES[recipe_name]
    if recipe.grader is None and (only == "grader" or label_maps or start_from):
        raise UsageError(f"The {recipe.name} recipe has no grader, so it takes no such option.")
    start = Start.load(start_from, foreground) if start_from else None
    recipe = DefaultRecipe().continued() if start else recipe
    recipe = recipe if steps is None else recipe.with_steps(steps)
    out = out.resolve()
    claim(out, KIND)
    training, validation = split_rows(read_table(table, ("image", "label")), table, hold_out, seed)
    rated_rows = read_table(ratings, ("image", "mean_rating")) if ratings else training + validation
    rated = [row for row, _ in read_ratings(distinct_images(rated_rows))]
    scans = load_scans(training, validation, foreground, recipe.spacing_mm)
    maps = load_label_maps(label_maps) if label_maps else []
    fabric = make_fabric(device, devices)
    run = Run(scans, recipe, seed, fabric, out.with_name(f"{out.name}.checkpoints"), maps, start)
    if fabric.is_global_zero:
        say(
            f"Training on {len(scans.training)} scans and validating on {len(scans.validation)}, "
            f"at {scans.spacing_mm:g} mm, on {fabric.device}. Checkpoints and learning curves: {run.checkpoints}"
        )
    if only:
        (run.student if only == "student" else run.grader)()
        say(f"The {only} is trained. Run the command without --only to write the model.")
        return
    network = CheckGraph(run.student(), run.grader())
    if fabric.is_global_zero:
        write_model(
            run, network, rated, out, {"foreground": list(foreground), "hold_out": list(hold_out), "credit": credit}
        )
        say(f"The model is in {out}. The checkpoints can be deleted.")
