"""The student and the grader as the one graph that `mri check` runs."""

import torch
from torch import Tensor, nn

from scanworthy.artefacts import ARTEFACTS, OTHER_CONTRASTS
from scanworthy.mri.training.networks.grader import PRESENT_SEVERITY
from scanworthy.mri.training.networks.segmenters import gated


class CheckGraph(nn.Module):
    """One scan in: its averaged and sampled views (x, y, z), each side a multiple of 16, and its profiles."""

    output_names = ("probabilities", "variances", "severities", "contrasts", "features")

    def __init__(self, student: nn.Module, grader: nn.Module | None) -> None:
        super().__init__()
        self.student, self.grader = student, grader

    def forward(self, averaged: Tensor, sampled: Tensor, profiles: Tensor, lines: Tensor) -> tuple[Tensor, ...]:
        logits, variances = self.student(averaged[None, None])
        probabilities = torch.sigmoid(logits)
        if self.grader is None:
            # The paper gives no score per scan: an artefact's share of the variance in the brain stands in.
            totals = (variances * probabilities[:, 1:]).sum(dim=(0, 2, 3, 4))
            severities = totals[1:] / (totals.sum() + 1e-6)
            contrasts = totals.new_zeros(len(OTHER_CONTRASTS))
            features = torch.log(totals + 1e-3)
        else:
            logits, features = (
                out[0] for out in self.grader(sampled[None, None], profiles[None], lines[None], probabilities)
            )
            grades = torch.sigmoid(logits)
            severities, contrasts = grades[: len(ARTEFACTS)], grades[len(ARTEFACTS) :][: len(OTHER_CONTRASTS)]
            # On an unusual head the severity shrinks towards nothing, even where the artefact is surely there.
            severities = torch.maximum(severities, PRESENT_SEVERITY * grades[-len(ARTEFACTS) :])
            variances = gated(variances, severities[None])
        return probabilities.squeeze(0), variances.squeeze(0), severities, contrasts, features
