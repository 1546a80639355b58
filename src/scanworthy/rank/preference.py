"""The chance that a rater prefers one image, from the model's doubt and the raters' noise."""

import math
from typing import Any

import numpy as np

PASSES = 10
LOGISTIC_SD = math.pi / math.sqrt(3)


def dropout_masks(units: int, seed: int, passes: int = PASSES) -> np.ndarray:
    """(1 + passes, 1, units): no dropout, then half of the units dropped and the rest doubled."""
    masks = np.ones((1 + passes, 1, units), np.float32)
    masks[1:] = 2 * (np.random.default_rng(seed).uniform(size=masks[1:].shape) < 0.5)
    return masks


def log_odds(lead: Any, model_doubt: Any, rater_noise: float) -> Any:
    """Both sources are SDs of the difference of two scores, and add as variances."""
    return LOGISTIC_SD * lead / np.hypot(model_doubt, rater_noise)


def dropout_share(differences: np.ndarray) -> np.ndarray:
    """The paper's confidence: the share of passes (the last axis) in which the first image is ahead."""
    return (np.sign(differences).mean(axis=-1) + 1) / 2
