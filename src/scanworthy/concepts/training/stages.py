"""The networks of a run, in the order in which they depend on each other."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn

from scanworthy.concepts.training import batches, objectives
from scanworthy.concepts.training.bottleneck import Conceiver, Concluder, Landmarks, Observer, Properties
from scanworthy.concepts.training.dataset import Case, Dataset
from scanworthy.errors import UsageError
from scanworthy.progress import track
from scanworthy.training.curves import Point
from scanworthy.training.loop import Stage, fit
from scanworthy.training.objectives import Objective
from scanworthy.training.pretrained import pretrained, short_name
from scanworthy.training.schedule import LinearDecay

_STRIDES = [4, 8, 16, 32]
_EPOCHS = 60
_STEPS = (200, 2800)


def usual_steps(images: int) -> int:
    return int(np.clip(_EPOCHS * images / batches.SIZE, *_STEPS))


@dataclass
class Run:
    """Each method trains its networks, or loads them from `checkpoints` if that is done."""

    data: Dataset
    backbone: str
    steps: int
    seed: int
    fabric: Fabric
    checkpoints: Path
    curves: dict[str, list[Point]] = field(default_factory=dict)
    _read: dict[int, tuple[Tensor, ...]] = field(default_factory=dict)

    def properties(self) -> Properties:
        schema = self.data.schema
        count, landmarks = len(schema.structures), Landmarks(schema).to(self.fabric.device)
        torch.manual_seed(self.seed)
        observer = Observer(_backbone(self.backbone), count + len(schema.landmarks), len(schema.read))
        self._fit(
            "observer", observer, self.steps, 1.2e-3, lambda c: objectives.Observing(self.batches(c), count, landmarks)
        )

        def observe(pictures: Tensor) -> Any:
            with self.fabric.autocast():
                return observer(pictures)

        torch.manual_seed(self.seed)
        conceiver = Conceiver(copy.deepcopy(observer.backbone).requires_grad_(), count, len(schema.read))
        self._fit(
            "conceiver",
            conceiver,
            self.steps // 2 + 1,
            7e-4,
            lambda c: objectives.Conceiving(self.batches(c), count, observe),
        )
        return Properties(observer, conceiver, schema).to(self.fabric.device).eval()

    def concluder(self, properties: Properties) -> nn.Module:
        def concluding(cases: Sequence[Case]) -> Objective:
            read, _, conclusions = self.read_varied(properties, cases)
            return objectives.Concluding(read, conclusions)

        torch.manual_seed(self.seed)
        network = Concluder(len(self.data.schema.properties), len(self.data.schema.conclusions))
        self._fit("concluder", network, min(500, 20 * self.steps), 1e-2, concluding)
        return network

    @torch.no_grad()
    def read_varied(self, properties: Properties, cases: Sequence[Case]) -> tuple[Tensor, ...]:
        """Properties, embeddings and conclusions of varied pictures and decoys: about two for each case."""
        if id(cases) in self._read:
            return self._read[id(cases)]
        source, rng, parts = self.batches(cases), np.random.default_rng(self.seed), []
        for _ in track(range(min(self.steps, 300, 40 + 2 * len(cases) // batches.SIZE)), "Reading properties"):
            batch = source.draw(rng)
            read, _, _, embedding = properties(batch.pixels, batch.extents)
            parts.append((read, embedding, batch.conclusions))
        return self._read.setdefault(id(cases), tuple(map(torch.cat, zip(*parts, strict=True))))

    def batches(self, cases: Sequence[Case]) -> batches.Batches:
        return batches.Batches(cases, self.data.schema, self.fabric.device)

    def _fit(
        self, name: str, network: nn.Module, steps: int, rate: float, objective: Callable[[Sequence[Case]], Objective]
    ) -> None:
        optimisation = LinearDecay(steps, rate, norm_steps=round(0.92 * steps))
        identity = f"{self.data.digest} {short_name(self.backbone)} {self.steps} {optimisation} {self.seed}"
        training, validation = map(objective, (self.data.training, self.data.validation))
        stage = Stage(name, optimisation, training, validation, self.seed, identity)
        network.to(memory_format=torch.channels_last)
        self.curves[name] = fit(network, stage, self.fabric, self.checkpoints)


def _backbone(name: str) -> nn.Module:
    strides = pretrained(name, features_only=True).feature_info.reduction()
    if not set(_STRIDES) <= set(strides):
        raise UsageError(f"The encoder {name!r} has no stages at strides 4, 8, 16 and 32; choose a convolutional one.")
    return pretrained(name, features_only=True, in_chans=1, out_indices=[strides.index(stride) for stride in _STRIDES])
