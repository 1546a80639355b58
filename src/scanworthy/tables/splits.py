"""Splitting by patient: into training and validation, or into folds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scanworthy.errors import InputError
from scanworthy.tables.patients import patient_of
from scanworthy.tables.reading import Row

_SPLITS = {"": "train", "training": "train", "valid": "val", "validation": "val", "testing": "test"}
_VALIDATION_SHARE = 0.1


def split_rows(rows: list[Row], table: Path, hold_out: Sequence[str], seed: int) -> tuple[list[Row], list[Row]]:
    """Training and validation rows. Without a `val` split, a tenth of the patients make one."""
    held_out = {"test", *map(split_name, hold_out)}
    patients: dict[str, list[Row]] = {}
    for row in distinct_images(rows):
        if split_of(row) not in {"train", "val", *held_out}:
            raise row.error(f"the split {split_of(row)!r} is not train, val or test; rename it or hold it out.")
        same_patient = patients.setdefault(patient_of(row), [])
        if same_patient and split_of(same_patient[0]) != split_of(row):
            raise row.error(f"its patient is in another split in row {same_patient[0].number}; choose one.")
        same_patient.append(row)
    groups = [group for group in patients.values() if split_of(group[0]) not in held_out]
    training = [group for group in groups if split_of(group[0]) == "train"]
    validation = [group for group in groups if split_of(group[0]) == "val"]
    if not validation:
        count = max(1, round(_VALIDATION_SHARE * len(training)))
        chosen = set(np.random.default_rng(seed).permutation(len(training))[:count].tolist())
        validation = [group for index, group in enumerate(training) if index in chosen]
        training = [group for index, group in enumerate(training) if index not in chosen]
    if not training:
        raise InputError(table, "Training needs at least two patients: one to learn from and one to validate.")
    return [row for group in training for row in group], [row for group in validation for row in group]


def deal_folds(patients: np.ndarray, labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Patients with like mean labels are dealt round, so that each fold spans the range."""
    groups = np.unique(patients, return_inverse=True)[1]
    means = np.bincount(groups, labels) / np.bincount(groups)
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.uniform(size=len(means)), means.round(6)))
    deals = rng.permuted(np.tile(np.arange(count), (-(-len(means) // count), 1)), axis=1)
    return deals.ravel()[np.argsort(order)][groups]


def distinct_images(rows: Sequence[Row]) -> list[Row]:
    """Without the rows that repeat an earlier one. An image may not be repeated with other cells."""
    by_image: dict[Path, Row] = {}
    for row in rows:
        earlier = by_image.setdefault(row.file("image").resolve(), row)
        if differing := [name for name in row.cells if name != "image" and row.cells[name] != earlier.cells[name]]:
            raise row.error(f"it repeats the image of row {earlier.number} with another {differing[0]}.")
    return list(by_image.values())


def split_name(text: str) -> str:
    return _SPLITS.get(text.lower(), text.lower())


def split_of(row: Row) -> str:
    return split_name(row.cells.get("split", ""))
