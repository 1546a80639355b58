"""Telling a frozen screen from a steady probe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from scanworthy.images.frames.frame import Frame

_SAME_GREY_LEVELS = 0.3  # Above what a codec adds to a held picture, below live speckle.
_FROZEN_FRAMES = 5


def with_freeze_numbers(frames: Iterable[Frame]) -> Iterator[tuple[Frame, int]]:
    """Each frame in grey, with a number that it shares with the neighbours that show the same picture."""
    held, hold = None, -1
    for frame in frames:
        grey = frame.picture.convert("L")
        # Sampled and not averaged, since it is the speckle that moves.
        speckle = np.asarray(grey.resize((96, 96), Image.Resampling.NEAREST))
        if held is None or difference(speckle, held) > _SAME_GREY_LEVELS:
            held, hold = speckle, hold + 1
        yield replace(frame, picture=grey), hold


def frozen_frames(holds: Sequence[int]) -> np.ndarray:
    """Which frames are held for much longer than most: a video may repeat every frame to match its rate."""
    lengths = np.bincount(holds)
    usual = np.sort(lengths)[(len(lengths) - 1) // 2] if len(lengths) > 1 else 1
    return lengths[list(holds)] >= max(_FROZEN_FRAMES, 3 * usual)


def difference(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.abs(a.astype(np.int16) - b).mean())
