"""What scoring runs, whatever the method: from an encoder's features to the score of each pass.

A head takes standardised features (n, d) and masks (passes, 1, units), and returns scores (passes, n) from 0 to 1.
A mask of ones gives the score itself, and one of 0s and 2s gives a draw from the model's doubt.
"""

import torch
from torch import Tensor, nn

from scanworthy.rank.training.networks.orbnet import WIDTHS
from scanworthy.training.standardising import Standardiser


class Scorer(nn.Module):
    output_names = ("scores", "distances")

    def __init__(self, standardiser: Standardiser, head: NetworkHead | KernelHead) -> None:
        super().__init__()
        self.standardiser, self.head = standardiser, head

    def forward(self, features: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        standardised = self.standardiser(features)
        return self.head(standardised, masks), self.standardiser.distances(standardised)


class NetworkHead(nn.Module):
    """ORBNet or a baseline MLP, on the features or on their projection by `basis` (d, k)."""

    units = sum(WIDTHS)
    basis: Tensor | None

    def __init__(self, network: nn.Module, basis: Tensor | None) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("basis", basis)

    def forward(self, standardised: Tensor, masks: Tensor) -> Tensor:
        return self.network(standardised if self.basis is None else standardised @ self.basis, masks)[1]


class KernelHead(nn.Module):
    """A linear function of the features, plus Gaussian bumps at `centres` (m, k) in the projection by `basis`.

    `linear` (d + 1, 1 + units) and `bumps` (m, 1 + units) hold the fit, and then bootstrap changes of it, which
    a mask adds with random signs. Without `basis`, this is plain ridge regression.
    """

    linear: Tensor
    basis: Tensor | None
    centres: Tensor
    bumps: Tensor

    def __init__(self, linear: Tensor, basis: Tensor | None, centres: Tensor, bumps: Tensor) -> None:
        super().__init__()
        self.units = linear.shape[1] - 1
        for name, tensor in (("linear", linear), ("basis", basis), ("centres", centres), ("bumps", bumps)):
            self.register_buffer(name, tensor)

    def forward(self, standardised: Tensor, masks: Tensor) -> Tensor:
        if self.basis is None:
            fits = standardised @ self.linear[:-1] + self.linear[-1]
        else:
            levelled = level(standardised)
            fits = levelled @ self.linear[:-1] + self.linear[-1]
            fits = fits + closeness(levelled @ self.basis, self.centres) @ self.bumps
        latent = fits[:, 0] + ((masks - 1) * fits[:, 1:]).sum(dim=-1) / self.units**0.5
        # Near the expected percentile of a standard normal quality that is known to about 0.7.
        return torch.sigmoid(1.4 * latent)


def level(standardised: Tensor) -> Tensor:
    """Scale each row towards one length, so that an odd image counts no more than a usual one.

    With few features, a row's length is itself information, and is mostly kept.
    """
    share = standardised.shape[1] / (standardised.shape[1] + 200)
    return standardised / (share * (standardised * standardised).mean(dim=1, keepdim=True) + 1 - share).sqrt()


def closeness(a: Tensor, b: Tensor) -> Tensor:
    return torch.exp(a @ b.T - (a * a).sum(dim=1, keepdim=True) / 2 - (b * b).sum(dim=1) / 2)
