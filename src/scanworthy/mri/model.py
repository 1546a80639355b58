"""The brain MRI model: running it on a prepared scan."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from scanworthy.images.volumes.volume import Volume
from scanworthy.models.folder import GRAPH, SHIPPED, read_model, using_manifest
from scanworthy.models.runtime import Runtime, onnx_runtime
from scanworthy.mri.calibration import Calibration
from scanworthy.mri.metrics import Metrics, measure_metrics
from scanworthy.mri.prepare import WorkingGrid
from scanworthy.mri.spectra import line_profiles, spectral_profiles

KIND = "brain-mri"
SHIPPED_MODEL = SHIPPED / KIND
SIZE_MULTIPLE = 16
_METRIC_COPIES = 32
_SMALLEST_ISLAND = 0.1  # Of the largest.


@dataclass(frozen=True, eq=False)
class Prediction:
    """On the working grid. `variances` is (CAUSES, x, y, z); `severities` and `contrasts` follow their names' order.

    `features` describe the scan's quality, for a ranker to learn from.
    """

    foreground: np.ndarray
    labelled: np.ndarray
    variances: np.ndarray
    severities: np.ndarray
    contrasts: np.ndarray
    metrics: Metrics
    features: np.ndarray


@dataclass(frozen=True)
class Model:
    runtime: Runtime
    spacing_mm: float
    calibration: Calibration

    @classmethod
    def load(cls, folder: str | Path | None = None) -> "Model":
        """A folder written by `mri train`; by default, the shipped one."""
        manifest, graphs = read_model(folder := Path(folder or SHIPPED_MODEL), KIND)
        with using_manifest(folder):
            return cls.from_manifest(manifest, onnx_runtime(graphs[GRAPH]))

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any], runtime: Runtime) -> "Model":
        return cls(runtime, manifest["preprocessing"]["spacing_mm"], Calibration.from_manifest(manifest["calibration"]))


def graph_inputs(upright: Volume, working: WorkingGrid) -> dict[str, np.ndarray]:
    averaged, sampled = working.averaged(upright.voxels), working.sampled(upright.voxels)
    # The published network's instance norm needs more than one voxel at its coarsest level.
    padding = [(0, max(-size % SIZE_MULTIPLE, 2 * SIZE_MULTIPLE - size)) for size in averaged.shape]
    with_signal = tuple(slice(round(places[0]), round(places[-1]) + 1) for places in working.positions)
    return {
        "averaged": np.pad(averaged, padding),
        "sampled": np.pad(sampled, padding),
        "profiles": spectral_profiles(sampled),
        "lines": line_profiles(upright.voxels[with_signal], upright.grid.spacing_mm),
    }


def predict(runtime: Runtime, upright: Volume, working: WorkingGrid) -> Prediction:
    out = runtime(inputs := graph_inputs(upright, working))
    unpadded = tuple(slice(len(places)) for places in working.positions)
    probabilities, variances = out["probabilities"][:, *unpadded], out["variances"][:, *unpadded]
    strays = _stray_islands(probabilities[1] > 0.5)
    probabilities[:, strays] = variances[:, strays] = 0
    grey, brain = probabilities
    metrics = measure_metrics(inputs["sampled"][unpadded], grey, brain, working.spacing_mm)
    # Repeated, so that two numbers are heard among a thousand.
    measured = np.log(np.maximum([metrics.grain, metrics.halo or 0], 1e-3)).repeat(_METRIC_COPIES)
    features = np.concatenate([out.get("features", out["severities"]), measured], dtype=np.float32)
    return Prediction(grey, brain, variances, out["severities"], out["contrasts"], metrics, features)


def _stray_islands(labelled: np.ndarray) -> np.ndarray:
    """Specks of neck or scalp that were taken for brain."""
    islands = ndimage.label(labelled)[0]
    sizes = np.bincount(islands[labelled], minlength=1)
    stray = sizes < _SMALLEST_ISLAND * sizes.max()
    stray[0] = False
    return stray[islands]
