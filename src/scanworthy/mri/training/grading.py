"""The grader's objective: each artefact's simulated severity, taught directly on whole heads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.artefacts import ARTEFACTS, OTHER_CONTRASTS
from scanworthy.images.volumes.arrays import to_numpy
from scanworthy.images.volumes.volume import Grid
from scanworthy.mri.prepare import WorkingGrid
from scanworthy.mri.spectra import line_profiles, spectral_profiles
from scanworthy.mri.training.framing import draw_field
from scanworthy.mri.training.networks.grader import PRESENT_SEVERITY
from scanworthy.mri.training.samples import Sample, Sampler, draw_severities

_HEADS = 8
_SYNTHETIC_HEADS = 2
_COUNT_SHARES = (0.1, 0.43, 0.35, 0.12)


@dataclass(frozen=True)
class Grading:
    sampler: Sampler

    def __call__(self, network: Callable[..., Any], rng: np.random.Generator, eps: float) -> dict[str, Tensor]:
        tight = rng.uniform() < 0.15
        field = draw_field(rng, self.sampler.spacing_mm, tight)
        views, rows = [], []
        for head in range(_HEADS):
            contrast = str(rng.choice(OTHER_CONTRASTS)) if rng.uniform() < 0.07 else None
            synthetic = head < _SYNTHETIC_HEADS and bool(self.sampler.label_maps)
            stripped = rng.uniform() < (0.6 if tight else 0.2 if synthetic else 0.08)
            drawn = draw_severities(rng, _COUNT_SHARES)
            if "motion" not in drawn and rng.uniform() < 0.12:  # Slight motion is what raters mark most.
                drawn["motion"] = rng.uniform(0.08, 0.35)
            sample = self.sampler.for_grading(drawn, rng, field, stripped, contrast, synthetic)
            views.append(_views(sample, field, self.sampler.spacing_mm))
            severities = [max(sample.severities.get(n, 0), sample.everyday.get(n, 0)) for n in ARTEFACTS]
            rows.append([*severities, *(name == contrast for name in OTHER_CONTRASTS)])
        logits = network(*map(torch.stack, zip(*views, strict=True)))[0]
        targets = logits.new_tensor(rows)

        true = targets[:, : len(ARTEFACTS)]
        error = torch.sigmoid(logits[:, : len(ARTEFACTS)]) - true
        present = ((true - 0.1) / (PRESENT_SEVERITY - 0.1)).clamp(0, 1)
        loss = functional.binary_cross_entropy_with_logits(logits, torch.cat([targets, present], dim=1))
        return {"loss": 4 * loss + 4 * error.square().mean(), "severity_error": error.abs().mean()}


def _views(sample: Sample, field: tuple[int, ...], spacing_mm: float) -> tuple[Tensor, ...]:
    """The grader's inputs, on a working grid of shape `field`."""
    image, masks = sample.show(), sample.targets
    lines = line_profiles(to_numpy(image), sample.spacing_mm)
    if tuple(image.shape) != field:
        steps = spacing_mm / np.array(sample.spacing_mm)
        positions = tuple(
            np.minimum(np.arange(n) * s, m - 1) for n, s, m in zip(field, steps, image.shape, strict=True)
        )
        grid = WorkingGrid(Grid(tuple(image.shape), np.diag([*sample.spacing_mm, 1])), spacing_mm, positions)
        image = image.new_tensor(grid.sampled(to_numpy(image)))
        masks = masks[(slice(None), *np.ix_(*(places.round().astype(int) for places in positions)))]
    return image[None], image.new_tensor(spectral_profiles(image)), image.new_tensor(lines), masks
