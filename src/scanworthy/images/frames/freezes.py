"""Telling a frozen screen from a steady probe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from scanworthy.images.frames.frame import Frame

_SAME_GREY_LEVELS = 0.3  # Above what a codec adds to a held picture between key frames, below live speckle.
_ALIKE_GREY_LEVELS = 1.0  # Between sketches.
_BLACK = 8
_FROZEN_FRAMES = 5
_SETTLING_FRAMES = 8  # After a key frame.


@dataclass(frozen=True, eq=False)
class Glance:
    """A frame in a few bytes: a 16 x 16 `sketch`, and a number that it shares with neighbours that are the same."""

    sketch: np.ndarray
    hold: int

    def is_like(self, other: Glance) -> bool:
        return bool(_differences(self.sketch, other.sketch).mean() <= _ALIKE_GREY_LEVELS)


def with_glances(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Glance]]:
    """Each frame, in grey."""
    held, hold = np.zeros(0), -1
    for frame in frames:
        grey = frame.picture.convert("L")
        # Sampled and not averaged, since it is the speckle that moves. Margins never do.
        speckle = np.asarray(grey.resize((96, 96), Image.Resampling.NEAREST))
        if hold < 0 or _differences(speckle, held).sum() > _SAME_GREY_LEVELS * np.count_nonzero(held > _BLACK):
            held, hold = speckle, hold + 1
            sketch = np.asarray(grey.resize((16, 16), Image.Resampling.BOX))
        yield replace(frame, picture=grey), Glance(sketch, hold)


def freezes(glances: Sequence[Glance]) -> list[range]:
    """Where a picture is held for much longer than most: a video may repeat every frame to match its rate."""
    starts = np.unique([glance.hold for glance in glances], return_index=True)[1].tolist()
    holds = [range(start, stop) for start, stop in zip(starts, [*starts[1:], len(glances)], strict=True)]
    joined: list[range] = []
    for hold in holds:
        joined.append(hold)
        # A lossy codec draws a frozen picture anew at each key frame: its speckle changes, and its sketch does not.
        before = next((one for one in reversed(joined[-2 - _SETTLING_FRAMES : -1]) if len(one) > 1), None)
        if (
            before
            and len(hold) > 1
            and max(len(before), len(hold)) >= _FROZEN_FRAMES
            and hold.start - before.stop <= _SETTLING_FRAMES
            and glances[before.start].is_like(glances[hold.start])
        ):
            while joined.pop() is not before:
                pass
            joined.append(range(before.start, hold.stop))
    usual = sorted(map(len, joined))[(len(joined) - 1) // 2] if len(joined) > 1 else 1
    return [hold for hold in joined if len(hold) >= max(_FROZEN_FRAMES, 3 * usual)]


def frozen_frames(glances: Sequence[Glance]) -> np.ndarray:
    frozen = np.zeros(len(glances), bool)
    for freeze in freezes(glances):
        frozen[freeze] = True
    return frozen


def _differences(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(a.astype(np.int16) - b)
