"""A frozen picture encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_GRID = 4
_WINDOW_SD = 0.17  # Of the picture.


class PooledStages(nn.Module):
    """Grey pixels (n, size, size), uint8, to features (n, d).

    The last stage of `backbone` gives its mean. The others give their mean and log SD in 4 x 4 overlapping
    Gaussian windows, since quality shows in texture and in roughly where that lies.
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
            rows, columns = _windows(stage.shape[2]).T, _windows(stage.shape[3])
            mean, square = (rows @ (x @ columns) for x in (stage, stage * stage))
            # The floor keeps rounding in a flat window from passing through the logarithm's steep start.
            variance = (square - mean * mean).clamp(min=0) + 1e-3 * square + 1e-4
            pooled += [mean.flatten(1), variance.log().flatten(1) / 2]
        return (torch.cat(pooled, dim=1),)


def _windows(size: int) -> Tensor:
    """(size, 4): each column's weights sum to 1."""
    offsets = (torch.arange(size)[:, None] + 0.5) / size - (torch.arange(_GRID) + 0.5) / _GRID
    return torch.softmax(-0.5 * (offsets / _WINDOW_SD) ** 2, dim=0)
