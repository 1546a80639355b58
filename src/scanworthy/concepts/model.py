"""Running a trained concept model on a picture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from scanworthy.concepts.schema import OTHER, Schema
from scanworthy.images.frames.preprocessing import is_blank, letterboxed
from scanworthy.models.folder import GRAPH, read_model, using_manifest
from scanworthy.models.runtime import Runtime, onnx_runtime

KIND = "concepts"
_SURE, _CUT_OFF, _SLACK = 0.9, 0.75, 1.35


@dataclass(frozen=True)
class Axes:
    """The ellipse or line that fits a structure, in the picture's pixels. `angle_deg` runs clockwise from the right."""

    x: float
    y: float
    long_px: float
    short_px: float
    angle_deg: float

    def points(self) -> list[tuple[float, float]]:
        """The caliper points: both ends of the long axis, then both ends of the short one."""
        cos, sin = math.cos(math.radians(self.angle_deg)), math.sin(math.radians(self.angle_deg))
        halves = (self.long_px * cos / 2, self.long_px * sin / 2), (-self.short_px * sin / 2, self.short_px * cos / 2)
        return [(self.x + side * across, self.y + side * down) for across, down in halves for side in (-1, 1)]


@dataclass(frozen=True, eq=False)
class Reading:
    """`conclusion` is OTHER for a picture that is blank or unlike those the model learnt from.

    `axes` holds the structures that were found. Every property runs from 0 to 1.
    """

    conclusion: str
    chances: Mapping[str, float]
    properties: Mapping[str, float]
    axes: Mapping[str, Axes]
    size: tuple[int, int]
    _masks: Mapping[str, np.ndarray] = field(repr=False)
    _box: tuple[float, float, float, float] = field(repr=False)

    def mask(self, structure: str) -> np.ndarray:
        """Where the structure lies, (height, width) on the picture's own pixels."""
        soft = Image.fromarray(self._masks[structure]).resize(self.size, Image.Resampling.BICUBIC, self._box)
        return (np.asarray(soft) > 0.5) & (structure in self.axes)


@dataclass(frozen=True, eq=False)
class Model:
    runtime: Runtime
    schema: Schema
    canvas: tuple[int, int]
    familiar_distance: float

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Model":
        """A folder written by `concepts train`."""
        manifest, graphs = read_model(Path(folder), KIND)
        with using_manifest(folder):
            return cls(
                onnx_runtime(graphs[GRAPH], threads=1),
                Schema.from_manifest(manifest["schema"]),
                tuple(manifest["preprocessing"]["canvas"]),
                manifest["calibration"]["familiar_distance"],
            )

    def read(self, picture: Image.Image) -> Reading:
        inputs, schema = letterboxed(picture, self.canvas), self.schema
        out = {name: values[0] for name, values in self.runtime(inputs).items()}
        conclusion = schema.conclusions[out["chances"].argmax()]
        properties = dict(zip(schema.properties, out["features"].tolist(), strict=True))
        # Anatomy that is surely there and partly out of view is odd for a known reason, and deserves its low score.
        cut_off = properties.get(f"{conclusion}_visible", 0) > _SURE and properties[f"{conclusion}_in_view"] < _CUT_OFF
        limit = self.familiar_distance * (_SLACK if cut_off else 1)
        familiar = out["distances"] <= limit and not is_blank(inputs["pixels"])
        extent = inputs["extent"][0]
        corner, scale = (self.canvas - extent) // 2, float(max(picture.size) / extent.max())
        axes = {
            name: Axes(*(scale * (row[:4] - [*corner, 0, 0])).tolist(), math.degrees(row[4]))  # type: ignore[call-arg]
            for name, row in zip(schema.structures, out["axes"], strict=True)
            if row[2]
        }
        cells = out["masks"].shape[2] / self.canvas[0]
        return Reading(
            conclusion if familiar else OTHER,
            dict(zip(schema.conclusions, out["chances"].tolist(), strict=True)),
            properties,
            axes,
            picture.size,
            dict(zip(schema.structures, out["masks"], strict=True)),
            tuple((cells * np.concatenate([corner, corner + extent])).tolist()),
        )
