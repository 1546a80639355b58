"""What the browser's viewer is sent of a volume: layers of bytes, each with its own place in millimetres.

Stored, it is gzip of: the header's length (4 bytes, little endian), the header as JSON, and each layer's bytes.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from isal import igzip

from scanworthy.images.volumes.volume import Volume

FORMAT_VERSION = 1
SCAN = "scan"
HEADERS = {"Content-Encoding": "gzip", "Content-Type": "application/octet-stream"}
HEADROOM = 1.6  # How far above white the bytes reach. web/static/scene.js holds this too.
_MOST_VOXELS = 2**25


@dataclass(frozen=True, eq=False)
class Layer:
    """uint8 `values` along an upright scan's axes, whose first voxel is at 0 mm.

    With an `axis`, it is drawn only in the planes across that one.
    """

    name: str
    values: np.ndarray
    first_mm: Sequence[float]
    step_mm: Sequence[float]
    axis: int | None = None

    def nearest(self, other: Layer) -> np.ndarray:
        """Its values at another layer's voxels; beyond its edge, those of the edge."""
        values = self.values
        for axis, count in enumerate(other.values.shape):
            places_mm = other.first_mm[axis] + other.step_mm[axis] * np.arange(count) - self.first_mm[axis]
            values = values.take(np.round(places_mm / self.step_mm[axis]).astype(int), axis, mode="clip")
        return values


@dataclass(frozen=True, eq=False)
class Scene:
    """`facts` hold `centre_mm`, and whatever else its page needs."""

    layers: Sequence[Layer]
    facts: dict[str, Any]

    def packed(self) -> bytes:
        # Each layer keeps the order that it has in memory, since a transposing copy costs more than all the rest.
        orders = [np.argsort([-abs(stride) for stride in layer.values.strides]).tolist() for layer in self.layers]
        described = [
            vars(layer) | {"values": None, "shape": layer.values.shape, "order": order}
            for layer, order in zip(self.layers, orders, strict=True)
        ]
        fields = {"format": FORMAT_VERSION, "facts": self.facts, "layers": described}
        header = json.dumps(fields, default=lambda array: array.tolist()).encode()
        bodies = (layer.values.transpose(order).tobytes() for layer, order in zip(self.layers, orders, strict=True))
        return igzip.compress(b"".join([len(header).to_bytes(4, "little"), header, *bodies]), 1, mtime=0)

    @classmethod
    def unpacked(cls, packed: bytes) -> Scene:
        data = igzip.decompress(packed)
        start = 4 + int.from_bytes(data[:4], "little")
        fields, layers = json.loads(data[4:start]), []
        for described in fields["layers"]:
            shape, order = described.pop("shape"), described.pop("order")
            values = np.frombuffer(data, np.uint8, math.prod(shape), start).reshape([shape[axis] for axis in order])
            layers.append(Layer(**described | {"values": values.transpose(np.argsort(order))}))
            start += values.size
        return cls(layers, fields["facts"])


def as_bytes(shares_of_white: np.ndarray) -> np.ndarray:
    """As square roots, so that the air's faint signal keeps many levels. The argument is overwritten."""
    np.clip(shares_of_white, 0, HEADROOM, out=shares_of_white)
    np.sqrt(shares_of_white, out=shares_of_white)
    shares_of_white *= 255 / math.sqrt(HEADROOM)
    shares_of_white += 0.5
    return shares_of_white.astype(np.uint8)


def scan_layer(upright: Volume, box: np.ndarray, white: float) -> Layer:
    """The voxels in `box` (3, 2). Of a very large scan, every second one on its finest axes."""
    spacing_mm, steps = np.array(upright.grid.spacing_mm), np.ones(3, int)
    first, last = np.clip(np.round(box).T, 0, np.array(upright.voxels.shape) - 1).astype(int)
    while np.prod((last - first) // steps + 1) > _MOST_VOXELS:
        steps[np.argmin(spacing_mm * steps)] += 1
    part = upright.voxels[tuple(map(slice, first, last + 1, steps, strict=True))]
    return Layer(SCAN, as_bytes(part / np.float32(white)), (first * spacing_mm).tolist(), (steps * spacing_mm).tolist())
