"""Our recipe, which trains on a CPU. docs/methods.md gives the reason for each departure from the paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanworthy.mri.training import losses
from scanworthy.mri.training.networks.segmenters import FastSegmenter, gated
from scanworthy.mri.training.recipes.recipe import Recipe
from scanworthy.training.schedule import LinearDecay, Optimisation

_UNCERTAINTY_WEIGHT = 0.1


@dataclass(frozen=True)
class DefaultRecipe(Recipe):
    name: str = "default"
    spacing_mm: float | None = 2.0
    patch_size: int = 64
    heads: int = 2
    patches_per_head: int = 2
    task: Optimisation = LinearDecay(steps=2000, rate=3e-3, norm_steps=1200)
    teacher: Optimisation = LinearDecay(steps=200, rate=7e-4)
    student: Optimisation = LinearDecay(steps=3200, rate=1e-3)

    augments = True
    teacher_shares = (0.15, 0.85)
    student_shares = (0.3, 0.45, 0.25)
    consistency_weight = 0.05

    def segmenter(self, causes: int, guides: Sequence[nn.Module] = ()) -> nn.Module:
        network = FastSegmenter(causes)
        if guides:
            _start_from(network, guides)
        return network

    def variances(self, raw: Tensor, severities: Tensor) -> Tensor:
        return gated(raw, severities)

    def for_consistency(self, variances: Tensor) -> Tensor:
        return losses.compressed(variances)

    def loss(self, logits: Tensor, targets: Tensor, variances: Tensor, eps: float) -> Tensor:
        errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        # Dividing by variance lets the segmentation give up on hard voxels, so it has a loss of its own.
        loss = 2 * errors[:, 0].mean() + 0.5 * errors[:, 1].mean()
        loss = loss + 0.25 * (1 - losses.soft_dice(torch.sigmoid(logits[:, :1]), targets[:, :1]))
        return loss + _UNCERTAINTY_WEIGHT * losses.uncertainty_loss(errors[:, :1].detach(), variances, eps)


@dataclass(frozen=True)
class LongRecipe(DefaultRecipe):
    """The same networks, with more and larger steps than a CPU has time for."""

    name: str = "long"
    patches_per_head: int = 4
    slices: int = 40
    task: Optimisation = LinearDecay(steps=3000, rate=3e-3, norm_steps=1800)
    student: Optimisation = LinearDecay(steps=5000, rate=1e-3)
    grader: Optimisation = LinearDecay(steps=24_000, rate=2e-3, norm_steps=22_500)
    surveyor: Optimisation = LinearDecay(steps=6000, rate=3e-3, norm_steps=4800)


def _start_from(network: nn.Module, guides: Sequence[nn.Module]) -> None:
    """Copy the task network, which comes first, and give each cause its own guide's variance head."""
    state = network.state_dict()
    for name, tensor in guides[0].state_dict().items():
        if name.startswith("variance_head"):
            state[name][: len(guides)] = torch.cat([guide.state_dict()[name][-1:] for guide in guides])
        else:
            state[name].copy_(tensor)
