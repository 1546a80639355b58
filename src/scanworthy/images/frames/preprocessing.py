"""From a picture to what an encoder sees. Training calls this too."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from scanworthy.images.frames.sectors import largest_sector

_BLANK_GREY_LEVELS = 2.0


def graph_inputs(picture: Image.Image, preprocessing: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """`pixels` is (1, height, width) uint8: grey, so that a scanner's tint does not count, and the whole picture.

    A manifest's `preprocessing` gives a square's `input_size` to stretch it to, or a `canvas` to fit it in. With
    `sector`, that is done to the ultrasound sector alone.
    """
    if preprocessing.get("sector") and (sector := largest_sector(picture)):
        picture = sector.cut(picture)
    if "canvas" in preprocessing:
        return letterboxed(picture, tuple(preprocessing["canvas"]))
    size = preprocessing["input_size"]
    return {"pixels": np.array(picture.convert("L").resize((size, size), Image.Resampling.BILINEAR))[None]}


def is_blank(pixels: np.ndarray) -> bool:
    return bool(pixels[0, ::4, ::4].std() < _BLANK_GREY_LEVELS)


def letterboxed(picture: Image.Image, size: tuple[int, int]) -> dict[str, np.ndarray]:
    """The picture undistorted in the middle of a black canvas of `size`, for a model that measures it.

    `extent` (1, 2) is the width and height that the picture takes.
    """
    scale = min(size[0] / picture.width, size[1] / picture.height)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    canvas = Image.new("L", size)
    canvas.paste(
        picture.convert("L").resize((width, height), Image.Resampling.BILINEAR),
        ((size[0] - width) // 2, (size[1] - height) // 2),
    )
    return {"pixels": np.array(canvas)[None], "extent": np.array([[width, height]], np.float32)}
