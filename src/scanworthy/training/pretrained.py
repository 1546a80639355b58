"""Pretrained picture networks, through timm."""

import logging
import os
from pathlib import Path
from typing import Any

from scanworthy.errors import UsageError

DEFAULT_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


def pretrained(name: str, **options: Any) -> Any:
    """By timm name, downloaded once, or from a folder with timm's config.json and model.safetensors."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import timm

    logging.getLogger("timm").setLevel(logging.ERROR)  # It would list the classifier's unused weights.
    source = f"local-dir:{name}" if Path(name).is_dir() else name.removeprefix("timm/")
    try:
        return timm.create_model(source, pretrained=True, **options)
    except Exception as error:  # timm and the hub raise many kinds.
        raise UsageError(
            f"The encoder {name!r} cannot be loaded ({(str(error).splitlines() or [''])[0][:200]}). "
            "Give a timm name, which needs huggingface.co once, "
            "or a folder that holds its config.json and model.safetensors."
        ) from error


def short_name(name: str) -> str:
    """A folder's path is no part of a model."""
    return Path(name).resolve().name if Path(name).is_dir() else name
