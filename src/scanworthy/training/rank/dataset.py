"""Labelled features, and dealing them into folds."""

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each picture. `sets` and `groups` are numbered; no split may part a group.

    `opinions` (n, raters) are each rater's own labels, or NaN. `ladders` (n,) holds None, or the features of
    ever more distorted copies of that picture.
    """

    features: np.ndarray
    percentiles: np.ndarray
    sets: np.ndarray
    groups: np.ndarray
    opinions: np.ndarray
    ladders: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, percentiles: np.ndarray, groups: np.ndarray) -> "Dataset":
        """One set, by one rater."""
        count = len(groups)
        return cls(features, percentiles, np.zeros(count, int), groups, percentiles[:, None], np.full(count, None))

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: np.ndarray) -> "Dataset":
        return Dataset(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def patients(self) -> int:
        return len(np.unique(self.groups))

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each row's fold. Patients of like quality are dealt round, so that each fold spans the range."""
        groups = np.unique(self.groups, return_inverse=True)[1]
        means = np.bincount(groups, self.percentiles) / np.bincount(groups)
        rng = np.random.default_rng(seed)
        order = np.lexsort((rng.uniform(size=len(means)), means.round(6)))
        deals = rng.permuted(np.tile(np.arange(count), (-(-len(means) // count), 1)), axis=1)
        return deals.ravel()[np.argsort(order)][groups]
