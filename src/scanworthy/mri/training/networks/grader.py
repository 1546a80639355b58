"""The network that looks at the whole head and says how severe each artefact is."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanworthy.artefacts import ARTEFACTS, OTHER_CONTRASTS
from scanworthy.mri.training.networks.layers import Conv, intensity_and_logarithm

# Severities, then contrasts, then presence. Presence, which is 1 from PRESENT_SEVERITY, sharpens the low end.
PRESENT_SEVERITY = 0.3
OUTPUTS = 2 * len(ARTEFACTS) + len(OTHER_CONTRASTS)
_WIDTHS = (16, 32, 64, 80)
_SPECTRAL_WIDTH = 64
_SPECTRAL_LAYERS = 3
_SHADING_FEATURES = 19


class Grader(nn.Module):
    """Takes a normalised volume (n, 1, x, y, z), its spectral and line profiles (n, 3, profiles, bins), and its
    foreground and brain as probabilities (n, 2, x, y, z). Returns logits, and the features behind them.
    """

    def __init__(self, profiles: int, outputs: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            [Conv(2, _WIDTHS[0], 4, 2)]
            + [nn.Sequential(Conv(a, b, 3, 2), Conv(b, b)) for a, b in itertools.pairwise(_WIDTHS)]
        )
        self.spectral, self.native = _profile_layers(profiles), _profile_layers(profiles)
        pooled_profiles = 4 * _SPECTRAL_LAYERS * _SPECTRAL_WIDTH
        self.image_head = nn.Linear(3 * sum(_WIDTHS), 192)
        self.spectral_head = nn.Linear(pooled_profiles, 192)
        self.shading_head = nn.Sequential(nn.Linear(_SHADING_FEATURES, 64), nn.GELU(), nn.Linear(64, 192))
        self.head = nn.Sequential(nn.GELU(), nn.Linear(192, 128), nn.GELU(), nn.Linear(128, outputs))
        self.native_hidden, self.native_head = nn.Linear(pooled_profiles, 96), nn.Linear(96, outputs, bias=False)
        nn.init.zeros_(self.native_head.weight)

    def forward(self, volume: Tensor, profiles: Tensor, lines: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        # Every other voxel is enough to weigh regions.
        coarse, masks = volume[:, :, ::2, ::2, ::2].float(), masks[:, :, ::2, ::2, ::2].float()
        pooled = self._image_features(volume, coarse, masks[:, 1:])
        joined = (
            self.image_head(pooled)
            + self.spectral_head(_profile_features(self.spectral, profiles))
            + self.shading_head(_shading_features(coarse, masks[:, :1]))
        )
        # The scan's own resolution joins last. Every fine training head is synthetic, and what was learnt
        # from real heads must not be switched off by a small voxel size.
        native = functional.gelu(self.native_hidden(_profile_features(self.native, lines)))
        logits = (self.head(joined) + self.native_head(native)).float()
        return logits, torch.cat([pooled, joined.float(), native.float(), logits], dim=1)

    def _image_features(self, volume: Tensor, coarse: Tensor, brain: Tensor) -> Tensor:
        # Brain, other tissue and air are pooled apart, so that the field of view's size does not count.
        tissue = coarse.clamp(max=1)
        regions = torch.cat([brain, tissue * (1 - brain), (tissue + 1e-4) * (1 - tissue) ** 8], dim=1)
        x = intensity_and_logarithm(volume)
        pooled = []
        for depth, level in enumerate(self.levels):
            x = level(x)
            regions = functional.avg_pool3d(regions, 2) if depth else regions
            weights = regions.flatten(2)
            means = (weights / (weights.sum(dim=2, keepdim=True) + 1e-3)) @ x.flatten(2).transpose(1, 2)
            pooled.append(torch.log(means.float().flatten(1) + 0.05) + 1)
        return torch.cat(pooled, dim=1)


def _profile_layers(profiles: int) -> nn.ModuleList:
    widths = (profiles, *[_SPECTRAL_WIDTH] * (_SPECTRAL_LAYERS - 1))
    return nn.ModuleList(nn.Linear(4 * inputs, _SPECTRAL_WIDTH) for inputs in widths)


def _profile_features(layers: nn.ModuleList, profiles: Tensor) -> Tensor:
    lines = profiles.flatten(0, 1).transpose(1, 2)
    pooled = []
    for layer in layers:
        # A 1D convolution of size 4 and stride 2, written with a matrix for Muon.
        pairs = lines.reshape(lines.shape[0], -1, 2 * lines.shape[2])
        lines = functional.relu(layer(torch.cat([pairs, functional.pad(pairs[:, 1:], (0, 0, 0, 1))], dim=2)))
        pooled += [lines.float().mean(dim=1), lines.float().amax(dim=1)]
    per_axis = torch.cat(pooled, dim=1).unflatten(0, (-1, 3))
    return torch.cat([per_axis.mean(dim=1), per_axis.amax(dim=1)], dim=1)


def _shading_features(volume: Tensor, foreground: Tensor) -> Tensor:
    """How one tissue's log intensity varies over the brain: its slopes, its curvatures and its spread.

    Scalp and neck differ too much between scanners to say anything about a bias field.
    """
    shares = functional.avg_pool3d(foreground, 4) + 1e-6
    brightness = torch.log(functional.avg_pool3d(foreground * volume, 4) / shares + 0.02)
    weights = shares / shares.sum(dim=(2, 3, 4), keepdim=True)

    def mean(x: Tensor) -> Tensor:
        return (weights * x).sum(dim=(2, 3, 4), keepdim=True)

    def standardised(x: Tensor) -> Tensor:
        x = x - mean(x)
        return x / torch.sqrt(mean(x * x) + 1e-6)

    brightness = brightness - mean(brightness)
    axes = [standardised(torch.ones_like(shares).cumsum(axis)) for axis in (2, 3, 4)]
    shapes = axes + [standardised(a * b) for a, b in itertools.combinations_with_replacement(axes, 2)]
    moments = torch.cat([mean(brightness * shape) for shape in shapes], dim=1).flatten(1)
    spread = torch.sqrt(mean(brightness * brightness) + 1e-6).flatten(1)
    return 12 * torch.cat([moments, moments.abs(), spread - 0.15], dim=1)
