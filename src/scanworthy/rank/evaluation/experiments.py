"""The fits of an evaluation, run on every core."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from scanworthy.batch.workers import Workers
from scanworthy.errors import UsageError
from scanworthy.progress import tracked
from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.validation import HeldOut, fit_and_predict


@dataclass(frozen=True, eq=False)
class Experiment:
    """A method, cross-validated on `folds`. A row of fold -1 is only ever trained on.

    With `share`, each fit takes only that share of its patients; with `most`, only that many of its rows.
    """

    method: str
    data: Dataset
    folds: np.ndarray
    seed: int
    share: float = 1.0
    most: int | None = None

    def training_rows(self, fold: int) -> np.ndarray:
        rng, rows = np.random.default_rng([self.seed, fold]), np.flatnonzero(self.folds != fold)
        patients = rng.permutation(np.unique(self.data.groups[rows]))
        rows = rows[np.isin(self.data.groups[rows], patients[: max(2, round(self.share * len(patients)))])]
        return np.sort(rng.permutation(rows)[: self.most])


def run[Key: Hashable](experiments: Mapping[Key, Experiment], workers: Workers) -> dict[Key, HeldOut]:
    """For each experiment, the scores of its rows that have a fold."""
    fits = [(key, one, fold) for key, one in experiments.items() for fold in range(one.folds.max() + 1)]
    parts = {}
    for (key, _, fold), part in tracked(workers.run(_fit, fits), len(fits), "Fitting"):
        if part is None:
            raise UsageError("A worker died while fitting, perhaps out of memory; try fewer --jobs.")
        parts[key, fold] = part
    return {
        key: HeldOut.joined(one.folds[one.folds >= 0], [parts[key, fold] for fold in range(one.folds.max() + 1)])
        for key, one in experiments.items()
    }


def _fit(task: tuple[object, Experiment, int]) -> HeldOut:
    _, one, fold = task
    return fit_and_predict(one.method, one.data[one.training_rows(fold)], one.data[one.folds == fold], one.seed)
