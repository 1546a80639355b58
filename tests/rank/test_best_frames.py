import numpy as np
from builders import speckle
from PIL import Image

from scanworthy.images.frames.frame import Frame
from scanworthy.rank import Score, best_frames


class Listed:
    def __init__(self, scores):
        self.scores = scores

    def score_frame(self, frame):
        return Score(abs(self.scores[frame.index]), 0, self.scores[frame.index] < 0, frame.index, frame.time_s)


def chosen(seeds, scores, top):
    frames = [Frame(Image.fromarray(speckle(seed, 0.8)), index, index / 25) for index, seed in enumerate(seeds)]
    return best_frames.choose(best_frames.watch(frames, Listed(scores)), top)


def test_each_pick_is_from_a_moment_of_its_own():
    index = np.arange(100)
    scores = 0.9 * np.exp(-(((index - 20) / 5) ** 2)) + 0.6 * np.exp(-(((index - 70) / 5) ** 2))
    assert chosen(index, scores, 2) == [20, 70]


def test_a_looped_copy_is_not_picked_twice():
    scores = [0.1] * 30
    scores[5], scores[20] = 0.9, 0.5
    assert chosen([*range(30)] * 2, scores * 2, 2) == [5, 20]


def test_a_freeze_is_one_frame_that_can_be_best_and_an_unfamiliar_frame_cannot():
    assert chosen([0, 1, *[2] * 40, 3, 4], [0.2, 0.1, *np.linspace(0.8, 0.9, 40), -0.95, 0.3], 2) == [2, 43]
    assert chosen([0] * 10, [0.9] * 10, 3) == [0]


def test_a_video_that_repeats_every_frame_is_not_frozen():
    assert chosen(np.arange(4).repeat(6), np.repeat([0.1, 0.2, 0.9, 0.3], 6), 1) == [12]
