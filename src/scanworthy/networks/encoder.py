"""A frozen picture encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_GRID = 3


class PooledStages(nn.Module):
    """Grey pixels (n, size, size), uint8, to features (n, d).

    The last stage of `backbone` gives its mean. The others give their mean and SD on a 3 x 3 grid, since
    quality shows in texture and in where that lies.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: nn.Module, mean: Sequence[float], std: Sequence[float], channels_last: bool) -> None:
        super().__init__()
        self.backbone, self.channels_last = backbone, channels_last
        self.register_buffer("mean", 255 * torch.tensor(mean)[:, None, None])
        self.register_buffer("std", 255 * torch.tensor(std)[:, None, None])

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        stages = self.backbone((pixels[:, None].float() - self.mean) / self.std)
        *middle, last = (stage.permute(0, 3, 1, 2) if self.channels_last else stage for stage in stages)
        pooled = [last.mean(dim=(2, 3))]
        for stage in middle:
            rows, columns = _cells(stage.shape[2]).T, _cells(stage.shape[3])
            mean, square = (rows @ (x @ columns) for x in (stage, stage * stage))
            # The floor keeps rounding in a flat cell from passing through the root's steep start.
            deviation = ((square - mean * mean).clamp(min=0) + 1e-3 * square + 1e-6).sqrt()
            pooled += [mean.flatten(1), deviation.flatten(1)]
        return (torch.cat(pooled, dim=1),)


def _cells(size: int) -> Tensor:
    """Adaptive average pooling as a (size, 3) matrix, which exports at any size."""
    edges = [(cell * size // _GRID, -(-(cell + 1) * size // _GRID)) for cell in range(_GRID)]
    return torch.tensor([[(start <= at < end) / (end - start) for start, end in edges] for at in range(size)])
