"""Faults, and harmless changes, made to a real picture. None shares code with the training's own."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage


def _picture(pixels):
    return Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8))


def noise(picture, result, rng):
    return _picture(np.asarray(picture) + rng.normal(0, 25, picture.size[::-1]))


def blur(picture, result, rng):
    return picture.filter(ImageFilter.GaussianBlur(picture.width / 150))


def saturated_gain(picture, result, rng):
    return _picture(3.0 * np.asarray(picture))


def low_gain(picture, result, rng):
    return _picture(0.3 * np.asarray(picture))


def erased_landmarks(picture, result, rng):
    """All that the outline holds, or a femur's outer fifths, becomes speckle as bright as the tissue."""
    axes, (down, across) = result.axes, np.indices(picture.size[::-1])
    place = ((across - axes.x) + 1j * (down - axes.y)) * np.exp(-1j * np.radians(axes.angle_deg))
    along, aside = np.abs(place.real) / (axes.long_px / 2), np.abs(place.imag) / (axes.short_px / 2)
    is_femur = result.plane == "femur"
    hole = (along > 0.6) & (along < 1.3) & (aside < 2.5) if is_femur else np.hypot(along, aside) < 0.82
    pixels, soft = np.asarray(picture), ndimage.gaussian_filter(hole.astype(float), 6 if is_femur else 2)
    speckle = ndimage.gaussian_filter(rng.rayleigh(0.8, pixels.shape), (0.6, 1.4)) * np.median(pixels[hole])
    return _picture(pixels + soft * (speckle - pixels))


def shadow(picture, result, rng):
    pixels, axes = np.array(picture), result.axes
    pixels[:, max(0, round(axes.x - axes.long_px / 6)) : round(axes.x + axes.long_px / 6)] //= 5
    return Image.fromarray(pixels)


def shift(picture, result, rng):
    return picture.rotate(0, translate=(round(0.4 * picture.width), 0))


def margins(picture, result, rng):
    return picture.crop((-300, -120, picture.width + 220, picture.height + 160))


def margins_and_text(picture, result, rng):
    pen = ImageDraw.Draw(screen := margins(picture, result, rng))
    pen.rectangle((0, 0, screen.width, 50), 60)
    pen.text((10, 12), "SURNAME, Name   ID 0012345   12.03.2021 10:41   C5-1 / OB", 255, font_size=20)
    for line in range(9):
        pen.text((15, 120 + 26 * line), f"Gn {line}  MI 1.{line}  TIb 0.{line}", 230, font_size=16)
    screen.paste(Image.linear_gradient("L").resize((14, 200)), (screen.width - 40, 130))
    return screen


def oblong_pixels(picture, result, rng):
    """As a viewer shows a file that stores three pixels for every four across."""
    return picture.resize((picture.width * 3 // 4, picture.height)).resize(picture.size)


FAULTS = (noise, blur, saturated_gain, low_gain, erased_landmarks, shadow, shift)
HARMLESS = (margins, margins_and_text, oblong_pixels)
