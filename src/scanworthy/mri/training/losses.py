"""The losses of Shaw, Sudre, Ourselin and Cardoso (MIDL 2020), in float32."""

import torch
from torch import Tensor
from torch.nn import functional

_SSIM_WEIGHT = 0.1
_AXES = (2, 3, 4)


def uncertainty_loss(cross_entropy: Tensor, variances: Tensor, eps: float) -> Tensor:
    """The mean of `CE / (v + eps) + log(v + eps) / 2`, v summed over causes. Least at v + eps = 2 CE."""
    total = variances.sum(dim=1, keepdim=True) + eps
    return (cross_entropy / total + 0.5 * torch.log(total)).mean()


def consistency_loss(variances: Tensor, targets: Tensor) -> Tensor:
    """L1, plus L1 of the gradients on three axes, plus 0.1 x (1 - SSIM): each a mean, summed over causes."""
    error = variances - targets
    gradients = sum(error.diff(dim=axis).abs().mean() for axis in _AXES)
    return variances.shape[1] * (error.abs().mean() + gradients + _SSIM_WEIGHT * (1 - ssim(variances, targets)))


def ssim(a: Tensor, b: Tensor) -> Tensor:
    """Mean structural similarity over 3 x 3 x 3 windows, for a data range of 1."""
    mean_a, mean_b = _box_mean(a), _box_mean(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (_box_mean(a * b) - product) + 0.03**2) / (_box_mean(a * a + b * b) - squares + 0.03**2)
    return (luminance * structure).mean()


def _box_mean(x: Tensor) -> Tensor:
    for axis in _AXES:
        length = x.shape[axis] - 2
        x = x.narrow(axis, 0, length) + x.narrow(axis, 1, length) + x.narrow(axis, 2, length)
    return x / 27


def known_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy, to which a target of NaN adds nothing."""
    return functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), (~targets.isnan()).float())


def soft_dice(probability: Tensor, target: Tensor) -> Tensor:
    return (2 * (probability * target).sum() + 1) / (probability.sum() + target.sum() + 1)


def compressed(variances: Tensor) -> Tensor:
    """Variances at half resolution on a log scale, where a few huge values no longer decide the loss."""
    return torch.log1p(functional.avg_pool3d(variances, 2) / 0.05)
