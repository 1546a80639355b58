"""ORBNet's head (Lin, Ambsdorf et al. 2024): a coarse ordinal rank, plus an offset within the bin."""

import torch
from torch import Tensor, nn
from torch.nn import functional

BINS = 10
WIDTHS = (512, 128)
DROPOUT = 0.5


class ORBNet(nn.Module):
    """Inputs (n, d) to ordinal logits (..., n, BINS - 1) and scores (..., n) from 0 to 1.

    Dropout is an input, since it would vanish on export: `masks` (..., 1 or n, sum(WIDTHS)) multiplies the
    hidden layers. All ones is no dropout, and leading axes are passes that share the first layer's work.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, WIDTHS[0])
        self.second = nn.Linear(*WIDTHS)
        # One weight vector for all bin edges (CORAL) keeps their probabilities in order.
        self.ordinal = nn.Linear(WIDTHS[1], 1, bias=False)
        self.edges = nn.Parameter(-torch.logit(torch.arange(1, BINS) / BINS))
        self.offset = nn.Linear(WIDTHS[1] + BINS - 1, 1)

    def forward(self, inputs: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        first_mask, second_mask = masks.split(list(WIDTHS), dim=-1)
        hidden = functional.relu(self.first(inputs)) * first_mask
        hidden = functional.relu(self.second(hidden)) * second_mask
        logits = self.ordinal(hidden) + self.edges
        offset = self.offset(torch.cat([hidden, logits], dim=-1))[..., 0]
        return logits, (torch.sigmoid(logits).sum(dim=-1) + torch.sigmoid(offset)) / BINS


class Scorer(nn.Module):
    """What scoring runs: from an encoder's features, the score of each pass and their distance from usual.

    Features are standardised and, given a `basis` (d, k), projected onto it. The distance discounts the
    `usual` directions (d, j) in which the training images vary anyway.
    """

    output_names = ("scores", "distances")
    mean: Tensor
    scale: Tensor
    usual: Tensor
    basis: Tensor | None

    def __init__(self, mean: Tensor, scale: Tensor, usual: Tensor, basis: Tensor | None) -> None:
        super().__init__()
        for name, tensor in (("mean", mean), ("scale", scale), ("usual", usual), ("basis", basis)):
            self.register_buffer(name, tensor)
        self.orbnet = ORBNet(len(mean) if basis is None else basis.shape[1])

    def reduce(self, features: Tensor) -> tuple[Tensor, Tensor]:
        standardised = (features - self.mean) / self.scale
        along = standardised @ self.usual
        squares = (standardised * standardised).sum(dim=1) - (along * along).sum(dim=1)
        distances = (squares.clamp(min=0) / len(self.mean)).sqrt()
        return standardised if self.basis is None else standardised @ self.basis, distances

    def forward(self, features: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        inputs, distances = self.reduce(features)
        return self.orbnet(inputs, masks)[1], distances
