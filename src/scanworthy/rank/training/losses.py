"""The losses of ORBNet and of the paper's baselines, each on one batch. Higher is better throughout."""

import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.rank.training.networks.orbnet import BINS
from scanworthy.rank.training.sorter import LENGTH, trained_sorter, true_ranks

_LISTNET_SCALE = 3.0  # Ranks from 0 to 1 would make every item almost as likely to come first.


def ordinal(logits: Tensor, percentiles: Tensor) -> Tensor:
    """Cross-entropy against "the percentile is past bin edge j", summed over the edges."""
    past = (percentiles[:, None] >= torch.arange(1, BINS) / BINS).float()
    return functional.binary_cross_entropy_with_logits(logits, past, reduction="none").sum(dim=1).mean()


def ranknet(scores: Tensor, percentiles: Tensor, sets: Tensor | None = None) -> Tensor:
    """Burges et al. 2005: the mean over all pairs within a set. A tie counts one half."""
    preferred = (torch.sign(percentiles[:, None] - percentiles) + 1) / 2
    losses = functional.binary_cross_entropy_with_logits(scores[:, None] - scores, preferred, reduction="none")
    pairs = (torch.ones_like(losses) if sets is None else sets[:, None] == sets).triu(1)
    return (losses * pairs).sum() / pairs.sum().clamp(min=1)


def hinge(scores: Tensor, percentiles: Tensor) -> Tensor:
    """The better of each pair must lead by 1."""
    better = percentiles[:, None] > percentiles
    return (functional.relu(1 - (scores[:, None] - scores)) * better).sum() / better.sum().clamp(min=1)


def listnet_global(scores: Tensor, percentiles: Tensor) -> Tensor:
    """Cao et al. 2007: cross-entropy of the chances of coming first, by ranks in the whole training set."""
    return functional.cross_entropy(scores, torch.softmax(_LISTNET_SCALE * percentiles, dim=0))


def listnet_local(scores: Tensor, percentiles: Tensor) -> Tensor:
    """The same, by ranks within the batch."""
    return listnet_global(scores, true_ranks(percentiles))


def sodeep(scores: Tensor, percentiles: Tensor) -> Tensor:
    """Spearman's squared rank differences, through the learnt sorter."""
    return functional.mse_loss(trained_sorter()(scores.view(-1, LENGTH)), true_ranks(percentiles.view(-1, LENGTH)))


def l1(scores: Tensor, percentiles: Tensor) -> Tensor:
    return functional.l1_loss(scores, 4 * (percentiles - 0.5))


def l2(scores: Tensor, percentiles: Tensor) -> Tensor:
    return functional.mse_loss(scores, 4 * (percentiles - 0.5))
