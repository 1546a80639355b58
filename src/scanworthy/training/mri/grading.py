"""The grader's objective: each artefact's simulated severity, taught directly on whole heads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scanworthy.artefacts import ARTEFACTS, OTHER_CONTRASTS
from scanworthy.mri.spectra import spectral_profiles
from scanworthy.training.mri.framing import draw_field
from scanworthy.training.mri.samples import Sampler, draw_severities

# Severities, then contrasts, then presence. Presence is used in training only: it sharpens the low end.
OUTPUTS = 2 * len(ARTEFACTS) + len(OTHER_CONTRASTS)
_HEADS = 8
_COUNT_SHARES = (0.12, 0.46, 0.32, 0.1)


@dataclass(frozen=True)
class Grading:
    sampler: Sampler

    def __call__(self, network: Callable[..., Tensor], rng: np.random.Generator, eps: float) -> dict[str, Tensor]:
        tight = rng.uniform() < 0.15
        field = draw_field(rng, self.sampler.spacing_mm, tight)
        images, masks, rows = [], [], []
        for _ in range(_HEADS):
            contrast = str(rng.choice(OTHER_CONTRASTS)) if rng.uniform() < 0.08 else None
            stripped = rng.uniform() < (0.6 if tight else 0.08)
            sample = self.sampler.for_grading(draw_severities(rng, _COUNT_SHARES), rng, field, stripped, contrast)
            images.append(sample.show())
            masks.append(sample.targets)
            severities = [max(sample.severities.get(n, 0), sample.everyday.get(n, 0)) for n in ARTEFACTS]
            rows.append([*severities, *(name == contrast for name in OTHER_CONTRASTS)])
        targets = images[0].new_tensor(rows)
        profiles = targets.new_tensor(np.stack([spectral_profiles(image) for image in images]))
        logits = network(torch.stack(images)[:, None], profiles, torch.stack(masks))

        true = targets[:, : len(ARTEFACTS)]
        error = torch.sigmoid(logits[:, : len(ARTEFACTS)]) - true
        present = ((true - 0.1) / 0.2).clamp(0, 1)
        loss = functional.binary_cross_entropy_with_logits(logits, torch.cat([targets, present], dim=1))
        return {"loss": 4 * loss + 4 * error.square().mean(), "severity_error": error.abs().mean()}
