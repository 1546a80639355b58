"""Training samples, with their artefacts made on the fly. Each is a function of its random generator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scanworthy import simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.volumes.arrays import Vector
from scanworthy.mri.prepare import normalise
from scanworthy.mri.training import augmentation
from scanworthy.mri.training.framing import crop, draw_field, frame
from scanworthy.mri.training.scans import Scan


@dataclass(frozen=True, eq=False)
class Sample:
    """A clean head and a corruption of it, which can be shown with any of its artefacts.

    `targets` is (2, x, y, z): the foreground, and all that is labelled.
    `kept` masks, and `step` quantises, after the artefacts.
    """

    clean: Tensor
    targets: Tensor
    spacing_mm: Vector
    severities: dict[str, float]
    plan: simulate.Plan
    kept: Tensor | None = None
    step: float = 0.0

    def show(self, artefacts: Sequence[str] = ARTEFACTS) -> Tensor:
        plan = {name: artefact for name, artefact in self.plan.items() if name in artefacts}
        image = simulate.replay(self.clean, plan, spacing_mm=self.spacing_mm)
        if self.kept is not None:
            image *= self.kept
        if self.step:
            image.div_(self.step).round_()
        return normalise(image)


@dataclass(frozen=True)
class Sampler:
    """Draws samples from `scans`. Unless `varied`, heads keep their own pose, contrast and background."""

    scans: Sequence[Scan]
    spacing_mm: float
    device: torch.device
    varied: bool

    def for_segmenting(self, severities: dict[str, float], rng: np.random.Generator) -> Sample:
        scan = self._pick(rng)
        if not self.varied:
            plan = simulate.draw(severities, seed=int(rng.integers(2**63)))
            return Sample(scan.averaged.float(), _targets(scan.labels.float()), self._spacing, severities, plan)
        field = draw_field(rng, self.spacing_mm)
        image, labels = self._vary(scan, field, rng)
        return _corrupt(image, labels, self._spacing, severities, rng.uniform() < 0.15, rng)

    @property
    def _spacing(self) -> Vector:
        return (self.spacing_mm,) * 3

    def _pick(self, rng: np.random.Generator) -> Scan:
        return self.scans[int(rng.integers(len(self.scans)))].to(self.device)

    def _vary(self, scan: Scan, field: tuple[int, ...], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        image, labels = frame(scan.averaged, scan, field, self.spacing_mm, rng)
        image = augmentation.vary_contrast(image, labels, scan, rng)
        image = augmentation.vary_shading(image, labels, self._spacing, rng)
        if (chance := rng.uniform()) < 0.25:
            image = (augmentation.sharpen if chance < 0.12 else augmentation.soften)(image, self._spacing, rng)
        return image, labels


def _corrupt(
    image: Tensor,
    labels: Tensor,
    spacing_mm: Vector,
    severities: dict[str, float],
    stripped: bool,
    rng: np.random.Generator,
) -> Sample:
    plan = augmentation.delay_motion(simulate.draw(severities, seed=int(rng.integers(2**63))), spacing_mm, rng)
    everyday = augmentation.everyday_severities(rng)
    image = simulate.corrupt(image, everyday, spacing_mm=spacing_mm, seed=int(rng.integers(2**63)))

    mask = None
    if stripped:
        mask = augmentation.brain_mask(labels, rng)
    elif rng.uniform() < 0.15:
        mask = augmentation.head_mask(image, labels, spacing_mm, rng)
    elif rng.uniform() < 0.15:
        mask = augmentation.defacing_mask(labels, rng)
    # Masking follows the artefact in real life, but precedes it when users corrupt their own scans.
    # Stripping afterwards could remove all of a fold-over.
    kept = None
    if mask is not None and (rng.uniform() < 0.5 or (stripped and "wrap" in plan)):
        image = image * mask
    else:
        kept = mask
    targets = _targets(labels)
    if rng.uniform() < (0.55 if "wrap" in plan else 0.3):
        inside = augmentation.field_mask(image, plan, spacing_mm, rng)
        targets = targets * inside
        kept = inside if kept is None else kept & inside
    step = float(rng.integers(2) / rng.uniform(30, 150))
    return Sample(image, targets, spacing_mm, severities, plan, kept, step)


def _targets(labels: Tensor) -> Tensor:
    return torch.stack([labels[0], augmentation.labelled_share(labels)])


def draw_severities(
    rng: np.random.Generator, count_shares: Sequence[float], names: Sequence[str] = ARTEFACTS
) -> dict[str, float]:
    """`count_shares[n]` is the share of samples that have n artefacts."""
    chosen = rng.choice(names, rng.choice(len(count_shares), p=count_shares), replace=False)
    return {str(name): rng.uniform(0.12, 1) for name in chosen}


def draw_patches(sample: Sample, size: int, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Corners of patches: most on the labels, some on other tissue, and some at the field's own corners.

    A network that never saw the neck, or air that noise has filled, finds brain there.
    """
    shape = np.array(sample.clean.shape)
    labelled, tissue = sample.targets[1, ::4, ::4, ::4] > 0.5, sample.clean[::4, ::4, ::4] > 0.4
    corners = []
    for _ in range(count):
        kind = rng.uniform()
        places = torch.nonzero(labelled if kind < 0.58 else tissue & ~labelled).cpu().numpy() * 4
        centre = places[rng.integers(len(places))] if len(places) and kind < 0.76 else rng.integers(2, size=3) * shape
        # Patches overhang, since a scan is padded when it is checked, and so is one smaller than a patch.
        overhang = rng.integers(0, size // 8 if kind < 0.76 else size // 4, 3)
        low, high = np.minimum(0, shape - size) - overhang, np.maximum(0, shape - size) + overhang
        corners.append(np.clip(centre - size // 2, low, high))
    return corners


def cut(volume: Tensor, corners: Sequence[np.ndarray], size: int) -> Tensor:
    """(patches, channels, size, size, size)."""
    channels = volume.reshape(-1, *volume.shape[-3:])
    return torch.stack([crop(channels, corner, (size,) * 3) for corner in corners])
