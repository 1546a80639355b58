"""Manifests of earlier formats, brought up to today's. Nothing else knows that those formats existed."""

import math
from collections.abc import Callable
from typing import Any

from scanworthy.artefacts import ARTEFACTS

Manifest = dict[str, Any]


def migrated(manifest: Manifest) -> Manifest:
    """A manifest of any format, with every field that today's code reads. The model's results stay as they were."""
    for version in range(manifest["format_version"], FORMAT_VERSION):
        manifest = _STEPS[version](manifest) | {"format_version": version + 1}
    if inner := manifest.get("preprocessing", {}).get("mri"):  # A ranker of scans carries its MRI model.
        manifest["preprocessing"]["mri"] = migrated(inner)
    return manifest


def _from_format_1(manifest: Manifest) -> Manifest:
    calibration = manifest["calibration"]
    if manifest["kind"] == "ranker":
        # One slope stood for both sources of doubt. A logistic variable has an SD of pi / sqrt(3).
        noise = math.pi / math.sqrt(3) / max(calibration["log_odds_per_score"], 1e-9)
        return manifest | {"calibration": calibration | {"rater_noise": noise, "doubt_weight": 0.0}, "properties": {}}
    # Errors did not depend on the severities, and `quality` was not fitted to ratings.
    none = [0.0] * len(ARTEFACTS)
    added = {"dice_per_severity": none, "volume_floor": 0.0, "volume_per_severity": none, "ratings": None}
    return manifest | {"calibration": added | calibration, "has_features": False, "seen": {}}


def _from_format_2(manifest: Manifest) -> Manifest:
    if manifest["kind"] == "concepts":
        # It read the whole picture, and had a fixed allowance for anatomy that is cut off.
        limit = manifest["calibration"]["familiar_distance"]
        calibration = {"familiar_distance": limit, "sure_distance": limit, "cut_off_distance": 1.35 * limit}
        return manifest | {"preprocessing": manifest["preprocessing"] | {"sector": False}, "calibration": calibration}
    if manifest["kind"] == "ranker":
        # It had no interval. Under chance, Spearman's correlation has a standard error of 1 / sqrt(n - 1).
        margin = 1.96 / math.sqrt(manifest["training"]["images"] - 1)
        figures = manifest["validation"]
        return manifest | {"validation": figures | {"spearman_low": figures["spearman"] - margin}}
    # There was one method. Its volume had one interval, whatever the scanner.
    errors = dict(manifest["calibration"])
    others = {name: errors.pop(name) for name in ("labelled_ml_range", "foreground_share_range", "ratings")}
    calibration = others | {"errors": errors | {"other_scanner_margin": 0.0}}
    return {"has_features": True} | manifest | {"method": "whole-volume", "calibration": calibration}


_STEPS: dict[int, Callable[[Manifest], Manifest]] = {1: _from_format_1, 2: _from_format_2}
FORMAT_VERSION = len(_STEPS) + 1
