"""The network that looks at the whole head and says how severe each artefact is."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanworthy.networks.layers import Conv, intensity_and_logarithm

_WIDTHS = (16, 32, 64, 80)
_SPECTRAL_WIDTH = 48


class Grader(nn.Module):
    """Takes a normalised volume (n, 1, x, y, z) and its spectral profiles (n, 3, profiles, bins)."""

    def __init__(self, profiles: int, outputs: int) -> None:
        super().__init__()
        first, *rest = _WIDTHS
        self.levels = nn.ModuleList(
            [Conv(2, first, 4, 2)]
            + [nn.Sequential(Conv(a, b, 3, 2), Conv(b, b)) for a, b in zip(_WIDTHS, rest, strict=False)]
        )
        self.spectral = nn.Sequential(
            nn.Conv1d(profiles, _SPECTRAL_WIDTH, 5, padding=2),
            nn.ReLU(),
            nn.Conv1d(_SPECTRAL_WIDTH, _SPECTRAL_WIDTH, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv1d(_SPECTRAL_WIDTH, _SPECTRAL_WIDTH, 5, stride=2, padding=2),
            nn.ReLU(),
        )
        features = 2 * sum(_WIDTHS) + 4 * _SPECTRAL_WIDTH
        self.head = nn.Sequential(
            nn.Linear(features, 192), nn.GELU(), nn.Linear(192, 128), nn.GELU(), nn.Linear(128, outputs)
        )

    def forward(self, volume: Tensor, profiles: Tensor) -> Tensor:
        x = intensity_and_logarithm(volume)
        tissue = volume.float().clamp(max=1)
        pooled = []
        for level in self.levels:
            x = level(x)
            tissue = functional.avg_pool3d(tissue, 2)
            # Tissue and air are pooled apart, so that the size of the field of view does not count.
            weights = torch.cat([tissue, (tissue + 1e-4) * (1 - tissue) ** 8], dim=1).flatten(2)
            weights = weights / (weights.sum(dim=2, keepdim=True) + 1e-3)
            means = weights @ x.flatten(2).transpose(1, 2)
            pooled.append(torch.log(means.float().flatten(1) + 0.05) + 1)
        lines = self.spectral(profiles.flatten(0, 1)).float()
        per_axis = torch.cat([lines.mean(dim=2), lines.amax(dim=2)], dim=1).unflatten(0, (-1, 3))
        return self.head(torch.cat([*pooled, per_axis.mean(dim=1), per_axis.amax(dim=1)], dim=1)).float()
