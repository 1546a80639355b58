"""The networks of a run, in the order in which they depend on each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch
from lightning_fabric import Fabric
from torch import nn

from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.mri.training.decoupling import Decoupling
from scanworthy.mri.training.examples import Example, digest
from scanworthy.mri.training.grading.objective import Grading
from scanworthy.mri.training.grading.stacks import Stacks
from scanworthy.mri.training.networks.slice_grader import SliceGrader
from scanworthy.mri.training.networks.surveyor import Surveyor
from scanworthy.mri.training.recipes.recipe import Recipe
from scanworthy.mri.training.samples import Sampler
from scanworthy.mri.training.scans import Scans
from scanworthy.mri.training.start import Start
from scanworthy.mri.training.surveying.heads import WholeHeads
from scanworthy.mri.training.surveying.objective import Surveying
from scanworthy.mri.training.synthesis import LabelMap
from scanworthy.training.curves import Point
from scanworthy.training.loop import Stage, fit
from scanworthy.training.objectives import Objective
from scanworthy.training.schedule import Optimisation


@dataclass(frozen=True)
class Heads:
    """Of any contrast: one side of the split, for the grader and the surveyor."""

    examples: Sequence[Example] = ()
    label_maps: Sequence[LabelMap] = ()

    @property
    def still(self) -> list[Example]:
        """Real motion calibrates, and is never trained on: a network would learn the look of its data set."""
        return [example for example in self.examples if not example.moved]


@dataclass
class Run:
    """Each method trains its network, or loads it from `checkpoints` if that is done."""

    scans: Scans
    training: Heads
    validation: Heads
    recipe: Recipe
    seed: int
    fabric: Fabric
    checkpoints: Path
    start: Start | None = None
    curves: dict[str, list[Point]] = field(default_factory=dict)

    def student(self) -> nn.Module:
        if self.start:  # Its causes are told apart already, so it needs no teachers.
            network = self.start.fill(self.recipe.segmenter(len(CAUSES)), "student")
            return self._segment("student", network, self.recipe.student, ARTEFACTS, self.recipe.student_shares, {})
        task = self._segmenter("task", self.recipe.task, (), (), {})
        guides, shares = {"task": task}, self.recipe.teacher_shares
        for name in ARTEFACTS:
            guides[name] = self._segmenter(f"teacher-{name}", self.recipe.teacher, [name], shares, {"task": task})
        return self._segmenter("student", self.recipe.student, ARTEFACTS, self.recipe.student_shares, guides)

    def grader(self) -> nn.Module:
        def grading(heads: Heads) -> Objective:
            return Grading(Stacks(heads.still, heads.label_maps), self.recipe.slices, self.fabric.device)

        return self._of_any_contrast("grader", SliceGrader, self.recipe.grader, grading)

    def surveyor(self) -> nn.Module:
        def surveying(heads: Heads) -> Objective:
            return Surveying(WholeHeads(heads.still, heads.label_maps), self.fabric.device)

        return self._of_any_contrast("surveyor", Surveyor, self.recipe.surveyor, surveying)

    def _of_any_contrast(
        self,
        name: str,
        new: Callable[[], nn.Module],
        optimisation: Optimisation,
        objective: Callable[[Heads], Objective],
    ) -> nn.Module:
        torch.manual_seed(self.seed)
        network = self.start.fill(new(), name) if self.start else new()
        data = f"{digest(self.training.still)} {len(self.training.label_maps)}"
        return self._fit(name, network, optimisation, objective(self.training), objective(self.validation), data)

    def _segmenter(
        self,
        name: str,
        optimisation: Optimisation,
        artefacts: Sequence[str],
        count_shares: Sequence[float],
        guides: Mapping[str, nn.Module],
    ) -> nn.Module:
        torch.manual_seed(self.seed)
        network = self.recipe.segmenter(1 + len(artefacts), list(guides.values()))
        return self._segment(name, network, optimisation, artefacts, count_shares, guides)

    def _segment(
        self,
        name: str,
        network: nn.Module,
        optimisation: Optimisation,
        artefacts: Sequence[str],
        count_shares: Sequence[float],
        guides: Mapping[str, nn.Module],
    ) -> nn.Module:
        frozen = {cause: partial(self._guided, guide) for cause, guide in guides.items()}
        samplers = (
            Sampler(scans, self.scans.spacing_mm, self.fabric.device, self.recipe.augments)
            for scans in (self.scans.training, self.scans.validation)
        )
        training, validation = (Decoupling(s, self.recipe, artefacts, count_shares, frozen) for s in samplers)
        return self._fit(name, network, optimisation, training, validation, self.scans.digest)

    def _guided(self, guide: nn.Module, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        with self.fabric.autocast():
            return guide(images)

    def _fit(
        self,
        name: str,
        network: nn.Module,
        optimisation: Optimisation,
        training: Objective,
        validation: Objective,
        data: str,
    ) -> nn.Module:
        identity = f"{data} {self.recipe.name} {optimisation} {self.seed}"
        identity += f" from {self.start.sha256}" if self.start else ""
        identity += f" on {self.fabric.world_size}" * (self.fabric.world_size > 1)
        stage = Stage(name, optimisation, training, validation, self.seed, identity)
        self.curves[name] = fit(network, stage, self.fabric, self.checkpoints)
        return network
