"""What features usually are, and how far from that a familiar image can lie."""

import numpy as np
import torch
from scipy import special
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn

_COMPONENTS = 64


class Standardiser(nn.Module):
    """`components` (d, k) are the leading principal directions, and `variances` (k,) the variance along each."""

    mean: Tensor
    scale: Tensor
    components: Tensor
    variances: Tensor

    def __init__(self, mean: Tensor, scale: Tensor, components: Tensor, variances: Tensor) -> None:
        super().__init__()
        for name, tensor in (("mean", mean), ("scale", scale), ("components", components), ("variances", variances)):
            self.register_buffer(name, tensor.contiguous())

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.scale

    def distances(self, standardised: Tensor) -> Tensor:
        """From the usual, discounting the directions in which the training images vary anyway."""
        along = standardised @ self.components
        usual = (along * along * (self.variances / (self.variances + 3))).sum(dim=1)
        return (((standardised * standardised).sum(dim=1) - usual).clamp(min=0) / len(self.mean)).sqrt()


def fit_standardiser(features: np.ndarray) -> Standardiser:
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    # The floor keeps a feature that hardly varies here from exploding on a new image.
    scale = deviation + 0.02 * deviation.mean() + 1e-6
    standardised = (features - mean) / scale
    # A whole decomposition would cost more than a fit.
    _, singular, directions = randomized_svd(standardised, _COMPONENTS, n_oversamples=16, n_iter=2, random_state=0)
    variances = singular**2 / len(features)
    return Standardiser(*map(torch.from_numpy, (mean, scale, directions.T, variances)))


def familiar_distance(held_out: np.ndarray, share: float) -> float:
    """Beyond `share` of held-out images. A log-normal fit stands in where too few show the tail."""
    logs = np.log(held_out + 1e-6)
    return float(np.exp(max(np.quantile(logs, share), logs.mean() + special.ndtri(share) * logs.std())))
