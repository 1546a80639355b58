"""One scan of an MRI evaluation: checked as it is, and with artefacts of known kind and severity."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scanworthy import mri, simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.volume import Volume
from scanworthy.models.cache import load_once
from scanworthy.mri.labelled import read_pair
from scanworthy.mri.prepare import magnitudes
from scanworthy.mri.standard_metrics import cnr, snr
from scanworthy.mri.summarise import dice
from scanworthy.tables.reading import Row

_SWEEP = (0.15, 0.3, 0.5, 0.7, 1.0)
_Case = tuple[str, str, float, simulate.Plan]  # The test, what was added, its severity, and how.


@dataclass(frozen=True)
class Trial:
    """`swept` are the artefacts that this scan shows at every severity."""

    row: Row
    seed: tuple[int, int]
    swept: tuple[str, ...]


def run_trial(
    folder: Path, version: str, foreground: Sequence[int], trial: Trial
) -> tuple[list[dict[str, Any]], list[str]]:
    if trial.row.given("label"):
        scan, labelled = read_pair(trial.row, foreground)
        labels: np.ndarray | None = labelled.voxels.round()
    else:
        scan, labels = magnitudes(read_volume(trial.row.file("image"))), None
    rows = []
    for test, added, severity, plan in _cases(trial):
        voxels = simulate.replay(scan.voxels, plan, spacing_mm=scan.grid.spacing_mm)
        result = mri.check(Volume(voxels, scan.affine), model=load_once(version, mri.Model.load, folder))
        row = {"test": test, "added": added, "severity": severity} | result.row() | {"cnr": None}  # See _classical.
        if test == "subtype" and result.features is not None:
            row["features"] = result.features.round(3).tolist()
        if labels is not None and result.maps and test in ("clean", "single"):
            truth = np.isin(labels, foreground)
            row["dice"] = dice(np.asarray(result.maps["GM"].dataobj) > 0.5, truth)
            row |= {"true_ml": float(truth.sum() * scan.grid.voxel_ml)} | _classical(voxels, labels, truth)
        rows.append(row)
        if test == "clean" and not result.assessment:
            break
    return rows, []


def _cases(trial: Trial) -> Iterator[_Case]:
    rng = np.random.default_rng(trial.seed)

    def drawn(severities: dict[str, float]) -> simulate.Plan:
        return simulate.draw(severities, seed=int(rng.integers(2**63)))

    yield "clean", "none", 0.0, {}
    for name in ARTEFACTS:
        yield "single", name, (severity := rng.uniform(0.3, 1)), drawn({name: severity})
    pair = {str(name): rng.uniform(0.4, 0.8) for name in rng.choice(ARTEFACTS, 2, replace=False)}
    yield "pair", " ".join(pair), min(pair.values()), drawn(pair)
    for name, severity in itertools.product(trial.swept, _SWEEP):
        yield "sweep", name, severity, simulate.draw({name: severity}, seed=trial.seed[0] + trial.seed[1])
    # Each at a severity of its own, so that strength cannot stand in for kind.
    for kind in ("nod", "drift"):
        plans = (drawn({"motion": (severity := rng.uniform(0.4, 0.9))}) for _ in itertools.count())
        plan = next(plan for plan in plans if getattr(plan["motion"], "kind", "") == kind)
        yield "subtype", kind, severity, plan
    for kind in ("ringing", "smooth"):
        blur = drawn({"blur": (severity := rng.uniform(0.4, 0.9))})["blur"]
        assert isinstance(blur, simulate.Blur)
        yield "subtype", kind, severity, {"blur": replace(blur, truncated=kind == "ringing")}


def _classical(voxels: np.ndarray, labels: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """SNR of the foreground, and its CNR against the brightest other label, both from the true labels."""
    inside = voxels[truth]
    figures = {"snr": snr(inside)}
    if others := [voxels[labels == value] for value in np.unique(labels[(labels > 0) & ~truth])]:
        bright = max((other for other in others if other.size > 0.1 * max(map(len, others))), key=np.mean)
        figures["cnr"] = cnr(bright, inside)
    return figures
