"""`rank train`, from labelled images to a model folder."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from scanworthy.errors import InputError
from scanworthy.images.frame import Crop
from scanworthy.models.folder import GRAPH
from scanworthy.networks.orbnet import DROPOUT, WIDTHS
from scanworthy.progress import say
from scanworthy.rank.labels import Example
from scanworthy.rank.ranker import ENCODER_GRAPH, KIND
from scanworthy.training.export import export_graph, verify_graph
from scanworthy.training.folder import claim, new_model
from scanworthy.training.rank import validation
from scanworthy.training.rank.encoders import DEFAULT_ENCODER, load_encoder
from scanworthy.training.rank.features import encode
from scanworthy.training.rank.fitting import RECIPES


def train(
    examples: Sequence[Example],
    source: Path,
    out: Path,
    *,
    recipe_name: str = "default",
    encoder_name: str | None = None,
    crop: Crop | None = None,
    cropped_already: bool = False,
    seed: int = 0,
    credit: str = "",
) -> None:
    """Cross-validate by patient, to measure and calibrate, and then fit on every image."""
    claim(out, KIND)
    if len({example.percentile for example in examples}) < 2:
        raise InputError(source, "The labels are all equal, so there is no ranking to learn.")
    _check_patients(len({example.patient for example in examples}), source)
    recipe, encoder = RECIPES[recipe_name], load_encoder(encoder_name or DEFAULT_ENCODER)
    data = encode(examples, encoder, None if cropped_already else crop)
    _check_patients(patients := int(data.groups.max()) + 1, source)

    held_out = validation.cross_validate(data, recipe, seed)
    spearman = validation.spearman(data, held_out)
    scorer = validation.fit(data, recipe, seed)
    masks = np.random.default_rng(seed).integers(2, size=(3, 1, sum(WIDTHS))).astype(np.float32) * 2
    example = {"features": data.features[:1], "masks": masks}
    free_axes = {"features": None, "masks": {0: torch.export.Dim("passes")}}
    graph = export_graph(scorer, example, free_axes, scorer.output_names)
    verify_graph(graph, scorer, {"features": data.features[-1:], "masks": masks[1:]}, tolerance=1e-5)
    manifest = {
        "kind": KIND,
        "preprocessing": {"input_size": encoder.input_size, "crop": str(crop) if crop else None},
        "dropout": {"rate": DROPOUT, "units": sum(WIDTHS)},
        "calibration": {
            "log_odds_per_score": validation.log_odds_per_score(data, held_out),
            "familiar_distance": validation.familiar_distance(held_out),
        },
        "training": {
            "method": "orbnet",
            "encoder": encoder.name,
            "recipe": asdict(recipe),
            "seed": seed,
            "images": len(examples),
            "patients": patients,
            "credit": credit,
        },
        "validation": {"folds": validation.FOLDS, "spearman": round(spearman, 4)},
    }
    with new_model(out, {GRAPH: graph, ENCODER_GRAPH: encoder.graph}, scorer.state_dict(), manifest):
        say(f"Spearman on held-out patients: {spearman:.3f} ({len(examples)} images, {patients} patients)")
    say(f"The model is in {out}.")


def _check_patients(count: int, source: Path) -> None:
    if count < validation.FOLDS:
        raise InputError(
            source,
            f"There are {count} separate patients, and validation needs {validation.FOLDS}. "
            "Patients who share a picture count as one.",
        )
