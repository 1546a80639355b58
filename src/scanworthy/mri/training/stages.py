"""The networks of a run, in the order in which they depend on each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch
from lightning_fabric import Fabric
from torch import nn

from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.mri.spectra import PROFILES
from scanworthy.mri.training import grading
from scanworthy.mri.training.decoupling import Decoupling
from scanworthy.mri.training.networks.grader import OUTPUTS, Grader
from scanworthy.mri.training.recipes.recipe import Recipe
from scanworthy.mri.training.samples import Sampler
from scanworthy.mri.training.scans import Scans
from scanworthy.mri.training.start import Start
from scanworthy.mri.training.synthesis import LabelMap
from scanworthy.training.curves import Point
from scanworthy.training.loop import Objective, Stage, fit
from scanworthy.training.schedule import Optimisation

_MIXED = (0.3, 0.45, 0.25)


@dataclass
class Run:
    """Each method trains its network, or loads it from `checkpoints` if that is done."""

    scans: Scans
    recipe: Recipe
    seed: int
    fabric: Fabric
    checkpoints: Path
    label_maps: Sequence[LabelMap] = ()
    start: Start | None = None
    curves: dict[str, list[Point]] = field(default_factory=dict)

    def student(self) -> nn.Module:
        if self.start:
            # Its causes are told apart already, so it needs no teachers.
            network = self.start.fill(self.recipe.segmenter(len(CAUSES)), "student")
            objective = partial(Decoupling, recipe=self.recipe, artefacts=ARTEFACTS, count_shares=_MIXED, guides={})
            return self._fit("student", network, self.recipe.student, objective, f" {self.start.sha256}")
        task = self._segmenter("task", self.recipe.task, (), (), {})
        guides = {"task": task}
        shares = self.recipe.teacher_shares
        for name in ARTEFACTS:
            guides[name] = self._segmenter(f"teacher-{name}", self.recipe.teacher, [name], shares, {"task": task})
        return self._segmenter("student", self.recipe.student, ARTEFACTS, _MIXED, guides)

    def grader(self) -> nn.Module | None:
        if self.recipe.grader is None:
            return None
        torch.manual_seed(self.seed)
        grader = Grader(PROFILES, OUTPUTS)
        if self.start:
            self.start.fill(grader, "grader")
        sources = f" {len(self.label_maps)} {self.start and self.start.sha256}"
        return self._fit("grader", grader, self.recipe.grader, grading.Grading, sources)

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
        frozen = {cause: partial(self._guided, guide) for cause, guide in guides.items()}
        return self._fit(
            name, network, optimisation, lambda s: Decoupling(s, self.recipe, artefacts, count_shares, frozen)
        )

    def _guided(self, guide: nn.Module, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        with self.fabric.autocast():
            return guide(images)

    def _fit(
        self,
        name: str,
        network: nn.Module,
        optimisation: Optimisation,
        objective: Callable[[Sampler], Objective],
        sources: str = "",
    ) -> nn.Module:
        held = -(-len(self.label_maps) // 10)
        training, validation = (
            objective(Sampler(scans, self.scans.spacing_mm, self.fabric.device, self.recipe.augments, maps))
            for scans, maps in (
                (self.scans.training, self.label_maps[held:]),
                (self.scans.validation, self.label_maps[:held]),
            )
        )
        identity = f"{self.scans.digest} {self.recipe.name} {optimisation} {self.seed}{sources}"
        identity += f" on {self.fabric.world_size}" * (self.fabric.world_size > 1)
        stage = Stage(name, optimisation, training, validation, self.seed, identity)
        self.curves[name] = fit(network, stage, self.fabric, self.checkpoints)
        return network
