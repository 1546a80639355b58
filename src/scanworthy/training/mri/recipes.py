"""The two recipes."""

from dataclasses import dataclass, replace

from scanworthy.training.schedule import Optimisation


@dataclass(frozen=True)
class Recipe:
    """`spacing_mm` of None is the scans' own. A batch is `patches_per_head` from each of `heads`."""

    name: str
    spacing_mm: float | None
    patch_size: int
    heads: int
    patches_per_head: int
    task: Optimisation
    teacher: Optimisation
    student: Optimisation
    grader: Optimisation | None

    @property
    def published(self) -> bool:
        return self.task.published

    def continued(self) -> "Recipe":
        """For networks that start from trained ones, whose batch norm is settled."""
        return replace(self, student=Optimisation(steps=600, rate=5e-4), grader=Optimisation(steps=2800, rate=1e-3))

    def with_steps(self, steps: int) -> "Recipe":
        stages = {name: getattr(self, name) for name in ("task", "teacher", "student", "grader")}
        return replace(self, **{name: replace(stage, steps=steps) for name, stage in stages.items() if stage})


_AS_PUBLISHED = Optimisation(steps=30_000, rate=1e-4, published=True)

RECIPES = {
    "default": Recipe(
        name="default",
        spacing_mm=2.0,
        patch_size=64,
        heads=2,
        patches_per_head=2,
        task=Optimisation(steps=2000, rate=3e-3, norm_steps=1200),
        teacher=Optimisation(steps=200, rate=7e-4),
        student=Optimisation(steps=3200, rate=1e-3),
        grader=Optimisation(steps=4800, rate=1.5e-3, norm_steps=300),
    ),
    "paper": Recipe(
        name="paper",
        spacing_mm=None,
        patch_size=96,
        heads=2,
        patches_per_head=1,
        task=_AS_PUBLISHED,
        teacher=_AS_PUBLISHED,
        student=_AS_PUBLISHED,
        grader=None,
    ),
}
