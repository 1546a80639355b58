"""Labelled features."""

from dataclasses import dataclass, fields

import numpy as np

from scanworthy.tables.splits import deal_folds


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
        return deal_folds(self.groups, self.percentiles, count, seed)
