"""From a run's networks to a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scanworthy.images.volumes.volume import Volume
from scanworthy.models.folder import GRAPH
from scanworthy.models.runtime import onnx_runtime
from scanworthy.mri.labelled import fingerprint
from scanworthy.mri.model import KIND, SIZE_MULTIPLE, graph_inputs
from scanworthy.mri.prepare import WorkingGrid
from scanworthy.mri.training import ratings
from scanworthy.mri.training.calibration import calibrate
from scanworthy.mri.training.networks.graph import CheckGraph
from scanworthy.mri.training.stages import Run
from scanworthy.progress import say
from scanworthy.tables.reading import Row
from scanworthy.training.curves import write_curves
from scanworthy.training.export import export_graph, in_half_precision, verify_graph
from scanworthy.training.folder import new_model

_CALIBRATION_COPIES = 400


def write_model(run: Run, network: CheckGraph, rated: Sequence[Row], out: Path, settings: Mapping[str, Any]) -> None:
    """Calibrate, and make `out` appear whole or not at all."""
    say("Exporting to ONNX")
    weights, spacing_mm = in_half_precision(network.cpu().eval()), run.scans.spacing_mm

    def inputs(voxels: np.ndarray) -> dict[str, np.ndarray]:
        volume = Volume(voxels, np.diag([spacing_mm] * 3 + [1]))
        return graph_inputs(volume, WorkingGrid.covering(volume, spacing_mm))

    sides = {axis: SIZE_MULTIPLE * torch.export.Dim(name, min=2, max=256) for axis, name in enumerate("xyz")}
    free_axes = {"averaged": sides, "sampled": sides, "profiles": None, "lines": None}
    example = inputs(np.ones([SIZE_MULTIPLE * side for side in (3, 4, 5)], np.float32))
    graph = export_graph(network, example, free_axes, network.output_names)
    verify_graph(graph, network, inputs(run.scans.validation[0].averaged.float().numpy()))

    runtime, copies = onnx_runtime(graph), min(_CALIBRATION_COPIES, run.recipe.student.steps)
    calibration, figures = calibrate(runtime, run.scans, copies, run.seed)
    say(f"Validation Dice: {figures['dice_clean']:.3f} clean, {figures['dice_corrupted']:.3f} corrupted")
    rating_fit, rating_figures = ratings.calibrate_quality(ratings.measure(runtime, spacing_mm, rated), run.seed)
    if rating_fit:
        say(f"Spearman of quality with the ratings, cross-validated: {rating_figures['quality_spearman']:.3f}")
    rated_scans = [fingerprint(row) for row in rated] if rating_fit else []
    manifest = {
        "kind": KIND,
        "preprocessing": {"spacing_mm": spacing_mm},
        "calibration": asdict(replace(calibration, ratings=rating_fit)),
        "training": {
            **settings,
            "seed": run.seed,
            "scans": len(run.scans.training),
            "scans_sha256": run.scans.digest,
            "label_maps": len(run.label_maps),
            "recipe": asdict(run.recipe),
            "started_from": run.start and {"weights_sha256": run.start.sha256, **run.start.training},
            "torch": str(torch.__version__),
        },
        "validation": {"scans": len(run.scans.validation), **figures, **rating_figures},
        "seen": {"labels": " ".join(run.scans.fingerprints), "ratings": " ".join(rated_scans)},
    }
    with new_model(out, {GRAPH: graph}, weights, manifest) as staging:
        write_curves(run.curves, staging / "learning-curves")
