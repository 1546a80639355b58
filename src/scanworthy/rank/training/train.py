"""`rank train`, from labelled images to a model folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from scanworthy.errors import UsageError
from scanworthy.images.frames.frame import Crop
from scanworthy.models.folder import GRAPH
from scanworthy.progress import say
from scanworthy.rank import metrics
from scanworthy.rank.encoder import Encoder, VolumeEncoder
from scanworthy.rank.labels import Example
from scanworthy.rank.preference import dropout_masks
from scanworthy.rank.ranker import KIND, NO_BETTER_THAN_CHANCE, as_stored
from scanworthy.rank.training import validation
from scanworthy.rank.training.features import check_labels, check_patients, encode
from scanworthy.rank.training.kernels import best_block
from scanworthy.rank.training.methods import DEFAULT, METHODS, NEEDS_LADDERS
from scanworthy.tables.patients import held_out_unit
from scanworthy.training.export import export_graph, verify_graph
from scanworthy.training.folder import claim, new_model
from scanworthy.training.standardising import familiar_distance

FAMILIAR_SHARE = 0.998


def train(
    examples: Sequence[Example],
    source: Path,
    out: Path,
    *,
    method: str = DEFAULT,
    load_encoders: Callable[[], Sequence[Encoder]],
    crop: Crop | None = None,
    cropped_already: bool = False,
    seed: int = 0,
    credit: str = "",
) -> None:
    """Cross-validate by patient, to measure and calibrate, and then fit on every image."""
    claim(out, KIND)
    check_labels(examples, source, validation.FOLDS)
    unit, encoders = held_out_unit([example.stated_patient for example in examples]), load_encoders()
    if method == NEEDS_LADDERS and isinstance(encoders[0], VolumeEncoder):
        raise UsageError("RankIQA distorts pictures, so it cannot learn from volumes; choose another --method.")
    data = encode([(examples, None if cropped_already else crop)], encoders, method == NEEDS_LADDERS)[0]
    check_patients(data.patients, source, validation.FOLDS)

    held_out = validation.cross_validate(data, method, seed)
    spearman, low, high = np.nan_to_num(validation.measure(metrics.spearman, data, held_out.scores, seed)).tolist()
    encoder, data = encoders[block := best_block(data, seed)], data.block(block)
    if encoders[1:]:
        say(f"Of the encoders {' and '.join(one.name for one in encoders)}, {encoder.name} suits these labels best.")
    if (held_out.blocks != block).any():  # The calibration must be of the encoder that is kept.
        held_out = validation.cross_validate(data, method, seed)
    lead, doubt = validation.leads(held_out, *validation.preferences(data, held_out.folds))
    scorer = METHODS[method](data, seed)
    masks = dropout_masks(scorer.head.units, seed)
    example = {"features": data.features[:1], "masks": masks[:3]}
    free_axes = {"features": None, "masks": {0: torch.export.Dim("passes")}}
    graph = export_graph(scorer, example, free_axes, scorer.output_names)
    verify_graph(graph, scorer, {"features": data.features[-1:], "masks": masks}, tolerance=1e-4)
    manifest = {
        "kind": KIND,
        "preprocessing": encoder.preprocessing | {"crop": str(crop) if crop else None},
        "properties": dict(zip(encoder.properties, data.features.mean(axis=0).tolist(), strict=False)),
        "dropout": {"units": scorer.head.units},
        "calibration": {
            "rater_noise": validation.fit_rater_noise(lead, doubt, data.patients),
            "doubt_weight": 1.0,
            "familiar_distance": familiar_distance(held_out.distances, FAMILIAR_SHARE),
        },
        "training": {
            "method": method,
            "encoder": encoder.name,
            "seed": seed,
            "images": len(examples),
            "patients": data.patients,
            "credit": credit,
        },
        "validation": {
            "folds": validation.FOLDS,
            "held_out": unit,
            "spearman": round(spearman, 4),
            "spearman_low": round(low, 4),
            "spearman_high": round(high, 4),
        },
    }
    with new_model(out, {GRAPH: graph} | as_stored(encoder.graphs), scorer.state_dict(), manifest):
        patients = f", {data.patients} patients" * (unit == "patients")
        say(f"Spearman on held-out {unit}: {spearman:.3f} ({len(examples)} images{patients})")
    say(f"Its 95% interval is {low:.2f} to {high:.2f}.")
    advice = "Check the labels and their direction, or label more images."
    say(f"The model is in {out}. " + (f"{NO_BETTER_THAN_CHANCE} {advice}" if low <= 0 else "It is better than chance."))
