"""A frozen picture encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_GRID = 3


class PooledStages(nn.Module):
    """Grey pixels (n, size, size), uint8, to features (n, d): each stage of `backbone`, on a 3 x 3 grid.

    Quality shows in the texture of middle layers and in where it lies, more than in the last layer's objects.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: nn.Module, mean: Sequence[float], std: Sequence[float], channels_last: bool) -> None:
        super().__init__()
        self.backbone, self.channels_last = backbone, channels_last
        self.register_buffer("mean", 255 * torch.tensor(mean)[:, None, None])
        self.register_buffer("std", 255 * torch.tensor(std)[:, None, None])

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        pooled = []
        for stage in self.backbone((pixels[:, None].float() - self.mean) / self.std):
            stage = stage.permute(0, 3, 1, 2) if self.channels_last else stage
            pooled.append((_cells(stage.shape[2]).T @ (stage @ _cells(stage.shape[3]))).flatten(1))
        return (torch.cat(pooled, dim=1),)


def _cells(size: int) -> Tensor:
    """Adaptive average pooling as a (size, 3) matrix, which exports at any size."""
    edges = [(cell * size // _GRID, -(-(cell + 1) * size // _GRID)) for cell in range(_GRID)]
    return torch.tensor([[(start <= at < end) / (end - start) for start, end in edges] for at in range(size)])
