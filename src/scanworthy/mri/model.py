"""The brain MRI model: running it on a prepared scan."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from scanworthy.models.folder import GRAPH, SHIPPED, read_model, using_manifest
from scanworthy.models.runtime import Runtime, onnx_runtime
from scanworthy.mri.spectra import spectral_profiles

KIND = "brain-mri"
SIZE_MULTIPLE = 16
_SMALLEST_ISLAND = 0.1  # Of the largest.


@dataclass(frozen=True)
class Calibration:
    """What training measured.

    Dice is expected to fall short of 1 by `dice_scale * doubt ** dice_power`, and the volume's logarithm to
    be within `volume_margin` times that shortfall in 90% of scans. The ranges are the training scans':
    the volume of all that is labelled, and the foreground's share of it.
    """

    dice_scale: float
    dice_power: float
    volume_margin: float
    labelled_ml_range: tuple[float, float]
    foreground_share_range: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Prediction:
    """On the working grid. `variances` is (CAUSES, x, y, z); the last two follow their names' order."""

    foreground: np.ndarray
    labelled: np.ndarray
    variances: np.ndarray
    severities: np.ndarray
    contrasts: np.ndarray


@dataclass(frozen=True)
class Model:
    runtime: Runtime
    spacing_mm: float
    calibration: Calibration

    @classmethod
    def load(cls, folder: str | Path | None = None) -> "Model":
        """A folder written by `mri train`; by default, the shipped one."""
        folder = SHIPPED / KIND if folder is None else Path(folder)
        manifest, graphs = read_model(folder, KIND)
        with using_manifest(folder):
            settings = manifest["preprocessing"]["spacing_mm"], Calibration(**manifest["calibration"])
        return cls(onnx_runtime(graphs[GRAPH]), *settings)


def graph_inputs(averaged: np.ndarray, sampled: np.ndarray) -> dict[str, np.ndarray]:
    # The published network's instance norm needs more than one voxel at its coarsest level.
    padding = [(0, max(-size % SIZE_MULTIPLE, 2 * SIZE_MULTIPLE - size)) for size in averaged.shape]
    return {
        "averaged": np.pad(averaged, padding),
        "sampled": np.pad(sampled, padding),
        "profiles": spectral_profiles(sampled),
    }


def predict(runtime: Runtime, averaged: np.ndarray, sampled: np.ndarray) -> Prediction:
    out = runtime(graph_inputs(averaged, sampled))
    unpadded = (slice(None), *map(slice, averaged.shape))
    probabilities, variances = out["probabilities"][unpadded], out["variances"][unpadded]
    strays = _stray_islands(probabilities[1] > 0.5)
    probabilities[:, strays] = variances[:, strays] = 0
    return Prediction(probabilities[0], probabilities[1], variances, out["severities"], out["contrasts"])


def _stray_islands(labelled: np.ndarray) -> np.ndarray:
    """Specks of neck or scalp that were taken for brain."""
    islands = ndimage.label(labelled)[0]
    sizes = np.bincount(islands[labelled], minlength=1)
    stray = sizes < _SMALLEST_ISLAND * sizes.max()
    stray[0] = False
    return stray[islands]
