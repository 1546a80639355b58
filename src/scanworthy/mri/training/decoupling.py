"""The objective of all three published stages, which differ only in their artefacts and frozen guides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scanworthy.mri.training import losses
from scanworthy.mri.training.recipes.recipe import Recipe
from scanworthy.mri.training.samples import Sample, Sampler, cut, draw_patches, draw_severities

Segmenter = Callable[..., Any]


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
        logits, variances = network(images)
        variances = self.recipe.variances(variances, severities)
        loss = self.recipe.loss(logits, targets, variances, eps)
        foreground, target = logits[:, :1], targets[:, :1]
        figures = {"dice": losses.soft_dice((foreground > 0).float(), (target > 0.5).float())}
        if self.guides:
            guided = self.recipe.for_consistency(variances[:, : len(self.guides)])
            figures["consistency"] = losses.consistency_loss(guided, guidance)
            loss = loss + self.recipe.consistency_weight * figures["consistency"]
        return {"loss": loss} | figures

    def _patches(self, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        severities = draw_severities(rng, self.count_shares, self.artefacts) if self.artefacts else {}
        sample = self.sampler.for_segmenting(severities, rng)
        size = self.recipe.patch_size
        corners = draw_patches(sample, size, self.recipe.patches_per_head, rng)
        images = cut(sample.show(), corners, size)
        blank = self.recipe.for_consistency(torch.zeros_like(images))
        guidance = [blank[:, :0]]
        for cause, guide in self.guides.items():
            alone = [] if cause == "task" else [cause]
            if alone and cause not in severities:
                guidance.append(blank)
                continue
            seen = images if alone == list(severities) else cut(sample.show(alone), corners, size)
            with torch.no_grad():
                variances = self.recipe.variances(guide(seen)[1], _severities(sample, alone, images))
                guidance.append(self.recipe.for_consistency(variances[:, -1:]))
        targets = cut(sample.targets, corners, size)
        return images, targets, _severities(sample, self.artefacts, images), torch.cat(guidance, dim=1)


def _severities(sample: Sample, artefacts: Sequence[str], images: Tensor) -> Tensor:
    """(patches, artefacts)."""
    return images.new_tensor([sample.severities.get(name, 0.0) for name in artefacts]).expand(len(images), -1)
