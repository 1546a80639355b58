import numpy as np

from scanworthy.fetal import Result, best
from scanworthy.fetal.clips import in_context
from scanworthy.images.frames.freezes import Glance

PLANES = {"h": "head", "f": "femur", ".": "other"}


def clip(letters, frames_per_s=25):
    frames = [
        [Result(PLANES[letter], n, n / frames_per_s, score=None if letter == "." else n / 100)]
        for n, letter in enumerate(letters)
    ]
    return in_context(frames, [Glance(np.zeros(1), n) for n in range(len(letters))])


def best_frames(results):
    return {plane: result.frame for plane, result in best(results).items()}


def test_a_plane_must_last_to_count_though_it_may_miss_a_frame():
    assert best_frames(clip("hhh.hhffff..f..hh")) == {"head": 5}
    assert best_frames(clip("..fffff..")) == {"femur": 6}
    assert best_frames(clip("..fffff..", frames_per_s=60)) == {}
    assert best_frames(clip(".f.")) == {"femur": 1}
