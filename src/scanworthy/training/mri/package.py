"""From a run's networks to a model folder."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scanworthy.models.folder import GRAPH
from scanworthy.models.runtime import onnx_runtime
from scanworthy.mri.model import KIND, SIZE_MULTIPLE, graph_inputs
from scanworthy.networks.checker import Checker
from scanworthy.progress import say
from scanworthy.training.curves import write_curves
from scanworthy.training.export import export_graph, verify_graph
from scanworthy.training.folder import new_model
from scanworthy.training.mri.calibration import calibrate
from scanworthy.training.mri.stages import Run

_CALIBRATION_COPIES = 120


def write_model(run: Run, out: Path, settings: Mapping[str, Any]) -> None:
    """Finish the run, and make `out` appear whole or not at all."""
    checker = Checker(run.student(), run.grader()).cpu().eval()
    say("Exporting to ONNX")
    # Matrices are stored in half precision, and the graph must be of what is stored.
    for matrix in (parameter for parameter in checker.parameters() if parameter.ndim > 1):
        matrix.data.copy_(matrix.half())
    blank = np.zeros([SIZE_MULTIPLE * side for side in (3, 4, 5)], np.float32)
    sides = {axis: SIZE_MULTIPLE * torch.export.Dim(name, min=2, max=256) for axis, name in enumerate("xyz")}
    free_axes = {"averaged": sides, "sampled": sides, "profiles": None}
    graph = export_graph(checker, graph_inputs(blank, blank), free_axes, checker.output_names)
    scan = run.scans.validation[0]
    verify_graph(graph, checker, graph_inputs(scan.averaged.float().numpy(), scan.sampled.float().numpy()))

    copies = min(_CALIBRATION_COPIES, run.recipe.student.steps)
    calibration, figures = calibrate(onnx_runtime(graph), run.scans, copies, run.seed)
    say(f"Validation Dice: {figures['dice_clean']:.3f} clean, {figures['dice_corrupted']:.3f} corrupted")
    manifest = {
        "kind": KIND,
        "preprocessing": {"spacing_mm": run.scans.spacing_mm},
        "calibration": asdict(calibration),
        "training": {
            **settings,
            "seed": run.seed,
            "scans": len(run.scans.training),
            "scans_sha256": run.scans.digest,
            "recipe": asdict(run.recipe),
            "torch": str(torch.__version__),
        },
        "validation": {"scans": len(run.scans.validation), **figures},
    }
    weights = {name: t.half() if t.ndim > 1 else t for name, t in checker.state_dict().items()}
    with new_model(out, {GRAPH: graph}, weights, manifest) as staging:
        write_curves(run.curves, staging / "learning-curves")
