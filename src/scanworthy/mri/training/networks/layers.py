"""Convolutions for the default networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Conv(nn.Module):
    """A 3D convolution with batch norm and ReLU, residual if it keeps the shape.

    Batch norm folds away on export and, unlike instance norm, hides nothing about the scan. The kernel is
    stored as a matrix, which is what Muon optimises and is also the channels-last layout.
    """

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        self.residual = inputs == outputs and stride == 1
        self.kernel = nn.Parameter(nn.init.kaiming_uniform_(torch.empty(outputs, size**3 * inputs)))
        self.norm = nn.BatchNorm3d(outputs, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.unflatten(1, (self.size, self.size, self.size, -1)).permute(0, 4, 1, 2, 3)
        y = self.norm(functional.conv3d(x, kernel, stride=self.stride, padding=(self.size - 1) // 2))
        return functional.relu(x + y if self.residual else y, inplace=True)


def intensity_and_logarithm(volume: Tensor) -> Tensor:
    """(n, 1, x, y, z) to two channels, both 0 in empty air. The logarithm shows what is faint."""
    return torch.stack([volume[:, 0], torch.log(1 + 50 * volume[:, 0]) / 4], dim=-1).permute(0, 4, 1, 2, 3)
