"""What is said of one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scanworthy.concepts import Axes
from scanworthy.fetal.criteria import Criterion

BIOMETRY_PLANES = ("head", "abdomen", "femur")
PLANES = (*BIOMETRY_PLANES, "thorax")


@dataclass(frozen=True)
class Result:
    """A frame's plane, and what applies to that plane; the rest is None. `reason` says why a frame is `other`.

    Lengths and `points` (the ends of the long axis, then of any short one) are on the stored picture's own grid.
    `axes` and `landmarks` are on the picture as a viewer shows it: after any crop, with square pixels.
    A plane is `brief` if it passes too quickly in a clip to count.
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
    pane: int | None = None
    p_plane: float | None = None
    reason: str = ""
    brief: bool = False
    biometry_mm: Mapping[str, float] = field(default_factory=dict, hash=False)
    landmarks: Mapping[str, list[tuple[float, float]]] = field(default_factory=dict, repr=False, hash=False)
