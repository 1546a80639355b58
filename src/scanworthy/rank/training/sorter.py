"""SoDeep's sorter (Engilberge et al. 2019): an LSTM taught to rank lists, so that ranking has a gradient."""

from functools import cache

import torch
from torch import Tensor, nn

LENGTH = 32
_WIDTH = 32
_STEPS = 700


class Sorter(nn.Module):
    """Scores (lists, LENGTH) to each one's rank, from 0 for the lowest to 1 for the highest."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, _WIDTH, num_layers=2, batch_first=True, bidirectional=True)
        self.last = nn.Linear(2 * _WIDTH, 1)

    def forward(self, scores: Tensor) -> Tensor:
        standardised = (scores - scores.mean(dim=1, keepdim=True)) / (scores.std(dim=1, keepdim=True) + 1e-4)
        return self.last(self.lstm(standardised[..., None])[0])[..., 0] + 0.5


def true_ranks(scores: Tensor) -> Tensor:
    """Along the last axis, from 0 to 1. Ties share their mean rank."""
    return 0.5 + torch.sign(scores[..., :, None] - scores[..., None, :]).sum(dim=-1) / (2 * scores.shape[-1] - 2)


@cache
def trained_sorter() -> Sorter:
    """On synthetic lists: uniform, normal, skewed and clustered. It sees no user's data."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        sorter = Sorter()
        adam = torch.optim.Adam(sorter.parameters(), fused=True)
        cycle = torch.optim.lr_scheduler.OneCycleLR(adam, 1e-2, _STEPS)
        for _ in range(_STEPS):
            normal = torch.randn(4, 4, LENGTH)
            skewed, clustered = normal[2].mul(0.6).exp() * normal[0, :, :1].sign(), normal[3] + 2 * normal[3].sign()
            lists = torch.cat([torch.rand(4, LENGTH), normal[1], skewed, clustered])
            adam.zero_grad()
            (sorter(lists) - true_ranks(lists)).abs().mean().backward()
            adam.step()
            cycle.step()
    return sorter.requires_grad_(False)
