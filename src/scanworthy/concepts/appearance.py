"""How the anatomy looks, measured on the pixels: no network is asked, so no other look can fool one."""

from dataclasses import dataclass

import numpy as np

_LEAST_SIDE = 48
_BEAMS, _DEPTHS = np.linspace(-0.85, 0.85, 48), np.linspace(0, 1, 16)[:, None]
_SHADOW_ECHO = 0.7  # Of the echo along the clearer beams.
_CLIPPED = 240
USUAL_SHARES = (0.01, 0.5, 0.99)


@dataclass(frozen=True)
class Appearance:
    """`sharpness` is fine detail over coarse, along the beam. `noise` is grain over `brightness`, the mean grey level.

    `clipped` is the share that is white, and `shadow` the share of the echo that beams lose. That is None without an
    outline round a region.
    """

    sharpness: float
    noise: float
    brightness: float
    clipped: float
    shadow: float | None


def measure(pixels: np.ndarray, ellipse: np.ndarray | None, is_region: bool) -> Appearance:
    """On a model's canvas, round the `ellipse` (x, y, long, short, angle in radians), or over the middle."""
    height, width = pixels.shape
    x, y, long, short, angle = (width / 2, height / 2, 0.7 * height, 0.7 * height, 0) if ellipse is None else ellipse
    sides = ellipse_sides(long, short, angle)
    reach = np.maximum(sides, _LEAST_SIDE) / 2
    (left, top), (right, bottom) = (np.maximum(0, (x, y) + side * reach).astype(int) for side in (-1, 1))
    part = pixels[top:bottom, left:right].astype(np.float32)
    brightness = float(part.mean())
    # Speckle is drawn out across the beam and noise is not, so noise is what changes in both directions at once.
    grain = _curvature(_curvature(part, 1).T, 1)
    noise = float(np.abs(grain).mean()) / 6
    along = part[:, :-3] + part[:, 1:-2] + part[:, 2:-1] + part[:, 3:]
    fine, coarse = (float(np.abs(_curvature(along, lag)).mean()) for lag in (1, 4))
    return Appearance(
        fine / (coarse + 1e-3),
        noise / (brightness + 1),
        brightness,
        float((part >= _CLIPPED).mean()),
        _shadow(pixels, x, y, *sides / 2) if is_region and ellipse is not None else None,
    )


def ellipse_sides(long: float, short: float, angle: float) -> np.ndarray:
    """The width and height of the box round an ellipse that is turned by `angle` radians."""
    return np.hypot(long * np.array([np.cos(angle), np.sin(angle)]), short * np.array([np.sin(angle), np.cos(angle)]))


def _curvature(values: np.ndarray, lag: int) -> np.ndarray:
    return values[: -2 * lag] - 2 * values[lag:-lag] + values[2 * lag :]


def _shadow(pixels: np.ndarray, x: float, y: float, across: float, down: float) -> float:
    """Fluid is dark too, but the wall behind it echoes. Behind a shadow, nothing in the far half does."""
    rows, columns = (y + down * _DEPTHS * np.sqrt(1 - _BEAMS**2)).astype(int), (x + across * _BEAMS).astype(int)
    samples = pixels[rows.clip(0, pixels.shape[0] - 1), columns.clip(0, pixels.shape[1] - 1)]
    echoes = np.convolve(np.sort(samples, axis=0)[-3:].mean(axis=0), np.ones(3) / 3, "valid")
    return float(np.clip(1 - echoes / (_SHADOW_ECHO * np.sort(echoes)[3 * len(echoes) // 4] + 1), 0, 1).mean())
