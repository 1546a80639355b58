"""ORBNet's two losses, and its two recipes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.networks.orbnet import BINS, DROPOUT, WIDTHS, Scorer

_MOST_NOISE = 2.5
_COMPONENT_SCALE = 3.0  # Brings the leading components near 1.


@dataclass(frozen=True)
class Recipe:
    """`published` is SGD with momentum, cut tenfold on a plateau. Otherwise it is AdamW in one cycle.

    `difference_scale` multiplies a difference of scores in RankNet's loss. Features are reduced to their
    leading `components`, if any. `penalty` acts as ridge regression's does, through noise on the inputs.
    """

    name: str
    published: bool
    batch: int
    rate: float
    weight_decay: float
    epochs: int = 30
    min_steps: int = 0
    difference_scale: float = 1.0
    components: int | None = None
    penalty: float = 0.0


RECIPES = {
    "default": Recipe(
        "default",
        False,
        batch=64,
        rate=1e-3,
        weight_decay=1.0,
        min_steps=100,
        difference_scale=6.0,
        components=200,
        penalty=2000.0,
    ),
    "paper": Recipe("paper", True, batch=32, rate=0.01, weight_decay=1e-4),
}


def ordinal_loss(logits: Tensor, percentiles: Tensor) -> Tensor:
    """Cross-entropy against "the percentile is past bin edge j", summed over the edges."""
    past = (percentiles[:, None] >= torch.arange(1, BINS) / BINS).float()
    return functional.binary_cross_entropy_with_logits(logits, past, reduction="none").sum(dim=1).mean()


def ranknet_loss(scores: Tensor, percentiles: Tensor, sets: Tensor, scale: float) -> Tensor:
    """The mean over all pairs within a set. A tie counts one half."""
    preferred = (torch.sign(percentiles[:, None] - percentiles) + 1) / 2
    losses = functional.binary_cross_entropy_with_logits(
        scale * (scores[:, None] - scores), preferred, reduction="none"
    )
    pairs = (sets[:, None] == sets).triu(1)
    return (losses * pairs).sum() / pairs.sum().clamp(min=1)


def fit_orbnet(features: np.ndarray, percentiles: np.ndarray, sets: np.ndarray, recipe: Recipe, seed: int) -> Scorer:
    torch.manual_seed(seed)
    x, y, groups = torch.tensor(features), torch.tensor(percentiles, dtype=torch.float32), torch.tensor(sets)
    scorer = _new_scorer(x, recipe.components)
    network, x = scorer.orbnet, scorer.reduce(x)[0]
    noise = min(_MOST_NOISE, (recipe.penalty / len(x)) ** 0.5) / _COMPONENT_SCALE
    batches = -(-len(x) // recipe.batch)
    epochs = max(recipe.epochs, -(-recipe.min_steps // batches))
    if recipe.published:
        optimiser: torch.optim.Optimizer = torch.optim.SGD(
            network.parameters(), recipe.rate, momentum=0.9, weight_decay=recipe.weight_decay
        )
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.1, patience=10)
    else:
        matrices = [p for p in network.parameters() if p.ndim > 1]
        biases: dict[str, Any] = {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0}
        optimiser = torch.optim.AdamW([{"params": matrices}, biases], weight_decay=recipe.weight_decay, fused=True)
        cycle = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.rate, epochs * batches, pct_start=0.15)
    for _ in range(epochs):
        total = 0.0
        for rows in torch.randperm(len(x)).split(recipe.batch):
            noisy = x[rows] + noise * torch.randn(len(rows), x.shape[1])
            logits, scores = network(noisy, functional.dropout(torch.ones(len(rows), sum(WIDTHS)), DROPOUT))
            loss = ordinal_loss(logits, y[rows]) + ranknet_loss(scores, y[rows], groups[rows], recipe.difference_scale)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
            if not recipe.published:
                cycle.step()
        if recipe.published:
            plateau.step(total)
    return scorer.eval().requires_grad_(False)


def _new_scorer(features: Tensor, components: int | None) -> Scorer:
    mean, deviation = features.mean(dim=0), features.std(dim=0)
    # The floor keeps a feature that hardly varies here from exploding on a new image.
    scale = deviation + 0.02 * deviation.mean() + 1e-6
    if components is None:
        return Scorer(mean, scale, None)
    directions = torch.linalg.svd((features - mean) / scale, full_matrices=False).Vh
    return Scorer(mean, scale, directions[: min(components, len(features) - 1)].T.contiguous() / _COMPONENT_SCALE)
