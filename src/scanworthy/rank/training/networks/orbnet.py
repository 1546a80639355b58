"""ORBNet's head (Lin, Ambsdorf et al. 2024): a coarse ordinal rank, plus an offset within the bin."""

import torch
from torch import Tensor, nn
from torch.nn import functional

BINS = 10
WIDTHS = (512, 128)


class Hidden(nn.Module):
    """The two hidden layers that ORBNet and the paper's baselines share.

    Dropout is an input, since it would vanish on export: `masks` (..., 1 or n, sum(WIDTHS)) multiplies the
    layers. All ones is no dropout, and leading axes are passes that share the first layer's work.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, WIDTHS[0]), nn.Linear(*WIDTHS)

    def forward(self, inputs: Tensor, masks: Tensor) -> Tensor:
        first_mask, second_mask = masks.split(list(WIDTHS), dim=-1)
        return functional.relu(self.second(functional.relu(self.first(inputs)) * first_mask)) * second_mask


class ORBNet(nn.Module):
    """Inputs (n, d) to ordinal logits (..., n, BINS - 1) and scores (..., n) from 0 to 1."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.hidden = Hidden(inputs)
        # One weight vector for all bin edges (CORAL) keeps their probabilities in order.
        self.ordinal = nn.Linear(WIDTHS[1], 1, bias=False)
        self.edges = nn.Parameter(-torch.logit(torch.arange(1, BINS) / BINS))
        self.offset = nn.Linear(WIDTHS[1] + BINS - 1, 1)

    def forward(self, inputs: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(inputs, masks)
        logits = self.ordinal(hidden) + self.edges
        offset = self.offset(torch.cat([hidden, logits], dim=-1))[..., 0]
        return logits, (torch.sigmoid(logits).sum(dim=-1) + torch.sigmoid(offset)) / BINS


class Baseline(nn.Module):
    """The paper's baseline MLP. Inputs (n, d) to raw outputs (..., n), and to scores from 0 to 1."""

    centre: Tensor
    spread: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.hidden, self.last = Hidden(inputs), nn.Linear(WIDTHS[1], 1)
        self.register_buffer("centre", torch.tensor(0.0))
        self.register_buffer("spread", torch.tensor(1.0))

    def forward(self, inputs: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        raw = self.last(self.hidden(inputs, masks))[..., 0]
        return raw, torch.sigmoid((raw - self.centre) / self.spread)
