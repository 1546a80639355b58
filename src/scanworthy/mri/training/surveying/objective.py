"""The surveyor's samples, and what it is trained towards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from scanworthy import simulate
from scanworthy.mri.prepare import normalise
from scanworthy.mri.survey import DIRECTIONS, SIDE, SPACING_MM, VOXEL_ML
from scanworthy.mri.training.decoys import draw_decoy, smooth_noise
from scanworthy.mri.training.losses import known_cross_entropy
from scanworthy.mri.training.surveying import cuts
from scanworthy.mri.training.surveying.heads import Head, WholeHeads
from scanworthy.training.objectives import BatchedObjective

_BATCH = 8
_DECOY_SHARE = 0.07
_DAMAGED_SHARE = 0.45
_MISORIENTED_SHARE = 0.3
_CUBE, _SPACING = (SIDE,) * 3, (SPACING_MM,) * 3
_COARSE_ARTEFACTS = {"bias": 0.35, "ghosting": 0.1, "wrap": 0.1, "spike": 0.05, "blur": 0.1}  # And how often.


@dataclass(frozen=True, eq=False)
class Sample:
    """A cube and the surveyor's targets, which are NaN where unknown. `directions` are of the top and the front."""

    cube: np.ndarray
    maps: np.ndarray
    directions: np.ndarray
    traits: np.ndarray


@dataclass(frozen=True)
class Surveying(BatchedObjective):
    heads: WholeHeads
    device: torch.device

    def draw(self, rng: np.random.Generator) -> list[np.ndarray]:
        samples = [vars(draw_sample(self.heads, rng)).values() for _ in range(_BATCH)]
        return [np.stack(part).astype(np.float32) for part in zip(*samples, strict=True)]

    def figures(self, network: Callable[..., Any], batch: list[np.ndarray]) -> dict[str, Tensor]:
        cubes, maps, directions, traits = (torch.as_tensor(part, device=self.device) for part in batch)
        map_logits, top, front, trait_logits = network(cubes)
        found, known = torch.sigmoid(map_logits) * ~maps.isnan(), maps.nan_to_num()
        overlap, total = ((x[:, 1]).sum(dim=(1, 2, 3)) for x in (found * known, found * found + known * known))
        pointing = -(torch.stack([top, front], dim=1).log_softmax(dim=2) * directions.nan_to_num()).sum(dim=2).mean()
        loss = 4 * known_cross_entropy(map_logits[:, 0], maps[:, 0]) + 10 * known_cross_entropy(
            map_logits[:, 1], maps[:, 1]
        )
        # A few voxels of a cube are missing at most, so they also have a Dice loss.
        loss = loss + 0.5 * (1 - (2 * overlap + 40) / (total + 40)).mean()
        loss = loss + 0.3 * pointing + 0.6 * known_cross_entropy(trait_logits, traits)
        error_ml = (found - known)[:, 1].sum(dim=(1, 2, 3)).abs().median() * VOXEL_ML
        return {"loss": loss, "direction_loss": pointing, "missing_error_litres": error_ml / 1000}


def draw_sample(heads: WholeHeads, rng: np.random.Generator) -> Sample:
    if rng.uniform() < _DECOY_SHARE:
        decoy = _scanned(ndimage.gaussian_filter(draw_decoy(_CUBE, _SPACING, rng), 0.5), rng)
        field = cuts.tight_field(np.float32(1) * (decoy >= np.quantile(decoy, rng.uniform(0.8, 0.97))), rng)
        nowhere = np.full((2, len(DIRECTIONS)), np.nan)
        return Sample(_levelled(decoy * field, rng), np.zeros((2, *_CUBE)), nowhere, np.array([0, np.nan, np.nan]))
    head = heads.draw(rng)
    image, stripped = _dressed(head, rng)
    image = _scanned(image, rng, noisy_air=not stripped and rng.uniform() < 0.08, masked=stripped)
    defaced, is_slab = "defaced" in head.processing, False
    if head.brain is None:
        maps = np.stack([image * np.nan, np.where(head.scanned > 0.99, 0, np.nan)])
        image = image * (head.scanned > 0.3)
    else:
        kept = cuts.tight_field(head.brain, rng) if rng.uniform() < 0.5 else np.ones_like(image)
        kept *= head.scanned if rng.uniform() < 0.7 else 1
        damaged = rng.uniform() < _DAMAGED_SHARE
        if rng.uniform() < 0.25:
            face = cuts.defacing(head.brain, rng.uniform(4, 45) if damaged else -rng.uniform(0, 20), rng)
            defaced |= float((image * kept * (1 - face) > 0.3).sum()) * VOXEL_ML > 30
            kept, damaged = kept * face, False
        lost, is_slab = cuts.lost_brain(head.brain, rng) if damaged else (np.ones_like(image), False)
        image = kept * (image * lost + (1 - lost) * rng.uniform(0, 0.1) * (rng.uniform() < 0.35))
        maps = np.stack([head.brain, head.brain * (1 - kept * lost)])
    layers, directions = _oriented(np.concatenate([_levelled(image, rng)[None], maps]), rng)
    traits = np.array([1, stripped, np.nan if is_slab else defaced and not stripped])
    return Sample(layers[0], layers[1:], directions * (np.nan if is_slab else 1), traits)


def _dressed(head: Head, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """With its scalp and neck lit in any way, or stripped of them."""
    if head.brain is None or "stripped" in head.processing:
        return head.brain_signal + head.other_signal, "stripped" in head.processing
    if rng.uniform() < 0.2:
        rim = np.clip(ndimage.uniform_filter(head.brain, 3) * rng.uniform(0, 3), 0, 1)  # From generous to tight.
        return head.brain_signal * np.clip(head.brain * 2, 0, 1) ** rng.integers(2) + head.other_signal * rim, True
    gain = np.exp(rng.uniform(-0.9, 0.5) + rng.uniform(0, 0.4) * smooth_noise(_CUBE, (14, 14, 14), rng))
    return head.brain_signal + head.other_signal * gain, False


def _scanned(image: np.ndarray, rng: np.random.Generator, noisy_air: bool = False, masked: bool = False) -> np.ndarray:
    """With those artefacts that show at 5 mm, and the floor that noise or fine stripes leave in the air."""
    drawn = {name: rng.uniform(0, 1) for name, share in _COARSE_ARTEFACTS.items() if rng.uniform() < share}
    image = normalise(image ** np.float32(np.exp(rng.uniform(-0.3, 0.3))))
    corrupted = simulate.corrupt(image, drawn, spacing_mm=_SPACING, seed=int(rng.integers(2**63)))
    grain = 1 + rng.uniform(0, 0.2) * rng.standard_normal(_CUBE, np.float32)
    if noisy_air:
        return corrupted + np.clip(1 - image / rng.uniform(0.15, 0.4), 0, 1) * rng.uniform(0.5, 1.1) * grain
    if rng.uniform() < 0.12:
        return np.hypot(corrupted, rng.uniform(0.1, 0.7) * grain)
    if masked or rng.uniform() < 0.3:
        return corrupted * (image > rng.uniform(0, 0.1))
    return np.hypot(corrupted, 0.12 * rng.uniform() ** 2 * grain)


def _levelled(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return normalise(image.astype(np.float32)) * np.float32(np.exp(rng.normal(-0.08, 0.12)))


def _oriented(layers: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At times with axes swapped or flipped, as a wrong header has them; and where the top and front then point."""
    order, flipped = np.arange(3), np.zeros(3, int)
    if rng.uniform() < _MISORIENTED_SHARE:
        order, flipped = rng.permutation(3) if rng.uniform() < 0.55 else order, rng.integers(2, size=3)
    layers = np.flip(layers.transpose(0, *(order + 1)), tuple((np.flatnonzero(flipped) + 1).tolist()))
    axes = np.argsort(order)[[2, 1]]
    return layers, np.eye(len(DIRECTIONS))[2 * axes + flipped[axes]]
