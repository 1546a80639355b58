"""PNG, JPEG, TIFF, BMP, GIF and WebP through Pillow, and arrays. A file with several pages is a clip."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps, ImageSequence

from scanworthy.errors import UsageError
from scanworthy.images.frames.frame import Stored, check_size, to_8_bit, white_level

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")


def read_pages(path: Path) -> Iterator[Stored]:
    with _opened(path) as image:
        check_size(*image.size, path)
        # A camera's JPEG can hold a preview as a second page.
        if not getattr(image, "is_animated", False) or image.format == "MPO":
            yield Stored(as_viewed(_deep_colour(path, image) or image))
            return
        white = None
        if image.mode.startswith("I;16"):  # One scale for the whole clip.
            white = max(white_level(np.asarray(page)) for page in _pages(image, path))
        elapsed_ms = 0.0
        for index, page in enumerate(_pages(image, path)):
            page.load()
            lasts_ms = page.info.get("duration")
            yield Stored(as_viewed(page, white), index, elapsed_ms / 1000 if lasts_ms or elapsed_ms else None)
            elapsed_ms += lasts_ms or 0


def _opened(path: Path) -> ImageFile.ImageFile:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(path, formats=_FORMATS)


def _pages(image: Image.Image, path: Path) -> Iterator[Image.Image]:
    for page in ImageSequence.Iterator(image):
        check_size(*page.size, path)
        yield page


def _deep_colour(path: Path, image: ImageFile.ImageFile) -> Image.Image | None:
    """A 16-bit colour PNG. Pillow keeps only each value's high byte, which is nearly empty in 12-bit data."""
    if image.format != "PNG" or image.tile[0][3] != "RGB;16B":
        return None
    with _opened(path) as low:
        low.tile = [tile._replace(args="RGB;16L") for tile in low.tile]
        pixels = 256 * np.asarray(image).astype(np.uint16) + np.asarray(low)
    return to_8_bit(pixels, 0, white_level(pixels))


def as_viewed(image: Image.Image, white: int | None = None) -> Image.Image:
    """Upright, 8-bit, on black where it is transparent, and with none of the file's metadata."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Pillow's own conversion would clip these to white.
        return to_8_bit(pixels := np.asarray(image), 0, white or white_level(pixels))
    if image.mode in ("I", "F"):
        pixels = np.asarray(image)
        return to_8_bit(pixels, np.nanmin(pixels), np.nanmax(pixels))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    image = image if image.mode == "L" else image.convert("RGB")
    image.info.clear()
    return image


def from_array(pixels: np.ndarray) -> Image.Image:
    """(height, width), or with 1, 3 or 4 channels last: uint8, uint16, or floats from 0 to 1."""
    pixels = pixels[..., 0] if pixels.ndim == 3 and pixels.shape[2] == 1 else pixels
    if not pixels.size or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))):
        raise UsageError(f"An image is (height, width) or (height, width, 3), not {pixels.shape}.")
    if pixels.dtype == np.uint8:
        return as_viewed(Image.fromarray(pixels))
    if pixels.dtype == np.uint16:
        return as_viewed(to_8_bit(pixels, 0, white_level(pixels)))
    if pixels.dtype.kind == "f" and pixels.min() >= -0.5 and pixels.max() <= 1.5:
        return as_viewed(to_8_bit(pixels, 0, 1))
    raise UsageError(f"The white of this {pixels.dtype} array is unknown; give uint8, uint16, or floats from 0 to 1.")
