"""ORBNet's two losses, and its two recipes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.networks.orbnet import BINS, DROPOUT, WIDTHS, Scorer

_COMPONENTS = 32
_COMPONENT_SCALE = 3.0  # Brings the leading components near 1.
_RIDGE_PENALTY = 2.5  # For each feature.
_RIDGE_SCALE = 6.0
_INPUT_NOISE = (1.8, 0.7)  # On the ridge prediction, which fits its own labels too well, and on the components.
_USUAL_VARIANCE = 3.0


@dataclass(frozen=True)
class Recipe:
    """`published` is SGD on all the features, for `length` epochs, its rate cut tenfold on a plateau.

    Otherwise it is `length` steps of AdamW in one cycle, on a ridge regression's prediction and the leading
    components: given every feature, the MLP learns its patients by heart.
    `difference_scale` multiplies a difference of scores in RankNet's loss.
    """

    name: str
    published: bool
    length: int
    batch: int
    rate: float
    weight_decay: float
    difference_scale: float


RECIPES = {
    "default": Recipe("default", False, length=150, batch=64, rate=1e-3, weight_decay=0.1, difference_scale=6.0),
    "paper": Recipe("paper", True, length=30, batch=32, rate=0.01, weight_decay=1e-4, difference_scale=1.0),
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
    scorer = _new_scorer(x, None if recipe.published else y)
    inputs, parameters = scorer.reduce(x)[0], scorer.parameters()

    def step(optimiser: torch.optim.Optimizer, rows: Tensor, noise: Tensor | float = 0.0) -> float:
        noisy = inputs[rows] + noise * torch.randn(len(rows), inputs.shape[1])
        logits, scores = scorer.orbnet(noisy, functional.dropout(torch.ones(len(rows), sum(WIDTHS)), DROPOUT))
        loss = ordinal_loss(logits, y[rows]) + ranknet_loss(scores, y[rows], groups[rows], recipe.difference_scale)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    if recipe.published:
        sgd = torch.optim.SGD(parameters, recipe.rate, momentum=0.9, weight_decay=recipe.weight_decay)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(sgd, factor=0.1, patience=10)
        for _ in range(recipe.length):
            plateau.step(sum(step(sgd, rows) for rows in torch.randperm(len(x)).split(recipe.batch)))
    else:
        adam = torch.optim.AdamW(parameters, weight_decay=recipe.weight_decay, fused=True)
        cycle = torch.optim.lr_scheduler.OneCycleLR(adam, recipe.rate, recipe.length, pct_start=0.15)
        noise = torch.tensor([_INPUT_NOISE[0], *[_INPUT_NOISE[1]] * (inputs.shape[1] - 1)])
        for _ in range(recipe.length):
            step(adam, torch.randperm(len(x))[: recipe.batch], noise)
            cycle.step()
    return scorer.eval().requires_grad_(False)


def _new_scorer(features: Tensor, percentiles: Tensor | None) -> Scorer:
    """With `percentiles`, its inputs are reduced."""
    mean, deviation = features.mean(dim=0), features.std(dim=0)
    # The floor keeps a feature that hardly varies here from exploding on a new image.
    scale = deviation + 0.02 * deviation.mean() + 1e-6
    standardised = (features - mean) / scale
    left, singular, right = torch.linalg.svd(standardised, full_matrices=False)
    components, variances = right[:_COMPONENTS].T, singular[:_COMPONENTS] ** 2 / len(features)
    usual = (components * (variances / (variances + _USUAL_VARIANCE)).sqrt()).contiguous()
    if percentiles is None:
        return Scorer(mean, scale, usual, None)
    shrinking = singular / (singular**2 + _RIDGE_PENALTY * len(mean))
    ridge = right.T @ (shrinking * (left.T @ (percentiles - percentiles.mean())))
    ridge *= _RIDGE_SCALE / ((standardised @ ridge).std() + 1e-6)
    return Scorer(mean, scale, usual, torch.column_stack([ridge, components / _COMPONENT_SCALE]))
