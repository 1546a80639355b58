"""Training samples, with their artefacts made on the fly. Each is a function of its random generator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scanworthy import simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.arrays import Vector
from scanworthy.mri.prepare import normalise
from scanworthy.training.mri import looks
from scanworthy.training.mri.framing import crop, draw_field, frame
from scanworthy.training.mri.scans import Scan


@dataclass(frozen=True, eq=False)
class Sample:
    """A clean head and a corruption of it, which can be shown with any of its artefacts.

    `targets` is (2, x, y, z): the foreground, and all that is labelled. `everyday` holds the slight
    artefacts that are part of the clean head. `kept` masks, and `step` quantises, after the artefacts.
    """

    clean: Tensor
    targets: Tensor
    spacing_mm: Vector
    severities: dict[str, float]
    plan: simulate.Plan
    everyday: dict[str, float]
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
        field = draw_field(rng, self.spacing_mm, tight=False)
        return self._draw(severities, rng, field, stripped=rng.uniform() < 0.15, grading=False)

    def for_grading(
        self,
        severities: dict[str, float],
        rng: np.random.Generator,
        field: tuple[int, ...],
        stripped: bool,
        contrast: str | None,
    ) -> Sample:
        return self._draw(severities, rng, field, stripped=stripped, grading=True, contrast=contrast)

    def _draw(
        self,
        severities: dict[str, float],
        rng: np.random.Generator,
        field: tuple[int, ...],
        *,
        stripped: bool,
        grading: bool,
        contrast: str | None = None,
    ) -> Sample:
        scan = self.scans[int(rng.integers(len(self.scans)))].to(self.device)
        spacing_mm = (self.spacing_mm,) * 3
        plan = simulate.draw(severities, seed=int(rng.integers(2**63)))
        image, labels = scan.sampled if grading else scan.averaged, scan.labels
        if not self.varied:
            return Sample(image.float(), _targets(labels.float()), spacing_mm, severities, plan, {})

        image, labels = frame(image, scan, field, self.spacing_mm, rng)
        if contrast:
            image = looks.other_contrast(image, labels, scan, contrast, rng)
        else:
            image = looks.vary_contrast(image, labels, scan, rng)
        image = looks.vary_shading(image, labels, spacing_mm, rng)
        if rng.uniform() < 0.15:
            image = looks.sharpen(image, spacing_mm, rng)
        everyday = looks.everyday_severities(rng)
        image = simulate.corrupt(image, everyday, spacing_mm=spacing_mm, seed=int(rng.integers(2**63)))

        mask = None
        if stripped:
            mask = looks.brain_mask(labels, rng)
        elif rng.uniform() < 0.15:
            mask = looks.head_mask(image, labels, spacing_mm, rng)
        elif rng.uniform() < 0.15:
            mask = looks.defacing_mask(labels, rng)
        # Masking follows the artefact in real life, but precedes it when users corrupt their own scans.
        # Stripping afterwards could remove all of a fold-over.
        kept = None
        if mask is not None and (rng.uniform() < 0.5 or (stripped and "wrap" in plan)):
            image = image * mask
        else:
            kept = mask
        targets = _targets(labels)
        if rng.uniform() < 0.3:
            inside = looks.field_mask(image, plan, spacing_mm, rng)
            targets = targets * inside
            kept = inside if kept is None else kept & inside
        step = float(rng.integers(2) / rng.uniform(30, 150))
        return Sample(image, targets, spacing_mm, severities, plan, everyday, kept, step)


def _targets(labels: Tensor) -> Tensor:
    return torch.stack([labels[0], looks.labelled_share(labels)])


def draw_severities(
    rng: np.random.Generator, count_shares: Sequence[float], names: Sequence[str] = ARTEFACTS
) -> dict[str, float]:
    """`count_shares[n]` is the share of samples that have n artefacts."""
    chosen = rng.choice(names, rng.choice(len(count_shares), p=count_shares), replace=False)
    return {str(name): rng.uniform(0.12, 1) for name in chosen}


def draw_patches(sample: Sample, size: int, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Corners of patches: most on the labels, and some on other tissue so that the neck is learnt too."""
    shape = np.array(sample.clean.shape)
    labelled, tissue = sample.targets[1, ::4, ::4, ::4] > 0.5, sample.clean[::4, ::4, ::4] > 0.4
    corners = []
    for _ in range(count):
        places = torch.nonzero(labelled if rng.uniform() < 0.7 else tissue & ~labelled).cpu().numpy() * 4
        centre = places[rng.integers(len(places))] if len(places) else rng.integers(shape)
        # Patches overhang, since a scan is padded when it is checked, and so is one smaller than a patch.
        overhang = rng.integers(0, size // 8, 3)
        low, high = np.minimum(0, shape - size) - overhang, np.maximum(0, shape - size) + overhang
        corners.append(np.clip(centre - size // 2, low, high))
    return corners


def cut(volume: Tensor, corners: Sequence[np.ndarray], size: int) -> Tensor:
    """(patches, channels, size, size, size)."""
    channels = volume.reshape(-1, *volume.shape[-3:])
    return torch.stack([crop(channels, corner, (size,) * 3) for corner in corners])
