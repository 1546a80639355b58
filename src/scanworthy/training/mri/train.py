"""`mri train`, from a table to a model folder."""

from collections.abc import Sequence
from pathlib import Path

from scanworthy.errors import UsageError
from scanworthy.mri.model import KIND
from scanworthy.progress import say
from scanworthy.training.folder import claim
from scanworthy.training.loop import make_fabric
from scanworthy.training.mri.package import write_model
from scanworthy.training.mri.recipes import RECIPES
from scanworthy.training.mri.scans import load_scans
from scanworthy.training.mri.stages import Run


def train(
    table: Path,
    out: Path,
    *,
    foreground: Sequence[int] = (2,),
    recipe_name: str = "default",
    steps: int | None = None,
    device: str = "auto",
    seed: int = 0,
    hold_out: Sequence[str] = (),
    only: str | None = None,
    credit: str = "",
) -> None:
    """Train, or resume from the checkpoints beside `out`, and write the model folder `out`.

    With `only` (`student` or `grader`), train that half and stop, so that two processes can share the work.
    """
    recipe = RECIPES[recipe_name] if steps is None else RECIPES[recipe_name].with_steps(steps)
    if only == "grader" and recipe.grader is None:
        raise UsageError(f"The {recipe.name} recipe has no grader.")
    out = out.resolve()
    claim(out, KIND)
    fabric = make_fabric(device)
    scans = load_scans(table, foreground, hold_out, recipe.spacing_mm, seed)
    run = Run(scans, recipe, seed, fabric, out.with_name(f"{out.name}.checkpoints"))
    say(
        f"Training on {len(scans.training)} scans and validating on {len(scans.validation)}, "
        f"at {scans.spacing_mm:g} mm, on {fabric.device}. Checkpoints and learning curves: {run.checkpoints}"
    )
    if only:
        (run.student if only == "student" else run.grader)()
        say(f"The {only} is trained. Run the command without --only to write the model.")
        return
    write_model(run, out, {"foreground": list(foreground), "hold_out": list(hold_out), "credit": credit})
    say(f"The model is in {out}. The checkpoints can be deleted.")
