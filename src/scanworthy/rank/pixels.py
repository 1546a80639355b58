"""From a picture to what an encoder sees. Training calls this too."""

import numpy as np
from PIL import Image

_BLANK_GREY_LEVELS = 2.0


def encoder_input(picture: Image.Image, size: int) -> np.ndarray:
    """(1, size, size) uint8: grey, so that a scanner's tint does not count, and the whole of the picture."""
    return np.array(picture.convert("L").resize((size, size), Image.Resampling.BILINEAR))[None]


def is_blank(pixels: np.ndarray) -> bool:
    return bool(pixels[0, ::4, ::4].std() < _BLANK_GREY_LEVELS)
