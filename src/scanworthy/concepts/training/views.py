"""A training picture as another scanner and sonographer might have shown it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from scanworthy.concepts.training.bottleneck import CELL
from scanworthy.concepts.training.dataset import Case

CANVAS = (256, 192)
Y, X = np.indices(CANVAS[::-1], dtype=np.float32) + 0.5


@dataclass(frozen=True, eq=False)
class View:
    """On the canvas: `pixels` from 0 to 1, what lies `inside` the picture, and each drawn structure's mask.

    `in_view` is the share of each structure's outline that was kept, and `landmarks` are discs as a Case has them.
    """

    pixels: np.ndarray
    inside: np.ndarray
    masks: dict[int, np.ndarray]
    in_view: dict[int, float]
    landmarks: dict[int, np.ndarray]


def draw_view(case: Case, rng: np.random.Generator, zoom: float = 1.0, wander: float = 0.0) -> View:
    """Turned, mirrored, scaled and shifted; at times far zoomed out, or partly out of view."""
    source = np.array(case.picture.size)
    aspect = source[0] / source[1] if rng.uniform() < 0.6 else rng.uniform(0.9, 1.9)
    extent = np.array([aspect, 1]) * min(CANVAS[0] / aspect, CANVAS[1])
    scale = zoom * np.sqrt(np.prod(extent / source))
    scale *= rng.uniform(0.4, 0.8) if zoom == 1 and rng.uniform() < 0.12 else np.exp(rng.uniform(-0.22, 0.14))
    angle = rng.uniform(-np.pi, np.pi) if rng.uniform() < 0.12 + wander else rng.normal(0, 0.17)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = scale * turn * (rng.choice([-1, 1]), 1) * np.exp(rng.uniform(-0.07, 0.07, 2))
    shift = rng.normal(0, 0.04, 2) + rng.uniform(-wander, wander, 2) * zoom
    if rng.uniform() < 0.14:
        shift[rng.integers(2)] += rng.choice([-1, 1]) * rng.uniform(0.15, 0.45)
    offset = np.array(CANVAS) / 2 + shift * extent - matrix @ (source / 2)
    inverse = np.linalg.inv(matrix)

    def placed(image: Image.Image) -> np.ndarray:
        terms = np.column_stack([inverse, -inverse @ offset]).ravel().tolist()
        return (
            np.asarray(image.transform(CANVAS, Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR), np.float32)
            / 255
        )

    inside = (np.abs(X - CANVAS[0] / 2) < extent[0] / 2) & (np.abs(Y - CANVAS[1] / 2) < extent[1] / 2)
    if rng.uniform() < 0.12 + wander:
        inside &= _sector(rng)
    blur = max(0.0, 0.4 / scale - 0.45) + (rng.uniform(0, 1.1) if rng.uniform() < 0.25 else 0)
    picture = case.picture.filter(ImageFilter.GaussianBlur(float(blur))) if blur > 0.2 else case.picture
    in_view = {}
    for index, mask in case.masks.items():
        solid = np.asarray(mask)[::2, ::2] > 127
        outline = 2 * np.argwhere(solid & ~ndimage.binary_erosion(solid))[:, ::-1] @ matrix.T + offset
        kept = ndimage.map_coordinates(inside, outline.T[::-1], order=0)
        in_view[index] = float(kept.mean()) if len(kept) else 1.0
    masks = {index: placed(mask) * inside for index, mask in case.masks.items()}
    landmarks = {
        index: np.column_stack([discs[:, :2] @ matrix.T + offset, scale * discs[:, 2]])
        for index, discs in case.landmarks.items()
    }
    return View(placed(picture) * inside, inside, masks, in_view, landmarks)


def _sector(rng: np.random.Generator) -> np.ndarray:
    apex = CANVAS[1] * rng.uniform(0, 0.8) * rng.integers(2)
    spread, depth = np.tan(rng.uniform(0.5, 0.85)), apex + CANVAS[1] * rng.uniform(0.95, 1.2)
    return (np.abs(X - CANVAS[0] / 2) < spread * (Y + apex)) & (np.hypot(X - CANVAS[0] / 2, Y + apex) < depth)


def cells(mask: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(mask.astype(np.float32, copy=False)).reduce(CELL))


def smooth_noise(rng: np.random.Generator, across: float, down: float | None = None) -> np.ndarray:
    """With an SD of about 1, and knots this many pixels apart."""
    shape = 2 + int(CANVAS[1] / (down or across)), 2 + int(CANVAS[0] / across)
    knots = rng.standard_normal(shape, dtype=np.float32)
    return np.asarray(Image.fromarray(knots).resize(CANVAS, Image.Resampling.BICUBIC))


def smoothed(values: np.ndarray, sd: float) -> np.ndarray:
    """A wide Gaussian, worked out on the cells."""
    coarse = ndimage.gaussian_filter(cells(values), sd / CELL)
    return np.asarray(Image.fromarray(coarse).resize(CANVAS, Image.Resampling.BILINEAR))


def draw_shadow(region: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much light is lost at each pixel: to a rib's wedge or band through `region`, or to depth."""
    weights = region.ravel().astype(np.float64) + 1e-9
    at = rng.choice(weights.size, p=weights / weights.sum())
    x, y, soft = X.flat[at], Y.flat[at], np.exp(rng.uniform(-1, 2.6))
    if rng.uniform() < 0.15:
        depth = (Y - y) if rng.uniform() < 0.7 else rng.uniform(12, 45) - np.abs(Y - y)
    else:
        widening, tilt = rng.uniform(0, 0.3) * rng.integers(2), rng.normal(0, 0.2) * rng.integers(2)
        across = rng.uniform(6, 55) + widening * (Y - y) - np.abs(X - x - tilt * (Y - y))
        depth = np.minimum(across, Y - y + rng.uniform(5, 200))
    return (rng.uniform(0.55, 1) * np.clip(0.5 + depth / (2 * soft), 0, 1)).astype(np.float32)


def finish(pixels: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another gain, grey curve and grain, at times far too much of one, and what scanners burn in; as uint8."""
    fault = rng.uniform()
    if fault < 0.08:
        pixels = ndimage.gaussian_filter(pixels, rng.uniform(1, 3), truncate=2.5)
    elif rng.uniform() < 0.2:
        pixels = np.abs(pixels + rng.uniform(0, 1) * (pixels - ndimage.uniform_filter(pixels, 3)))
    gain = rng.uniform(-1.5, 1.4) if 0.08 <= fault < 0.2 else rng.normal(0, 0.18)
    pixels = np.maximum(pixels, 0) ** np.float32(np.exp(rng.normal(0, 0.2)))
    pixels *= np.exp(gain + rng.normal(0, 0.25) * (Y[:, :1] / CANVAS[1] - 0.5))
    if 0.2 <= fault < 0.3:
        pixels = np.abs(pixels + inside * rng.uniform(0.02, 0.12) * smooth_noise(rng, rng.uniform(1, 1.6)))
    elif rng.uniform() < 0.25:
        pixels *= 1 + rng.uniform(0, 0.15) * rng.standard_normal(pixels.shape, dtype=np.float32)
    pixels += inside * rng.uniform(0, 0.15) * (rng.uniform() < 0.2)
    picture = Image.fromarray((255 * pixels).clip(0, 255).astype(np.uint8))
    if rng.uniform() < 0.25:
        write_on(picture, int(rng.integers(1, 8)), rng)
    return np.asarray(picture)


def with_calipers(pixels: np.ndarray, anatomy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As a sonographer leaves them: crosses at the ends of the anatomy, and a dotted line or outline."""
    solid = anatomy > 0.5
    if len(rim := np.argwhere(solid & ~ndimage.binary_erosion(solid))[:, ::-1]) < 8:
        return pixels
    ends = rim[np.argsort(rim @ (1, rng.normal(0, 0.3)))[[0, -1]]]
    dots = np.linspace(ends[0], ends[1], 30) if rng.uniform() < 0.5 else rim[rng.uniform(size=len(rim)) < 0.3]
    crosses = [end + step * np.eye(2) for end in ends for step in (-2, -1, 0, 1, 2)]
    ImageDraw.Draw(picture := Image.fromarray(pixels).copy()).point(
        np.vstack([dots, *crosses]).ravel().tolist(), rng.uniform(0.6, 1)
    )
    return np.asarray(picture)


def write_on(picture: Image.Image, count: int, rng: np.random.Generator) -> None:
    """Marks like lettering and measuring lines."""
    pen = ImageDraw.Draw(picture)
    for _ in range(count):
        start, shade = rng.uniform(0, CANVAS), int(rng.integers(130, 256))
        if rng.uniform() < 0.25:
            points = np.linspace(start, rng.uniform(0, CANVAS), 30)
        else:
            points = start + rng.uniform(0, (rng.uniform(5, 50), 4), (50, 2))
        pen.point(points.ravel().tolist(), fill=shade)
