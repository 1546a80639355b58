"""A still, or one frame of a clip, as a viewer shows it."""

import re
from dataclasses import dataclass
from os import PathLike

import numpy as np
from PIL import Image

from scanworthy.errors import InputError, UsageError

MAX_PIXELS = 8192 * 8192


@dataclass(frozen=True, eq=False)
class Frame:
    """`picture` is 8-bit grey (L) or RGB. `index` counts from 0, and is None for a still."""

    picture: Image.Image
    index: int | None = None
    time_s: float | None = None


@dataclass(frozen=True)
class Crop:
    """The part of a picture to keep, from its top left corner; `right` and `bottom` are just outside it."""

    left: float
    top: float
    right: float
    bottom: float
    in_percent: bool = False

    @classmethod
    def parse(cls, text: str) -> "Crop":
        parts = text.replace(" ", "").split(",")
        for unit, pattern in (("", r"\d+"), ("%", r"\d+(\.\d+)?%")):
            if len(parts) == 4 and all(re.fullmatch(pattern, part) for part in parts):
                left, top, right, bottom = (float(part.removesuffix(unit)) for part in parts)
                if left < right and top < bottom:
                    return cls(left, top, right, bottom, bool(unit))
        raise UsageError(f"A crop is LEFT,TOP,RIGHT,BOTTOM, as in 40,60,760,560 or 5%,10%,95%,90%, not {text!r}.")

    def __str__(self) -> str:
        return ",".join(f"{edge:g}{'%' * self.in_percent}" for edge in (self.left, self.top, self.right, self.bottom))


def cropped(picture: Image.Image, crops: list[Crop | None], source: str | PathLike[str]) -> Image.Image:
    """What lies within the picture and within every crop."""
    width, height = picture.size
    left, top, right, bottom = 0, 0, width, height
    for crop in filter(None, crops):
        x, y = (width / 100, height / 100) if crop.in_percent else (1, 1)
        left, top = max(left, round(crop.left * x)), max(top, round(crop.top * y))
        right, bottom = min(right, round(crop.right * x)), min(bottom, round(crop.bottom * y))
    if left >= right or top >= bottom:
        raise InputError(source, f"The crop leaves nothing of this {width} x {height} picture; change --crop.")
    return picture.crop((left, top, right, bottom)) if any(crops) else picture


def check_size(width: int, height: int, source: str | PathLike[str]) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(source, f"{width} x {height} pixels is above the limit of {MAX_PIXELS:,}; shrink it.")


def to_8_bit(pixels: np.ndarray, black: float, white: float) -> Image.Image:
    scaled = (np.nan_to_num(pixels.astype(np.float32), nan=black) - black) * (255 / ((white - black) or 1))
    return Image.fromarray(np.clip(scaled, 0, 255).round().astype(np.uint8))
