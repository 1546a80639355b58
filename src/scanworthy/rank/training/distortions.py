"""RankIQA's synthetic distortions, whose order of quality is known without labels."""

import io

import numpy as np
from PIL import Image, ImageFilter

_STRENGTHS = (1, 2, 4)


def ladder(picture: Image.Image, rng: np.random.Generator) -> list[Image.Image]:
    """The picture, then ever worse copies by one of blur, noise and JPEG compression."""
    grey, distort = picture.convert("L"), (_blurred, _noisy, _compressed)[rng.integers(3)]
    return [grey, *(distort(grey, strength) for strength in _STRENGTHS)]


def _blurred(grey: Image.Image, strength: int) -> Image.Image:
    return grey.filter(ImageFilter.GaussianBlur(strength * max(grey.size) / 300))


def _noisy(grey: Image.Image, strength: int) -> Image.Image:
    noise = np.random.default_rng(0).normal(0, 6 * strength, grey.size[::-1])
    return Image.fromarray((np.asarray(grey) + noise).clip(0, 255).astype(np.uint8))


def _compressed(grey: Image.Image, strength: int) -> Image.Image:
    grey.save(buffer := io.BytesIO(), "JPEG", quality=24 // strength)
    return Image.open(buffer)
