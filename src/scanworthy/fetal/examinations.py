"""Rows gathered by examination: which planes each has, and its best of each."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scanworthy.batch.pictures import Rows
from scanworthy.fetal.biometry import MEASURES
from scanworthy.fetal.result import BIOMETRY_PLANES, PLANES
from scanworthy.files import short_digest
from scanworthy.images.dicom_header import read_dataset
from scanworthy.images.folders import is_dicom

_OF_THE_BEST = ("score", "missed", "path", "frame", "pane", "picture")
COLUMNS = (
    *("examination", "first_file", "files", "unreadable", "found", "missing", "fit"),
    *(f"{name}_mm" for name in MEASURES),
    *(f"{plane}_{name}" for plane in BIOMETRY_PLANES for name in _OF_THE_BEST),
)


@dataclass(frozen=True)
class Examination:
    """`best` has a row for each plane that was found: the best of those that are fit, if any is."""

    name: str
    first_file: str
    files: int
    unreadable: int
    best: dict[str, dict[str, Any]]

    @property
    def missing(self) -> list[str]:
        return [plane for plane in BIOMETRY_PLANES if plane not in self.best]

    @property
    def fit(self) -> list[str]:
        return [plane for plane in BIOMETRY_PLANES if plane in self.best and not self.best[plane]["missed"]]

    def cells(self) -> dict[str, Any]:
        cells: dict[str, Any] = {"examination": self.name, "files": self.files, "unreadable": self.unreadable}
        cells["first_file"] = self.first_file
        cells |= {"found": "; ".join(self.best), "missing": "; ".join(self.missing), "fit": "; ".join(self.fit)}
        for plane, row in self.best.items():
            cells |= {name: value for name, value in row.items() if name.endswith("_mm")}
            cells |= {f"{plane}_{name}": row.get(name, "") for name in _OF_THE_BEST}
        return dict.fromkeys(COLUMNS, "") | cells


def study_of(file: Path) -> str:
    """A name for a DICOM file's study that reveals nothing, or else ""."""
    with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote header values.
        uid = read_dataset(file, with_pixels=False).get("StudyInstanceUID") if is_dicom(file) else None
    return f"study-{short_digest(str(uid))[:12]}" if uid else ""


def gather(rows: Rows) -> list[Examination]:
    """Gives each row its `examination`, and marks the best still of each plane in it. Clips have their own best."""
    by_name = defaultdict(list)
    for row in rows:
        row["examination"] = row.get("study") or str(Path(row["path"]).parent)
        by_name[row["examination"]].append(row)
    examinations = []
    for name, own in sorted(by_name.items()):
        for row in _best([row for row in own if "score" in row and row["frame"] == ""]).values():
            row["best"] = True
        files, unreadable = len({row["path"] for row in own}), sum(bool(row["error"]) for row in own)
        counted = [row for row in own if "score" in row and not row["brief"]]
        best = _best(counted) | _best([row for row in counted if not row["missed"]])
        examinations.append(Examination(name, own[0]["path"], files, unreadable, best))
    return examinations


def _best(rows: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    ranked = sorted(rows, key=lambda row: -row["score"])
    found = {plane: next((row for row in ranked if row["plane"] == plane), None) for plane in PLANES}
    return {plane: row for plane, row in found.items() if row}
