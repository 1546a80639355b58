"""Each network as the graph that `mri check` runs: with chances in place of logits."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from scanworthy.artefacts import CAUSES
from scanworthy.models.folder import GRAPH
from scanworthy.mri.model import GRADER_GRAPH, SURVEYOR_GRAPH
from scanworthy.mri.training.networks.slice_grader import SliceGrader
from scanworthy.mri.training.networks.surveyor import Surveyor
from scanworthy.mri.training.recipes.recipe import Recipe


class SegmenterGraph(nn.Module):
    """A scan (x, y, z) on the working grid, each side a multiple of 16, and its severities."""

    output_names = ("probabilities", "variances")

    def __init__(self, student: nn.Module, variances: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.student, self.variances = student, variances

    def forward(self, averaged: Tensor, severities: Tensor) -> tuple[Tensor, ...]:
        logits, variances = self.student(averaged[None, None])
        return torch.sigmoid(logits).squeeze(0), self.variances(variances, severities[None]).squeeze(0)


class GraderGraph(nn.Module):
    output_names = SliceGrader.output_names

    def __init__(self, grader: nn.Module) -> None:
        super().__init__()
        self.grader = grader

    def forward(self, slices: Tensor, pixel_mm: Tensor, echoes: Tensor) -> tuple[Tensor, ...]:
        severities, contrasts, traits, maps, *features = self.grader(slices, pixel_mm, echoes)
        return severities.sigmoid(), contrasts.softmax(dim=1), traits.sigmoid(), maps.sigmoid(), *features


class SurveyorGraph(nn.Module):
    output_names = Surveyor.output_names

    def __init__(self, surveyor: nn.Module) -> None:
        super().__init__()
        self.surveyor = surveyor

    def forward(self, cube: Tensor) -> tuple[Tensor, ...]:
        maps, top, front, traits = self.surveyor(cube)
        return maps.sigmoid(), top.softmax(dim=1), front.softmax(dim=1), traits.sigmoid()


class Networks(nn.Module):
    """All three, under the names that their weights are stored by. New ones stand in for any not given."""

    def __init__(
        self,
        recipe: Recipe,
        student: nn.Module | None = None,
        grader: nn.Module | None = None,
        surveyor: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.recipe, self.student = recipe, student or recipe.segmenter(len(CAUSES))
        self.grader, self.surveyor = grader or SliceGrader(), surveyor or Surveyor()

    def graphs(self) -> dict[str, SegmenterGraph | GraderGraph | SurveyorGraph]:
        """By file name."""
        return {
            GRAPH: SegmenterGraph(self.student, self.recipe.variances),
            GRADER_GRAPH: GraderGraph(self.grader),
            SURVEYOR_GRAPH: SurveyorGraph(self.surveyor),
        }
