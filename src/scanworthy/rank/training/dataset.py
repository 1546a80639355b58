"""Labelled features."""

from dataclasses import dataclass, replace

import numpy as np

from scanworthy.tables.splits import deal_folds


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each picture. `sets` and `groups` are numbered; no split may part a group.

    `opinions` (n, raters) are each rater's own labels, or NaN. `ladders` (n,) holds None, or the features of
    ever more distorted copies of that picture. With several encoders, `blocks` are the columns of each, and a fit
    takes one of them.
    """

    features: np.ndarray
    percentiles: np.ndarray
    sets: np.ndarray
    groups: np.ndarray
    opinions: np.ndarray
    ladders: np.ndarray
    blocks: tuple[slice, ...] = (slice(None),)

    @classmethod
    def of(cls, features: np.ndarray, percentiles: np.ndarray, groups: np.ndarray) -> Dataset:
        """One set, by one rater."""
        count = len(groups)
        return cls(features, percentiles, np.zeros(count, int), groups, percentiles[:, None], np.full(count, None))

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: np.ndarray) -> Dataset:
        by_row = {name: values[rows] for name, values in vars(self).items() if name != "blocks"}
        return replace(self, **by_row)

    def block(self, index: int) -> Dataset:
        columns = self.blocks[index]
        ladders = np.fromiter((None if steps is None else steps[:, columns] for steps in self.ladders), object)
        features = np.ascontiguousarray(self.features[:, columns])
        return replace(self, features=features, ladders=ladders, blocks=(slice(None),))

    @property
    def patients(self) -> int:
        return len(np.unique(self.groups))

    def folds(self, count: int, seed: int) -> np.ndarray:
        return deal_folds(self.groups, self.percentiles, count, seed)
