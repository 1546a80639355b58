"""Convolutions for the default networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Conv(nn.Module):
    """A 2D or 3D convolution with batch norm and ReLU, residual if it keeps the shape.

    Batch norm folds away on export and, unlike instance norm, hides nothing about the scan. The kernel is
    stored as a matrix, which is what Muon optimises and is also the channels-last layout.
    """

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1, dimensions: int = 3) -> None:
        super().__init__()
        self.shape, self.stride = (size,) * dimensions, stride
        self.residual = inputs == outputs and stride == 1
        self.kernel = nn.Parameter(nn.init.kaiming_uniform_(torch.empty(outputs, size**dimensions * inputs)))
        self.norm = (nn.BatchNorm3d if dimensions == 3 else nn.BatchNorm2d)(outputs, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.unflatten(1, (*self.shape, -1)).movedim(-1, 1)
        convolve = functional.conv3d if len(self.shape) == 3 else functional.conv2d
        y = self.norm(convolve(x, kernel, stride=self.stride, padding=(self.shape[0] - 1) // 2))
        return functional.relu(x + y if self.residual else y, inplace=True)


def intensity_and_logarithm(volume: Tensor) -> Tensor:
    """(n, 1, x, y, z) to two channels, both 0 in empty air. The logarithm shows what is faint."""
    return torch.stack([volume[:, 0], torch.log(1 + 50 * volume[:, 0]) / 4], dim=-1).permute(0, 4, 1, 2, 3)


def doubled(x: Tensor) -> Tensor:
    if not torch.compiler.is_exporting():
        return functional.interpolate(x, scale_factor=2.0)
    # The same values: onnxruntime resizes in 3D voxel by voxel, but copies whole rows quickly.
    for axis in (4, 3, 2):
        x = torch.stack([x, x], dim=axis + 1).flatten(axis, axis + 1)
    return x


def unshuffled(x: Tensor) -> Tensor:
    """(n, 8c, x, y, z) to (n, c, 2x, 2y, 2z)."""
    n, channels, depth, height, width = x.shape
    x = x.reshape(n, channels // 8, 2, 2, 2, depth, height, width).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return x.reshape(n, channels // 8, 2 * depth, 2 * height, 2 * width)
