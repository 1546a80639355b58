"""Networks that segment, and give one variance per cause of error.

Both take a normalised volume (n, 1, x, y, z). Both return logits (n, 2, x, y, z), for the foreground and
for everything labelled, and variances (n, causes, x, y, z).
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanworthy.mri.training.networks.layers import Conv, doubled, intensity_and_logarithm, unshuffled

_INVISIBLE_SEVERITY = 0.1


class FastSegmenter(nn.Module):
    """A U-Net that works at half resolution and predicts eight voxels from each of its own."""

    def __init__(self, causes: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(Conv(2, 32, 4, 2), Conv(32, 32))
        self.middle = nn.Sequential(Conv(32, 64, 3, 2), Conv(64, 64))
        self.coarse = nn.Sequential(Conv(64, 80, 3, 2), Conv(80, 80), Conv(80, 80), Conv(80, 64, 1))
        self.middle_up = nn.Sequential(Conv(64, 64), Conv(64, 32, 1))
        self.fine_up = nn.Sequential(Conv(32, 32), Conv(32, 32))
        self.logit_head = nn.Conv3d(32, 3 * 8, 1)
        self.variance_head = nn.Conv3d(32, causes, 1)
        nn.init.zeros_(self.variance_head.weight)

    def forward(self, volume: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(intensity_and_logarithm(volume))
        middle = self.middle(fine)
        features = self.fine_up(fine + doubled(self.middle_up(middle + doubled(self.coarse(middle)))))
        offset, slope, labelled = unshuffled(self.logit_head(features)).float().split(1, dim=1)
        # A local threshold on the voxel's own intensity restores the detail lost to the stride.
        foreground = offset + 4 * slope * (volume.float() - 0.8)

        # The loss is least where variance is twice the cross-entropy, whose expectation is the entropy.
        # So each cause only has to learn a smooth multiple of that.
        margin = foreground.detach().abs()
        other = torch.sigmoid(-margin)
        entropy = margin * other - torch.log(1 - other)
        multiples = torch.exp(self.variance_head(features).float().contiguous().clamp(-12, 5))
        return torch.cat([foreground, labelled], dim=1), doubled(multiples) * (2 * entropy + 1e-3)


class PaperSegmenter(nn.Module):
    """The published network: nnU-Net's 3D U-Net (Isensee et al. 2018), with a log-variance per cause."""

    def __init__(self, causes: int) -> None:
        super().__init__()
        steps = list(itertools.pairwise((30, 60, 120, 240, 320)))
        self.down = nn.ModuleList([_two_convs(1, 30, 1), *(_two_convs(a, b, 2) for a, b in steps)])
        self.expand = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2, bias=False) for a, b in reversed(steps))
        self.up = nn.ModuleList(_two_convs(2 * a, a, 1) for a, _ in reversed(steps))
        self.head = nn.Conv3d(30, 2 + causes, 1)

    def forward(self, volume: Tensor) -> tuple[Tensor, Tensor]:
        skips = list(itertools.accumulate(self.down, lambda x, block: block(x), initial=volume))
        x = skips.pop()
        for expand, block in zip(self.expand, self.up, strict=True):
            x = block(torch.cat([expand(x), skips.pop()], dim=1))
        out = self.head(x).float()
        return out[:, :2], torch.exp(out[:, 2:].clamp(-12, 5))


def _two_convs(inputs: int, outputs: int, stride: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels, step in ((inputs, stride), (outputs, 1)):
        layers.append(nn.Conv3d(channels, outputs, 3, step, 1, bias=False))
        layers += [nn.InstanceNorm3d(outputs, affine=True), nn.LeakyReLU(0.01, inplace=True)]
    return nn.Sequential(*layers)


def gated(variances: Tensor, severities: Tensor) -> Tensor:
    """Scale each artefact's variance by its severity (n, artefacts), to exactly 0 where it is invisible."""
    gates = functional.pad(functional.relu(severities - _INVISIBLE_SEVERITY), (1, 0), value=1.0)
    return variances * gates[:, :, None, None, None]
