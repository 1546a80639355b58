"""What the slice grader is trained towards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.training.grading.samples import draw_sample
from scanworthy.mri.training.grading.stacks import Stacks
from scanworthy.mri.training.losses import known_cross_entropy
from scanworthy.training.objectives import BatchedObjective


@dataclass(frozen=True)
class Grading(BatchedObjective):
    stacks: Stacks
    slices: int
    device: torch.device

    showings = 3

    def draw(self, rng: np.random.Generator) -> list[np.ndarray]:
        samples = [vars(draw_sample(self.stacks, rng)).values() for _ in range(self.slices)]
        return [np.stack(part) for part in zip(*samples, strict=True)]

    def varied(self, batch: list[np.ndarray], showing: int) -> list[np.ndarray]:
        """Turned by a right angle for each showing."""
        pixels, pixel_mm, echoes, *labels, maps = batch
        pixels, maps = (np.rot90(planes, showing, axes=(-2, -1)).copy() for planes in (pixels, maps))
        pixel_mm, echoes = (np.roll(by_axis, showing, axis=1) for by_axis in (pixel_mm, echoes))
        return [pixels, pixel_mm, echoes, *labels, maps]

    def figures(self, network: Callable[..., Any], batch: list[np.ndarray]) -> dict[str, Tensor]:
        pixels, pixel_mm, echoes, *targets = (torch.as_tensor(part, device=self.device) for part in batch)
        severities, contrasts, traits, maps = zip(network(pixels, pixel_mm, echoes), targets, strict=False)

        errors = (torch.sigmoid(severities[0]) - severities[1].nan_to_num()).abs() * ~severities[1].isnan()
        # The absolute error keeps a clean slice near 0, where cross-entropy alone would leave it at the mean.
        loss = 7 * known_cross_entropy(*severities) + 5 * errors.mean()
        loss = loss - 0.3 * (contrasts[0].log_softmax(dim=1) * contrasts[1].nan_to_num()).sum(dim=1).mean()
        loss = loss + 0.5 * known_cross_entropy(*traits) + 0.7 * known_cross_entropy(maps[0][:, 0], maps[1][:, 0])
        loss = loss + 12 * known_cross_entropy(maps[0][:, 1:], maps[1][:, 1:])
        return {
            "loss": loss,
            "severity_error": errors.mean(),
            "motion_error": errors[:, ARTEFACTS.index("motion")].mean(),
        }
