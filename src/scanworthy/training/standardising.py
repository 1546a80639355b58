"""What features usually are, and how far from that a familiar image can lie."""

import numpy as np
import torch
from scipy import special

from scanworthy.networks.scorer import Standardiser

_COMPONENTS = 64


def fit_standardiser(features: np.ndarray) -> Standardiser:
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    # The floor keeps a feature that hardly varies here from exploding on a new image.
    scale = deviation + 0.02 * deviation.mean() + 1e-6
    standardised = (features - mean) / scale
    # Subspace iteration: a whole decomposition would cost more than a fit.
    span = standardised.T @ np.random.default_rng(0).standard_normal((len(features), _COMPONENTS + 16), np.float32)
    for _ in range(2):
        span = standardised.T @ np.linalg.qr(standardised @ span)[0]
    directions, singular, _ = np.linalg.svd(span, full_matrices=False)
    variances = singular[:_COMPONENTS] ** 2 / len(features)
    return Standardiser(*map(torch.from_numpy, (mean, scale, directions[:, :_COMPONENTS], variances)))


def familiar_distance(held_out: np.ndarray, share: float) -> float:
    """Beyond `share` of held-out images. A log-normal fit stands in where too few show the tail."""
    logs = np.log(held_out + 1e-6)
    return float(np.exp(max(np.quantile(logs, share), logs.mean() + special.ndtri(share) * logs.std())))
