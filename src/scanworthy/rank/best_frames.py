"""Choosing a clip's best frames, from a few bytes kept for each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from scanworthy.images.frames.frame import Frame
from scanworthy.images.frames.freezes import difference, frozen_frames, with_freeze_numbers
from scanworthy.rank.ranker import Ranker, Score

_ALIKE_GREY_LEVELS = 1.0
_APART_S = 0.5
_ASSUMED_FRAMES_PER_S = 30


@dataclass(frozen=True, eq=False)
class Moment:
    """A frame's score and a 16 x 16 sketch of it. Frames of one `hold` show the same picture."""

    score: Score
    sketch: np.ndarray
    hold: int


def watch(frames: Iterable[Frame], ranker: Ranker) -> list[Moment]:
    moments = []
    for frame, hold in with_freeze_numbers(frames):
        sketch = np.asarray(frame.picture.resize((16, 16), Image.Resampling.BOX))
        moments.append(Moment(replace(ranker.score_frame(frame), passes=(), properties={}, effects={}), sketch, hold))
    return moments


def frozen(moments: Sequence[Moment]) -> np.ndarray:
    return frozen_frames([moment.hold for moment in moments])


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
            and difference(moments[index].sketch, moments[other].sketch) > _ALIKE_GREY_LEVELS
            for other in chosen
        ):
            chosen.append(index)
    return chosen
