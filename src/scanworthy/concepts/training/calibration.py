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
    return _distances(run, network) | {"usual": _usual(model, run.data.training)}


@torch.no_grad()
def _distances(run: Run, network: Bottleneck) -> dict[str, float]:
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
    return {"familiar_distance": whole, "cut_off_distance": max(whole, cut)}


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
