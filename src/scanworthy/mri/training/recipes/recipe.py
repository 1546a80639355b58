"""What a recipe decides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from torch import Tensor, nn

from scanworthy.training.schedule import HalvingOnPlateau, LinearDecay, Optimisation


@dataclass(frozen=True)
class Recipe(ABC):
    """`spacing_mm` of None is the scans' own. A batch is `patches_per_head` from each of `heads`.

    The grader's is `slices`. The paper has no grader or surveyor, so both recipes train ours.
    """

    name: str
    spacing_mm: float | None
    patch_size: int
    heads: int
    patches_per_head: int
    task: Optimisation
    teacher: Optimisation
    student: Optimisation
    slices: int = 20
    grader: Optimisation = LinearDecay(steps=16_000, rate=2e-3, norm_steps=15_000)
    surveyor: Optimisation = LinearDecay(steps=4500, rate=3e-3, norm_steps=3600)

    augments: ClassVar[bool]  # Beyond adding artefacts.
    teacher_shares: ClassVar[tuple[float, float]]  # Of clean and of corrupted samples.
    student_shares: ClassVar[tuple[float, ...]]  # Of samples with no artefact, with one, and with two.
    consistency_weight: ClassVar[float]

    def with_steps(self, steps: int) -> Self:
        stages = {
            name: stage for name, stage in vars(self).items() if isinstance(stage, LinearDecay | HalvingOnPlateau)
        }
        return replace(self, **{name: replace(stage, steps=steps) for name, stage in stages.items()})  # type: ignore[arg-type]

    def continued(self, parts: Collection[str]) -> Self:
        """Shorter and gentler for the `parts` that start from trained networks, whose batch norm is settled."""
        stages = {
            "student": LinearDecay(600, 5e-4),
            "grader": LinearDecay(3000, 7e-4),
            "surveyor": LinearDecay(800, 7e-4),
        }
        return replace(self, **{name: stages[name] for name in parts})  # type: ignore[arg-type]

    @abstractmethod
    def segmenter(self, causes: int, guides: Sequence[nn.Module] = ()) -> nn.Module:
        """A new network. `guides` are the task network and then any teachers."""

    @abstractmethod
    def variances(self, raw: Tensor, severities: Tensor) -> Tensor:
        """A network's variances, given the severities (n, artefacts) of its patches."""

    @abstractmethod
    def for_consistency(self, variances: Tensor) -> Tensor:
        """Variances on the scale on which they are held to their guides'."""

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor, variances: Tensor, eps: float) -> Tensor:
        """Of the segmentation and its uncertainty. The channels are the foreground, and all that is labelled."""
