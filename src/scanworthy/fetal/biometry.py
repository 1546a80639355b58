"""The usual measures of a fetus, in millimetres, from the ellipse or line that fits its outline."""

import math

from scanworthy.concepts import Axes

MEASURES = ("hc", "bpd", "ofd", "ac", "fl")


def measure(plane: str, axes: Axes, pixel_mm: float) -> dict[str, float]:
    long, short = axes.long_px * pixel_mm, axes.short_px * pixel_mm
    return {
        "head": {"hc": perimeter(long, short), "bpd": short, "ofd": long},
        "abdomen": {"ac": perimeter(long, short)},
        "femur": {"fl": long},
    }[plane]


def perimeter(long: float, short: float) -> float:
    """Of an ellipse with these whole axes, by Ramanujan's second formula."""
    h = ((long - short) / (long + short)) ** 2
    return math.pi * (long + short) / 2 * (1 + 3 * h / (10 + math.sqrt(4 - 3 * h)))
