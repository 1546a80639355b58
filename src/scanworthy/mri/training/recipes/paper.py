"""The recipe of Shaw, Sudre, Ourselin and Cardoso (MIDL 2020), as published."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from scanworthy.mri.training import losses
from scanworthy.mri.training.networks.segmenters import PaperSegmenter
from scanworthy.mri.training.recipes.recipe import Recipe
from scanworthy.training.schedule import HalvingOnPlateau, Optimisation

_EVERY_NETWORK = HalvingOnPlateau(steps=30_000, rate=1e-4)


@dataclass(frozen=True)
class PaperRecipe(Recipe):
    name: str = "paper"
    spacing_mm: float | None = None
    patch_size: int = 96
    heads: int = 2
    patches_per_head: int = 1
    task: Optimisation = _EVERY_NETWORK
    teacher: Optimisation = _EVERY_NETWORK
    student: Optimisation = _EVERY_NETWORK

    augments = False
    teacher_shares = (0.5, 0.5)
    student_shares = (0.5, 0.32, 0.18)
    consistency_weight = 1.0

    def segmenter(self, causes: int, guides: Sequence[nn.Module] = ()) -> nn.Module:
        return PaperSegmenter(causes)

    def variances(self, raw: Tensor, severities: Tensor) -> Tensor:
        return raw

    def for_consistency(self, variances: Tensor) -> Tensor:
        return variances

    def loss(self, logits: Tensor, targets: Tensor, variances: Tensor, eps: float) -> Tensor:
        errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        return losses.uncertainty_loss(errors[:, :1], variances, eps) + errors[:, 1].mean()
