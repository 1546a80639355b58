"""The objective of all three published stages, which differ only in their artefacts and frozen guides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.training.mri import losses
from scanworthy.training.mri.recipes import Recipe
from scanworthy.training.mri.samples import Sample, Sampler, cut, draw_patches, draw_severities

Segmenter = Callable[..., Any]
_UNCERTAINTY_WEIGHT = 0.1
_CONSISTENCY_WEIGHT = 0.05


@dataclass(frozen=True)
class Decoupling:
    """The network's variances are the task's, then one for each of `artefacts`.

    `guides` maps a cause to the frozen network whose last variance is that cause's target. The task network
    is shown the clean head and each teacher its own artefact alone. An absent artefact's target is zero.
    """

    sampler: Sampler
    recipe: Recipe
    artefacts: Sequence[str]
    count_shares: Sequence[float]
    guides: Mapping[str, Segmenter]

    def __call__(self, network: Segmenter, rng: np.random.Generator, eps: float) -> dict[str, Tensor]:
        heads = [self._patches(rng) for _ in range(self.recipe.heads)]
        images, targets, severities, guidance = (torch.cat(parts) for parts in zip(*heads, strict=True))
        logits, variances = network(images, severities)
        errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        foreground, target = logits[:, :1], targets[:, :1]

        if self.recipe.published:
            loss = losses.uncertainty_loss(errors[:, :1], variances, eps) + errors[:, 1].mean()
            compared, weight = variances, 1.0
        else:
            # Dividing by variance lets the segmentation give up on hard voxels, so it has a loss of its own.
            loss = 2 * errors[:, 0].mean() + 0.5 * errors[:, 1].mean()
            loss = loss + 0.25 * (1 - losses.soft_dice(torch.sigmoid(foreground), target))
            loss = loss + _UNCERTAINTY_WEIGHT * losses.uncertainty_loss(
                errors[:, :1].detach(), variances, eps
            )
            compared, weight = self._scaled(variances[:, : len(self.guides) or 1]), _CONSISTENCY_WEIGHT
        figures = {"dice": losses.soft_dice((foreground > 0).float(), (target > 0.5).float())}
        if self.guides:
            figures["consistency"] = losses.consistency_loss(compared[:, : len(self.guides)], guidance)
            loss = loss + weight * figures["consistency"]
        return {"loss": loss} | figures

    def _scaled(self, variances: Tensor) -> Tensor:
        return variances if self.recipe.published else losses.compressed(variances)

    def _patches(self, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        severities = draw_severities(rng, self.count_shares, self.artefacts) if self.artefacts else {}
        sample = self.sampler.for_segmenting(severities, rng)
        size = self.recipe.patch_size
        corners = draw_patches(sample, size, self.recipe.patches_per_head, rng)
        images = cut(sample.show(), corners, size)
        blank = self._scaled(torch.zeros_like(images))
        guidance = [blank[:, :0]]
        for cause, guide in self.guides.items():
            alone = [] if cause == "task" else [cause]
            if alone and cause not in severities:
                guidance.append(blank)
                continue
            seen = images if alone == list(severities) else cut(sample.show(alone), corners, size)
            with torch.no_grad():
                guidance.append(self._scaled(guide(seen, _gates(sample, alone, images))[1][:, -1:]))
        targets = cut(sample.targets, corners, size)
        return images, targets, _gates(sample, self.artefacts, images), torch.cat(guidance, dim=1)


def _gates(sample: Sample, artefacts: Sequence[str], images: Tensor) -> Tensor:
    """(patches, causes): 1 for the task, then each artefact's true severity."""
    severities = [1.0, *(sample.severities.get(name, 0.0) for name in artefacts)]
    return images.new_tensor(severities).expand(len(images), -1)
