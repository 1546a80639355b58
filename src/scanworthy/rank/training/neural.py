"""ORBNet as published, and ORBNet and its baselines tuned alike inside their training set."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from scanworthy.rank.training import losses
from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.networks.orbnet import WIDTHS, Baseline, ORBNet
from scanworthy.rank.training.networks.scorer import NetworkHead, Scorer
from scanworthy.stats import ridge_weights
from scanworthy.training.standardising import Standardiser, fit_standardiser

Loss = Callable[[Tensor, Tensor], Tensor]
_BATCH = 64
_PUBLISHED_FEATURES = 64
_PRETRAINING_STEPS = 40
_DIFFERENCE_SCALE = 6.0  # The paper's is 1, which caps RankNet's probability at 0.73.
_RIDGE_PENALTY = 2.5  # For each feature.
_RIDGE_SCALE = 6.0
_INPUT_NOISE = (1.8, 0.7)  # On the ridge prediction, which fits its own labels too well, and on the components.


@dataclass(frozen=True)
class Setting:
    """The inputs are leading components and perhaps a ridge prediction: on every feature, an MLP learns by heart."""

    components: int
    with_ridge: bool
    rate: float
    steps: int


_SETTINGS = (
    Setting(32, True, 1e-3, 120),
    Setting(16, True, 3e-4, 80),
    Setting(16, False, 1e-3, 80),
    Setting(64, False, 5e-4, 80),
)


def fit_published(data: Dataset, seed: int) -> Scorer:
    """30 epochs of SGD on all the features, its rate cut tenfold when the loss on a held-out tenth stops falling."""
    torch.manual_seed(seed)
    standardiser, labels, sets = (
        fit_standardiser(data.features),
        torch.tensor(data.percentiles).float(),
        torch.tensor(data.sets),
    )
    # The paper's rate suits its few features. Thousands are scaled to the same length, or it would saturate.
    shrinking = min(1.0, _PUBLISHED_FEATURES / data.features.shape[1]) ** 0.5
    inputs = shrinking * standardiser(torch.from_numpy(data.features))
    network = ORBNet(inputs.shape[1])
    sgd = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9, weight_decay=1e-4, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(sgd, factor=0.1, patience=10)

    def loss(rows: Tensor, masks: Tensor) -> Tensor:
        logits, scores = network(inputs[rows], masks)
        return losses.ordinal(logits, labels[rows]) + losses.ranknet(scores, labels[rows], sets[rows])

    held, kept = (
        torch.from_numpy(np.flatnonzero((data.folds(min(10, data.patients), seed) == 0) == side))
        for side in (True, False)
    )
    for _ in range(30):
        for rows in kept[torch.randperm(len(kept))].split(32):
            _descend(sgd, loss(rows, _dropout(len(rows))))
        with torch.no_grad():
            plateau.step(loss(held, torch.ones(1, sum(WIDTHS))).item())
    network.requires_grad_(False).hidden.first.weight.mul_(shrinking)
    return Scorer(standardiser, NetworkHead(network, None)).eval()


def fit_tuned(loss: Loss | None, data: Dataset, seed: int, pretrain: bool = False) -> Scorer:
    """A baseline with `loss`, or else ORBNet, at the setting that does best on a quarter of the patients.

    With `pretrain`, it first learns to rank distorted copies of the training images (RankIQA, Liu et al. 2017).
    """
    standardiser, held = fit_standardiser(data.features), data.folds(4, seed) == 0
    inner, unseen = data[~held], standardiser(torch.from_numpy(data.features[held]))

    def agreement(setting: Setting) -> float:
        scores = _train(loss, inner, standardiser, setting, seed, pretrain)(unseen, torch.ones(1, sum(WIDTHS))).numpy()
        return float((scores - scores.mean()) @ data.percentiles[held] / (scores.std() + 1e-9))

    best = max(_SETTINGS, key=agreement) if len(inner) > 1 else _SETTINGS[0]
    return Scorer(standardiser, _train(loss, data, standardiser, best, seed, pretrain)).eval()


def _train(
    loss: Loss | None, data: Dataset, standardiser: Standardiser, setting: Setting, seed: int, pretrain: bool
) -> NetworkHead:
    torch.manual_seed(seed)
    standardised, labels = standardiser(torch.from_numpy(data.features)), torch.tensor(data.percentiles).float()
    variances = standardiser.variances[: setting.components]
    basis = standardiser.components[:, : setting.components] * 3.5 / (variances.mean().sqrt() + 1e-6)
    noise = torch.full((basis.shape[1],), _INPUT_NOISE[1])
    if setting.with_ridge:
        basis = torch.column_stack([_ridge_direction(standardised.numpy(), data.percentiles), basis])
        noise = torch.cat([torch.tensor(_INPUT_NOISE[:1]), noise])
    inputs, network = standardised @ basis, (Baseline if loss else ORBNet)(basis.shape[1])
    adam = torch.optim.AdamW(network.parameters(), setting.rate, weight_decay=0.1, fused=True)
    if pretrain and (ladders := [ladder for ladder in data.ladders if ladder is not None]):
        _rank_distortions(network, adam, standardiser(torch.from_numpy(np.stack(ladders))) @ basis)

    cycle = torch.optim.lr_scheduler.OneCycleLR(adam, setting.rate, setting.steps, pct_start=0.15)
    members = [torch.from_numpy(np.flatnonzero(data.sets == number)) for number in range(data.sets.max() + 1)]
    for row in torch.randint(len(data), (setting.steps,)).tolist():
        same_set = members[data.sets[row]]  # Only these can be compared.
        rows = same_set[torch.randint(len(same_set), (_BATCH,))]
        raw, scores = network(inputs[rows] + noise * torch.randn(_BATCH, len(noise)), _dropout(_BATCH))
        if loss:
            _descend(adam, loss(raw, labels[rows]))
        else:
            _descend(adam, losses.ordinal(raw, labels[rows]) + losses.ranknet(_DIFFERENCE_SCALE * scores, labels[rows]))
        cycle.step()
    network.requires_grad_(False)
    if isinstance(network, Baseline):
        raw = network(inputs, torch.ones(1, sum(WIDTHS)))[0]
        network.centre, network.spread = raw.mean(), raw.std(correction=0) + 1e-6
    return NetworkHead(network, basis)


def _rank_distortions(network: nn.Module, optimiser: torch.optim.Optimizer, ladders: Tensor) -> None:
    """`ladders` is (images, levels, inputs), from the picture itself to its worst copy."""
    for _ in range(_PRETRAINING_STEPS):
        batch = ladders[torch.randint(len(ladders), (_BATCH // ladders.shape[1],))]
        raw = network(batch, _dropout(len(batch))[:, None])[0]
        _descend(optimiser, torch.vmap(losses.hinge, (0, None))(raw, -torch.arange(raw.shape[1])).mean())


def _ridge_direction(standardised: np.ndarray, percentiles: np.ndarray) -> Tensor:
    weights = ridge_weights(standardised, percentiles, _RIDGE_PENALTY * standardised.shape[1], tolerance=1e-3)
    return torch.tensor(weights * _RIDGE_SCALE / ((standardised @ weights).std() + 1e-6)).float()


def _dropout(rows: int) -> Tensor:
    return torch.randint(2, (rows, sum(WIDTHS))) * 2.0


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
