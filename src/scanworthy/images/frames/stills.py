"""PNG, JPEG, TIFF, BMP, GIF and WebP through Pillow, and arrays. A file with several pages is a clip."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from scanworthy.errors import UsageError
from scanworthy.images.frames.frame import Frame, check_size, to_8_bit

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")


def read_pages(path: Path) -> Iterator[Frame]:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(path, formats=_FORMATS)
    with image:
        # A camera's JPEG can hold a preview as a second page.
        if not getattr(image, "is_animated", False) or image.format == "MPO":
            check_size(*image.size, path)
            yield Frame(as_viewed(image))
            return
        for index, page in enumerate(ImageSequence.Iterator(image)):
            check_size(*page.size, path)
            yield Frame(as_viewed(page), index)


def as_viewed(image: Image.Image) -> Image.Image:
    """Upright, 8-bit, on black where it is transparent, and with none of the file's metadata."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Pillow's own conversion would clip these to white.
        return to_8_bit(np.asarray(image), 0, 65535)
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
        return as_viewed(to_8_bit(pixels, 0, 65535))
    if pixels.dtype.kind == "f" and pixels.min() >= -0.5 and pixels.max() <= 1.5:
        return as_viewed(to_8_bit(pixels, 0, 1))
    raise UsageError(f"The white of this {pixels.dtype} array is unknown; give uint8, uint16, or floats from 0 to 1.")
