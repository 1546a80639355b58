"""`concepts train`, from a table to a model folder."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from scanworthy.concepts import KIND, Model
from scanworthy.concepts.training.bottleneck import Bottleneck
from scanworthy.concepts.training.calibration import calibrate
from scanworthy.concepts.training.dataset import Case, Labels, load_dataset
from scanworthy.concepts.training.stages import Run, usual_steps
from scanworthy.concepts.training.views import CANVAS
from scanworthy.images.frames.preprocessing import letterboxed
from scanworthy.models.folder import GRAPH
from scanworthy.models.runtime import onnx_runtime
from scanworthy.progress import say
from scanworthy.training.curves import write_curves
from scanworthy.training.export import export_graph, halved, in_half_precision, verify_graph
from scanworthy.training.folder import claim, new_model
from scanworthy.training.loop import make_fabric
from scanworthy.training.pretrained import DEFAULT_BACKBONE, short_name
from scanworthy.training.standardising import fit_standardiser


def train(
    table: Path,
    out: Path,
    labels: Labels,
    *,
    sector: bool = False,
    encoder: str | None = None,
    steps: int | None = None,
    device: str = "auto",
    seed: int = 0,
    credit: str = "",
) -> None:
    """Train, or resume from the checkpoints beside `out`, and write the model folder `out`."""
    claim(out := out.resolve(), KIND)
    data = load_dataset(table, labels, sector, seed)
    # On a CPU, these thin convolutions are slower in bfloat16.
    fabric, checkpoints = make_fabric(device, mixed_on_cpu=False), out.with_name(f"{out.name}.checkpoints")
    run = Run(data, encoder or DEFAULT_BACKBONE, steps or usual_steps(len(data.training)), seed, fabric, checkpoints)
    say(f"Training on {len(data.training)} images and validating on {len(data.validation)}. Checkpoints: {checkpoints}")
    network = _assemble(run).cpu().eval()

    say("Exporting to ONNX")
    weights = in_half_precision(network)
    example = letterboxed(data.validation[0].picture, CANVAS)
    graph = export_graph(network, example, dict.fromkeys(example), network.output_names)
    verify_graph(graph, network, letterboxed(data.training[0].picture, CANVAS), tolerance=1e-2)
    graph = halved(graph)
    uncalibrated = Model(onnx_runtime(graph), data.schema, CANVAS, finds_sector=False)  # The cases are cut already.
    model = replace(uncalibrated, **(calibration := calibrate(run, network, uncalibrated)))
    figures = _figures(model, data.validation)
    manifest = {
        "kind": KIND,
        "preprocessing": {"canvas": CANVAS, "sector": sector},
        "schema": asdict(data.schema),
        "calibration": calibration,
        "training": {
            "encoder": short_name(run.backbone),
            "structures": list(labels.structures),
            "properties": list(labels.properties),
            "steps": run.steps,
            "seed": seed,
            "images": len(data.training),
            "images_sha256": data.digest,
            "credit": credit,
            "torch": str(torch.__version__),
        },
        "validation": {"images": len(data.validation), **figures},
    }
    with new_model(out, {GRAPH: graph}, weights, manifest) as staging:
        write_curves(run.curves, staging / "learning-curves")
    say("On the validation images: " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))
    say(f"The model is in {out}. The checkpoints can be deleted.")


def _assemble(run: Run) -> Bottleneck:
    properties, count = run.properties(), len(run.data.schema.conclusions) - 1
    concluder = run.concluder(properties)
    _, embeddings, conclusions = (part.cpu() for part in run.read_varied(properties, run.data.training))
    embeddings, conclusions = embeddings[conclusions < count], conclusions[conclusions < count]
    # The mean of all stands in for a conclusion that no row has; it comes last, where -1 finds it.
    members = [*(conclusions == index for index in range(count)), conclusions < count]
    centres = torch.stack([embeddings[rows if rows.any() else members[-1]].mean(dim=0) for rows in members])
    return Bottleneck(
        properties, concluder, centres[:-1], fit_standardiser((embeddings - centres[conclusions]).numpy())
    )


def _figures(model: Model, cases: Sequence[Case]) -> dict[str, float]:
    figures: dict[str, list[float]] = {}
    for case in cases:
        reading = model.read(case.picture)
        if case.conclusion >= 0:
            figures.setdefault("accuracy", []).append(reading.conclusion == model.schema.conclusions[case.conclusion])
        for index, mask in case.masks.items():
            name = model.schema.structures[index]
            true, found = np.asarray(mask) > 127, reading.mask(name)
            figures.setdefault(f"dice_{name}", []).append(2 * (true & found).sum() / max(1, true.sum() + found.sum()))
    return {name: round(float(np.mean(values)), 4) for name, values in sorted(figures.items())}
