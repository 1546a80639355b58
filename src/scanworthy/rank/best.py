"""Choosing a clip's best frames, from a few bytes kept for each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from scanworthy.images.frame import Frame
from scanworthy.rank.ranker import Ranker, Score

_SAME_GREY_LEVELS = 0.3  # Above what a codec adds to a held picture, below live speckle.
_ALIKE_GREY_LEVELS = 1.0
_FROZEN_FRAMES = 5
_APART_S = 0.5
_ASSUMED_FRAMES_PER_S = 30


@dataclass(frozen=True, eq=False)
class Moment:
    """A frame's score and a 16 x 16 sketch of it. Frames of one `hold` show the same picture."""

    score: Score
    sketch: np.ndarray
    hold: int


def watch(frames: Iterable[Frame], ranker: Ranker) -> list[Moment]:
    moments, held, hold = [], None, -1
    for frame in frames:
        grey = frame.picture.convert("L")
        # Sampled and not averaged, since speckle is what tells a steady probe from a frozen screen.
        speckle = np.asarray(grey.resize((96, 96), Image.Resampling.NEAREST))
        if held is None or _difference(speckle, held) > _SAME_GREY_LEVELS:
            held, hold = speckle, hold + 1
        sketch = np.asarray(grey.resize((16, 16), Image.Resampling.BOX))
        moments.append(Moment(replace(ranker.score_frame(replace(frame, picture=grey)), passes=()), sketch, hold))
    return moments


def frozen(moments: Sequence[Moment]) -> np.ndarray:
    """Which frames are held for much longer than most: a video may repeat every frame to match its rate."""
    holds = np.array([moment.hold for moment in moments])
    lengths = np.bincount(holds)
    usual = np.sort(lengths)[(len(lengths) - 1) // 2] if len(lengths) > 1 else 1
    return lengths[holds] >= max(_FROZEN_FRAMES, 3 * usual)


def choose(moments: Sequence[Moment], top: int) -> list[int]:
    """Up to `top` live, familiar frames, best first, each apart from the others in time and in look."""
    times_s = np.array([moment.score.time_s for moment in moments], dtype=float)
    if np.isnan(times_s).any():
        times_s = np.arange(len(moments)) / _ASSUMED_FRAMES_PER_S
    apart_s = min(_APART_S, np.ptp(times_s) / (2 * top))
    usable = ~frozen(moments) & ~np.array([moment.score.unfamiliar for moment in moments])
    chosen: list[int] = []
    for index in sorted(np.flatnonzero(usable).tolist(), key=lambda index: -moments[index].score.score):
        if len(chosen) < top and all(
            abs(times_s[index] - times_s[other]) >= apart_s
            and _difference(moments[index].sketch, moments[other].sketch) > _ALIKE_GREY_LEVELS
            for other in chosen
        ):
            chosen.append(index)
    return chosen


def _difference(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.abs(a.astype(np.int16) - b).mean())
