"""What is usual, and how far from that a picture may lie and still be judged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from scanworthy.concepts import Model
from scanworthy.concepts.appearance import USUAL_SHARES
from scanworthy.concepts.model import is_cut_off
from scanworthy.concepts.training.bottleneck import Bottleneck
from scanworthy.concepts.training.dataset import Case
from scanworthy.concepts.training.stages import Run
from scanworthy.progress import track
from scanworthy.training.standardising import familiar_distance

_FAMILIAR_SHARE = 0.98
_FEWEST = 20


def calibrate(run: Run, network: Bottleneck, model: Model) -> dict[str, Any]:
    """The `calibration` of a manifest."""
    other = len(model.schema.conclusions) - 1
    held_out, trained = (
        [c for c in cases if c.conclusion != other] for cases in (run.data.validation, run.data.training)
    )
    # Too few validation images would put the limit anywhere, so training ones make up the number.
    plain = [*held_out, *trained[: max(0, 2 * _FEWEST - len(held_out))]]
    limit = familiar_distance(np.array([model.read(case.picture).distance for case in plain]), _FAMILIAR_SHARE)
    wider = {name: max(limit, distance) for name, distance in _varied_distances(run, network).items()}
    return {"familiar_distance": limit, **wider, "usual": _usual(model, run.data.training)}


@torch.no_grad()
def _varied_distances(run: Run, network: Bottleneck) -> dict[str, float]:
    """From held-out patients, varied as in training: a poor picture of a plane is to get a low score, and not none."""
    schema = run.data.schema
    properties, embeddings, conclusions = (
        part.cpu() for part in run.read_varied(network.properties, run.data.validation)
    )
    chances, distances = (part.numpy() for part in network.conclude(properties, embeddings))
    cut_off = np.array(
        [
            is_cut_off(schema.conclusions[likeliest], dict(zip(schema.properties, row, strict=True)))
            for likeliest, row in zip(chances.argmax(axis=1), properties.tolist(), strict=True)
        ]
    )
    known = conclusions.numpy() != len(schema.conclusions) - 1
    whole, cut = (
        familiar_distance(distances[rows if rows.sum() >= _FEWEST else known], _FAMILIAR_SHARE)
        for rows in (known & ~cut_off, known & cut_off)
    )
    return {"sure_distance": whole, "cut_off_distance": max(whole, cut)}


def _usual(model: Model, cases: Sequence[Case]) -> dict[str, dict[str, list[float]]]:
    """No network is fitted to these measures, so the training pictures serve."""
    measured: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in track(cases, "Measuring"):
        reading = model.read(case.picture)
        for name, value in asdict(reading.appearance).items():
            if value is not None and model.schema.conclusions.index(reading.conclusion) == case.conclusion:
                measured[reading.conclusion][name].append(value)
    return {
        conclusion: {name: np.quantile(values, USUAL_SHARES).round(5).tolist() for name, values in measures.items()}
        for conclusion, measures in sorted(measured.items())
        if conclusion != model.schema.conclusions[-1] and len(measures["noise"]) >= _FEWEST
    }
