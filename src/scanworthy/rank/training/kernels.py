"""Ridge regression, and the default: a Gaussian process with an ordinal likelihood."""

from functools import partial

import numpy as np
import torch
from scipy import special, stats

from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.networks.scorer import KernelHead, Scorer, closeness, level
from scanworthy.training.standardising import fit_standardiser

_PENALTIES = 3.0 ** np.arange(-4, 3.1, 0.5)  # For a kernel whose diagonal is about 1.
_INNER_FOLDS = 10
_BOOTSTRAPS = 32
_BUMP_COMPONENTS = 32
_ORDINAL_ROUNDS = 4
_LATENT_NOISE = 0.7
_MOST_ROWS_TO_CHOOSE, _NEAR_TIE = 800, 0.98
_MOST_ROWS = 2500  # The work grows with the cube, so more are fitted in parts and averaged.


def fit_ridge(data: Dataset, seed: int) -> Scorer:
    return _fit(data, seed, plain=True)


def fit_process(data: Dataset, seed: int) -> Scorer:
    return _fit(data, seed, plain=False)


def best_block(data: Dataset, seed: int) -> int:
    """The encoder with which ridge regression best predicts patients who are left out. The first wins a near tie."""
    if len(data.blocks) == 1:
        return 0
    data, errors = data[data.folds(-(-len(data) // _MOST_ROWS_TO_CHOOSE), seed) == 0], []
    targets, folds = data.percentiles - 0.5, data.folds(_INNER_FOLDS, seed)
    for features in (data.block(index).features for index in range(len(data.blocks))):
        x = level(fit_standardiser(features)(torch.from_numpy(features))).numpy()
        values, vectors = np.linalg.eigh(x @ x.T / x.shape[1] + 1)
        errors.append(
            min(np.square(_left_out_errors(values, vectors, folds, p, targets)).sum() for p in _PENALTIES[::2])
        )
    return int(np.argmin([_NEAR_TIE * errors[0], *errors[1:]]))


def _fit(data: Dataset, seed: int, plain: bool) -> Scorer:
    standardiser = fit_standardiser(data.features)
    inputs, basis = standardiser(torch.from_numpy(data.features)), None
    if not plain:
        inputs, basis = level(inputs), standardiser.components[:, :_BUMP_COMPONENTS]
        basis = basis / ((inputs @ basis).square().sum(dim=1).mean().sqrt() + 1e-6)
    places = inputs[:, :0] if basis is None else inputs @ basis
    x, count = inputs.numpy(), min(data.patients, -(-len(data) // _MOST_ROWS))
    parts, weights = data.folds(count, seed), np.zeros((len(data), 1 + _BOOTSTRAPS), np.float32)
    low, high = _latent_ranges(data)
    for rows in (np.flatnonzero(parts == part) for part in range(count)):
        kernel = x[rows] @ x[rows].T / x.shape[1] + 1
        if plain:
            low = high = (data.percentiles - 0.5) * 12**0.5
        else:
            kernel += closeness(places[rows], places[rows]).numpy()
        weights[rows] = _solve(kernel, low[rows], high[rows], data[rows], seed) / count
    linear = torch.from_numpy(np.vstack([x.T @ weights / x.shape[1], weights.sum(axis=0)]))
    kept = slice(0 if plain else None)
    return Scorer(standardiser, KernelHead(linear, basis, places[kept], torch.from_numpy(weights[kept]))).eval()


def _latent_ranges(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """A label places its image among those that share it: a range of a standard normal quality."""
    low, high = np.zeros((2, len(data)))
    for inside in (data.sets == number for number in np.unique(data.sets)):
        labels = data.percentiles[inside]
        low[inside] = (stats.rankdata(labels, "min") - 1) / len(labels)
        high[inside] = stats.rankdata(labels, "max") / len(labels)
    return special.ndtri(low).clip(-6), special.ndtri(high).clip(max=6)


def _expected(low: np.ndarray, high: np.ndarray, mean: np.ndarray | float, deviation: float) -> np.ndarray:
    """The mean of a normal variable that is known to lie in a range."""
    a, b = (low - mean) / deviation, (high - mean) / deviation
    mass = special.ndtr(b) - special.ndtr(a)
    shift = (np.exp(-a * a / 2) - np.exp(-b * b / 2)) / (2 * np.pi) ** 0.5 / (mass + 1e-12)
    return np.clip(mean + deviation * shift, low, high)


def _solve(kernel: np.ndarray, low: np.ndarray, high: np.ndarray, data: Dataset, seed: int) -> np.ndarray:
    """Each row's weight (n, 1 + bootstraps), at the penalty that best predicts patients who are left out."""
    values, vectors = np.linalg.eigh(kernel)
    targets = _expected(low, high, 0.0, 1.0)
    left_out_errors = partial(_left_out_errors, values, vectors, data.folds(_INNER_FOLDS, seed))
    penalty = min(_PENALTIES, key=lambda penalty: np.square(left_out_errors(penalty, targets)).sum())
    shrinking = 1 / (values.clip(0) + penalty)
    for _ in range(_ORDINAL_ROUNDS if (low < high).any() else 0):
        fitted = targets - penalty * vectors @ (shrinking * (vectors.T @ targets))
        targets = _expected(low, high, fitted, _LATENT_NOISE)
    # A wild bootstrap by patient: how the fit would change had the labels erred the other way.
    signs = np.random.default_rng(seed).choice([-1, 1], (data.groups.max() + 1, _BOOTSTRAPS))[data.groups]
    columns = np.column_stack([targets, signs * left_out_errors(penalty, targets)[:, None]])
    return vectors @ (shrinking[:, None] * (vectors.T @ columns))


def _left_out_errors(
    values: np.ndarray, vectors: np.ndarray, folds: np.ndarray, penalty: float, targets: np.ndarray
) -> np.ndarray:
    """In closed form, from a kernel's eigenvalues and eigenvectors, by the blocks of its inverse."""
    scaled = vectors / (values.clip(0) + np.float32(penalty))
    errors = scaled @ (vectors.T @ targets.astype(np.float32))
    for rows in (np.flatnonzero(folds == fold) for fold in np.unique(folds)):
        errors[rows] = np.linalg.solve(scaled[rows] @ vectors[rows].T, errors[rows])
    return errors
