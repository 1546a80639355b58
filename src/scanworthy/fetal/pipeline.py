"""Stills and clips, frame by frame."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from os import PathLike
from pathlib import Path

from scanworthy.concepts import OTHER, Axes, Model
from scanworthy.errors import InputError
from scanworthy.fetal.criteria import Criterion, judge, score
from scanworthy.images.frames.frame import Crop, Frame
from scanworthy.images.frames.freezes import frozen_frames, with_freeze_numbers
from scanworthy.images.frames.pictures import Picture, frames_of, listed
from scanworthy.models.folder import SHIPPED

SHIPPED_MODEL = SHIPPED / "fetal"
PLANES = ("head", "abdomen", "femur", "thorax")
_OUTLINED = PLANES[:3]


@dataclass(frozen=True)
class Result:
    """A frame's plane, and what applies to that plane; the rest is None.

    Lengths and `points` (the ends of the long axis, then of any short one) are on the stored picture's own grid.
    `axes` is on the picture as it was judged: cropped, with square pixels.
    """

    plane: str
    frame: int | None = None
    time_s: float | None = None
    frozen: bool = False
    score: float | None = None
    p_transthalamic: float | None = None
    long_axis_px: float | None = None
    short_axis_px: float | None = None
    magnification: float | None = None
    angle_deg: float | None = None
    axes: Axes | None = None
    criteria: tuple[Criterion, ...] = ()
    properties: Mapping[str, float] = field(default_factory=dict, repr=False, hash=False)
    points: tuple[tuple[float, float], ...] = ()


def load_model(folder: str | PathLike[str]) -> Model:
    model = Model.load(folder)
    planes, structures = set(model.schema.conclusions), set(model.schema.structures)
    if not planes <= {*PLANES, OTHER} or not planes & set(_OUTLINED) <= structures:
        raise InputError(folder, f"A fetal model concludes among {', '.join(PLANES)}, and outlines the first three.")
    return model


_shipped_model = cache(load_model)


def check(
    images: Picture | Iterable[Picture], *, model: Model | str | Path | None = None, crop: str | None = None
) -> list[Result]:
    """A result for each still and each frame of a clip, in order. A bad file raises InputError."""
    if not isinstance(model, Model):
        model = _shipped_model(SHIPPED_MODEL) if model is None else load_model(model)
    box = Crop.parse(crop) if crop else None
    return [result for image in listed(images) for result in check_frames(frames_of(image, box), model)]


def check_frames(frames: Iterable[Frame], model: Model) -> Iterator[Result]:
    """The frames of one still or clip."""
    results, holds = zip(*((_judge(frame, model), hold) for frame, hold in with_freeze_numbers(frames)), strict=True)
    return (replace(result, frozen=bool(frozen)) for result, frozen in zip(results, frozen_frames(holds), strict=True))


def _judge(frame: Frame, model: Model) -> Result:
    reading = model.read(frame.picture)
    plane, properties, axes = reading.conclusion, reading.properties, reading.axes.get(reading.conclusion)
    if plane == OTHER or (plane in _OUTLINED and axes is None):
        return Result(OTHER, frame.index, frame.time_s)
    judged = judge(plane, properties)
    ends = axes.points()[: 2 if plane in model.schema.lines else 4] if axes else []
    points = tuple(frame.stored_point(*end) for end in ends)
    return Result(
        plane,
        frame.index,
        frame.time_s,
        score=score(judged, reading.chances[plane]),
        p_transthalamic=properties.get("transthalamic") if plane == "head" else None,
        long_axis_px=math.dist(*points[:2]) if points else None,
        short_axis_px=math.dist(*points[2:]) if points[2:] else None,
        magnification=axes.long_px / frame.picture.width if axes else None,
        angle_deg=abs(axes.angle_deg) if axes else None,
        axes=axes,
        points=points,
        criteria=tuple(judged),
        properties=properties,
    )
