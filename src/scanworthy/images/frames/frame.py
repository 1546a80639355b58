"""A still, or one frame of a clip, as a viewer shows it."""

import re
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
from PIL import Image

from scanworthy.errors import InputError, UsageError
from scanworthy.images.frames.sectors import Sector

MAX_PIXELS = 8192 * 8192
_LEAST_OBLONG, _MOST_OBLONG = 1.005, 8  # Outside these lie rounding, and nonsense.


@dataclass(frozen=True, eq=False)
class Frame:
    """`picture` is 8-bit grey (L) or RGB. `index` counts from 0, and is None for a still.

    Its pixels are square, though the file's may not be: `spacing` is how many stored pixels one spans, across and
    down. `origin` is where it starts in the stored picture. `pixel_mm` is given if the file states it, and is 0 if
    what it states cannot be relied on.
    """

    picture: Image.Image
    index: int | None = None
    time_s: float | None = None
    origin: tuple[float, float] = (0, 0)
    spacing: tuple[float, float] = (1.0, 1.0)
    pixel_mm: float | None = None

    def stored_point(self, x: float, y: float) -> tuple[float, float]:
        return self.origin[0] + x * self.spacing[0], self.origin[1] + y * self.spacing[1]

    def within(self, sector: Sector) -> Frame:
        return replace(self, picture=sector.cut(self.picture), origin=self.stored_point(*sector.box[:2]))


@dataclass(frozen=True)
class Crop:
    """The part of a picture to keep, from its top left corner; `right` and `bottom` are just outside it.

    AUTO stands for the ultrasound sector, wherever that is.
    """

    left: float
    top: float
    right: float
    bottom: float
    in_percent: bool = False
    to_sector: bool = False

    @classmethod
    def parse(cls, text: str) -> Crop:
        if text.strip().lower() == "auto":
            return AUTO
        parts = text.replace(" ", "").split(",")
        for unit, pattern in (("", r"\d+"), ("%", r"\d+(\.\d+)?%")):
            if len(parts) == 4 and all(re.fullmatch(pattern, part) for part in parts):
                left, top, right, bottom = (float(part.removesuffix(unit)) for part in parts)
                if left < right and top < bottom:
                    return cls(left, top, right, bottom, bool(unit))
        raise UsageError(
            f"A crop is auto, or LEFT,TOP,RIGHT,BOTTOM, as in 40,60,760,560 or 5%,10%,95%,90%, not {text!r}."
        )

    def __str__(self) -> str:
        if self == AUTO:
            return "auto"
        return ",".join(f"{edge:g}{'%' * self.in_percent}" for edge in (self.left, self.top, self.right, self.bottom))


AUTO = Crop(0, 0, 100, 100, in_percent=True, to_sector=True)


@dataclass(frozen=True, eq=False)
class Stored:
    """A picture on its file's own grid. `aspect` is a pixel's width over its height, and `height_mm` that height.

    `region` is the part that the file says is the image.
    """

    picture: Image.Image
    index: int | None = None
    time_s: float | None = None
    aspect: float = 1.0
    height_mm: float | None = None
    region: Crop | None = None

    def shown(self, crop: Crop | None, source: str | PathLike[str]) -> Frame:
        """Cropped, and then stretched along its coarser axis."""
        box = _within(self.picture.size, [self.region, crop], source)
        picture = self.picture.crop(box) if self.region or crop else self.picture
        aspect = self.aspect if _LEAST_OBLONG < max(self.aspect, 1 / self.aspect) <= _MOST_OBLONG else 1.0
        size = round(picture.width * max(1, aspect)), round(picture.height / min(1, aspect))
        check_size(*size, source)
        spacing = picture.width / size[0], picture.height / size[1]
        picture = picture if size == picture.size else picture.resize(size, Image.Resampling.BICUBIC)
        return Frame(picture, self.index, self.time_s, box[:2], spacing, self.height_mm and self.height_mm * spacing[1])


def _within(size: tuple[int, int], crops: list[Crop | None], source: str | PathLike[str]) -> tuple[int, int, int, int]:
    """What lies within the picture and within every crop."""
    width, height = size
    left, top, right, bottom = 0, 0, width, height
    for crop in filter(None, crops):
        x, y = (width / 100, height / 100) if crop.in_percent else (1, 1)
        left, top = max(left, round(crop.left * x)), max(top, round(crop.top * y))
        right, bottom = min(right, round(crop.right * x)), min(bottom, round(crop.bottom * y))
    if left >= right or top >= bottom:
        raise InputError(source, f"The crop leaves nothing of this {width} x {height} picture; change --crop.")
    return left, top, right, bottom


def check_size(width: int, height: int, source: str | PathLike[str]) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(source, f"{width} x {height} pixels is above the limit of {MAX_PIXELS:,}; shrink it.")


def to_8_bit(pixels: np.ndarray, black: float, white: float) -> Image.Image:
    scaled = (np.nan_to_num(pixels.astype(np.float32), nan=black) - black) * (255 / ((white - black) or 1))
    return Image.fromarray(np.clip(scaled, 0, 255).round().astype(np.uint8))


def white_level(pixels: np.ndarray) -> int:
    """Of 16-bit data, which often holds only 8, 10, 12 or 14 bits, and does not say so. Marks may be drawn whiter."""
    brightest = pixels.max(initial=0, where=pixels < 65535)
    return next((top for bits in (8, 10, 12, 14) if brightest <= (top := 2**bits - 1)), 65535)
