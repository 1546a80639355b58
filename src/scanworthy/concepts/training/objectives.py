"""What each of the three stages is trained towards. A missing label adds nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.concepts.training.batches import Batches
from scanworthy.concepts.training.bottleneck import Landmarks
from scanworthy.concepts.training.shapes import largest_parts, moments, sharpened

Network = Callable[..., Any]
_SMOOTHING = 0.01
_FEWEST_CELLS = 10
_OTHER_WEIGHT = 0.3  # The distance from usual is a second guard for `other`, and nothing restores a refused plane.


def property_loss(logits: Tensor, targets: Tensor) -> Tensor:
    known = ~targets.isnan()
    smoothed = targets.nan_to_num() * (1 - 2 * _SMOOTHING) + _SMOOTHING
    losses = functional.binary_cross_entropy_with_logits(logits, smoothed, reduction="none") * known
    # A property that few rows have would otherwise be hardly learnt.
    return (losses.sum(dim=0) / (known.sum(dim=0) + len(known) / 4)).sum() / logits.shape[1] ** 0.5


def _ellipse_error(found: Tensor, true: Tensor) -> Tensor:
    """Between the second moments of masks, in cells of SD. Dice hardly feels the errors that biometry does."""
    drawn = true.sum(dim=(2, 3)) > _FEWEST_CELLS
    near = functional.max_pool2d(true, 9, 1, 4) > 0.5
    (*_, xx, yy, xy), (*_, true_xx, true_yy, true_xy) = map(moments, (sharpened(found) * near + 1e-4 * true, true))
    errors = ((xx - true_xx).abs() + (yy - true_yy).abs() + 2 * (xy - true_xy).abs()) / (true_xx + true_yy + 1).sqrt()
    return (torch.log1p(errors[..., 0, 0]) * drawn).sum() / drawn.sum().clamp(min=1)


@dataclass(frozen=True)
class Observing:
    batches: Batches
    structures: int
    landmarks: Landmarks

    def __call__(self, network: Network, rng: np.random.Generator, eps: float) -> dict[str, Tensor]:
        batch = self.batches.draw(rng)
        mask_logits, logits, _ = (part.float() for part in network(batch.pictures))
        known, masks, found = ~batch.masks[:, :, 0, 0].isnan(), batch.masks.nan_to_num(), torch.sigmoid(mask_logits)
        errors = functional.binary_cross_entropy_with_logits(mask_logits, masks, reduction="none").mean(dim=(2, 3))
        drawn = masks.sum(dim=(2, 3)) > 1
        dices = 2 * (found * masks).sum(dim=(2, 3)) / ((found * found + masks * masks).sum(dim=(2, 3)) + 1e-3)
        shortfall, missed = (
            ((1 - dices) * drawn)[:, part].sum() / drawn[:, part].sum().clamp(min=1)
            for part in (slice(self.structures), slice(self.structures, None))
        )
        loss = 6 * (errors * known).sum() / known[:, : self.structures].numel() + 2 * shortfall
        loss = loss + 0.6 * _ellipse_error(found[:, : self.structures], masks[:, : self.structures])
        figures = {"loss": loss + property_loss(logits, batch.read), "dice": 1 - shortfall}
        if len(self.landmarks.owners):
            # The peak of a landmark's map is to be the chance that it is there.
            peaks, is_there = (self.landmarks(maps, masks[:, : self.structures]) for maps in (mask_logits, masks - 0.5))
            seen = property_loss(peaks, torch.where(known[:, self.structures :], (is_there > 0).float(), torch.nan))
            figures |= {"loss": figures["loss"] + 0.7 * missed + 0.4 * seen, "landmark_dice": 1 - missed}
        return figures


@dataclass(frozen=True)
class Conceiving:
    batches: Batches
    structures: int
    observer: Network

    def __call__(self, network: Network, rng: np.random.Generator, eps: float) -> dict[str, Tensor]:
        batch = self.batches.draw(rng)
        with torch.no_grad():
            masks = largest_parts(torch.sigmoid(self.observer(batch.pictures)[0][:, : self.structures]))
        return {"loss": property_loss(network(batch.pictures, masks)[0], batch.read)}


@dataclass(frozen=True, eq=False)
class Concluding:
    """On properties that were read once. A row with no conclusion is at least not `other`, which comes last."""

    properties: Tensor
    conclusions: Tensor

    def __call__(self, network: Network, rng: np.random.Generator, eps: float) -> dict[str, Tensor]:
        rows = torch.as_tensor(rng.integers(len(self.conclusions), size=128))
        properties, conclusions = self.properties[rows], self.conclusions[rows]
        # Properties are read more surely from training pictures than they will be from new ones.
        noise = properties.new_tensor(rng.normal(0, 0.8, properties.shape))
        log_chances = network(torch.sigmoid(torch.logit(properties, eps=1e-6) + noise)).float().log_softmax(dim=1)
        named = log_chances.gather(1, conclusions.clamp(min=0)[:, None])[:, 0]
        losses = -torch.where(conclusions < 0, log_chances[:, :-1].logsumexp(dim=1), named)
        return {"loss": torch.where(conclusions == log_chances.shape[1] - 1, _OTHER_WEIGHT * losses, losses).mean()}
