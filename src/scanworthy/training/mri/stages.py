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
from scanworthy.networks.grader import OUTPUTS, Grader
from scanworthy.networks.segmenters import FastSegmenter, PaperSegmenter
from scanworthy.training.curves import Point
from scanworthy.training.loop import Objective, Stage, fit
from scanworthy.training.mri import grading
from scanworthy.training.mri.decoupling import Decoupling
from scanworthy.training.mri.recipes import Recipe
from scanworthy.training.mri.samples import Sampler
from scanworthy.training.mri.scans import Scans
from scanworthy.training.mri.start import Start
from scanworthy.training.mri.synthesis import LabelMap
from scanworthy.training.schedule import Optimisation

_HALF_CORRUPTED = (0.5, 0.5)
_MOSTLY_CORRUPTED = (0.15, 0.85)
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
            network = self.start.fill(FastSegmenter(len(CAUSES)), "student")
            objective = partial(Decoupling, recipe=self.recipe, artefacts=ARTEFACTS, count_shares=_MIXED, guides={})
            return self._fit("student", network, self.recipe.student, objective, f" {self.start.sha256}")
        task = self._segmenter("task", self.recipe.task, (), (), {})
        guides = {"task": task}
        shares = _HALF_CORRUPTED if self.recipe.published else _MOSTLY_CORRUPTED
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
        network = (PaperSegmenter if self.recipe.published else FastSegmenter)(1 + len(artefacts))
        if guides and not self.recipe.published:
            _start_from(network, list(guides.values()))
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
        published, held = self.recipe.published, -(-len(self.label_maps) // 10)
        training, validation = (
            objective(Sampler(scans, self.scans.spacing_mm, self.fabric.device, not published, maps))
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


def _start_from(network: nn.Module, guides: list[nn.Module]) -> None:
    """Copy the task network, which comes first, and give each cause its own guide's variance head."""
    state = network.state_dict()
    for name, tensor in guides[0].state_dict().items():
        if name.startswith("variance_head"):
            state[name][: len(guides)] = torch.cat([guide.state_dict()[name][-1:] for guide in guides])
        else:
            state[name].copy_(tensor)
