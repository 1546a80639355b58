"""The small 3D network behind `mri.survey`."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanworthy.mri.survey import DIRECTIONS, TRAITS
from scanworthy.mri.training.networks.layers import Conv, doubled, intensity_and_logarithm, unshuffled

_WIDTHS = (32, 48, 64, 80)


class Surveyor(nn.Module):
    """Cubes (n, 48, 48, 48) of 5 mm voxels, to logits: maps of the brain and of what is missing of it,
    where the head's top and its front point, and the TRAITS.
    """

    output_names = ("maps", "top", "front", "traits")

    def __init__(self) -> None:
        super().__init__()
        steps = list(itertools.pairwise(_WIDTHS))
        self.down = nn.ModuleList(
            [Conv(2, _WIDTHS[0], 4, 2), *(nn.Sequential(Conv(a, b, 3, 2), Conv(b, b)) for a, b in steps)]
        )
        self.narrow = nn.ModuleList(Conv(b, a, 1) for a, b in reversed(steps))
        self.up = nn.ModuleList(Conv(a, a) for a, _ in reversed(steps))
        self.map_head = nn.Conv3d(_WIDTHS[0], 2 * 8, 1)
        outputs = 2 * len(DIRECTIONS) + len(TRAITS)
        self.head = nn.Sequential(nn.Linear(sum(_WIDTHS[1:]), 96), nn.GELU(), nn.Linear(96, outputs))
        with torch.no_grad():
            self.map_head.bias.copy_(torch.tensor([-2.0, -5.0]).repeat_interleave(8))  # type: ignore[union-attr]

    def forward(self, cube: Tensor) -> tuple[Tensor, ...]:
        start = intensity_and_logarithm(cube[:, None])
        *skips, x = list(itertools.accumulate(self.down, lambda x, level: level(x), initial=start))[1:]
        pooled = torch.cat([stage.float().mean(dim=(2, 3, 4)) for stage in (*skips[1:], x)], dim=1)
        for narrow, level in zip(self.narrow, self.up, strict=True):
            x = level(skips.pop() + doubled(narrow(x)))
        logits = self.head(functional.layer_norm(pooled, pooled.shape[1:])).float()
        return unshuffled(self.map_head(x)).float(), *logits.split([len(DIRECTIONS)] * 2 + [len(TRAITS)], dim=1)
