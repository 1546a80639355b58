"""Head motion for training: the simulator's, and the many brief nods and late jolts of real restless heads."""

import numpy as np

from scanworthy import simulate
from scanworthy.simulate.motion import draw_motion

_SPARED_LINES = 3  # At the centre of k-space, where a move only displaces the whole head.


def draw_moves(axis: int, lines: int, voxel_mm: float, rng: np.random.Generator) -> simulate.Motion | simulate.Tremor:
    """For `lines` lines of k-space along `axis`. How severe it is can only be measured afterwards."""
    kind, per_line = rng.uniform(), 1 / (lines * voxel_mm)
    if axis == 0:  # Across thick slices, k-space has too few lines for anything brief.
        kind = 0.55 + 0.45 * kind
    if kind < 0.55:
        poses = _poses(np.exp(rng.uniform(np.log(0.5), np.log(9))), int(rng.integers(1, 4)), rng)
        pose_of_line = _nods(lines, len(poses), rng) if kind < 0.46 else _rhythm(lines, rng)
    elif kind < 0.8:
        poses = _poses(np.exp(rng.uniform(np.log(1.5), np.log(20))), int(rng.choice([1, 2, 2, 3])), rng)
        pose_of_line = _jolts(lines, len(poses), rng)
    else:
        return draw_motion(rng.uniform(0.1, 1), rng, axis)
    changes = np.flatnonzero(np.diff(pose_of_line))
    moves_per_mm = (changes + 0.5 - lines // 2) * per_line
    schedule = pose_of_line[[0, *(changes + 1)]]
    return simulate.Motion(
        axis, tuple(moves_per_mm.tolist()), tuple(schedule.tolist()), tuple(map(tuple, poses.tolist()))
    )


def _poses(size_mm: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """Home, and then others that tend to lie along one direction, as a nodding head's do."""
    if rng.uniform() < 0.45:
        return np.outer([0, *rng.uniform(0.4, 1.3, count)], size_mm * _swing(rng))
    mostly_in_plane = np.array([1, 0.5, 0.5, 0.6, 1, 1]) if rng.uniform() < 0.6 else 1
    directions = (
        rng.normal(size=6) * rng.uniform(-1, 1.5, (count, 1)) + 0.5 * rng.normal(size=(count, 6))
    ) * mostly_in_plane
    directions *= size_mm * rng.uniform(0.5, 1.2, (count, 1)) / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.vstack([np.zeros(6), directions])


def _swing(rng: np.random.Generator) -> np.ndarray:
    """A turn in the slice about where the head rests. That part stays sharp, and the far side moves by 1.5 mm."""
    bearing, reach_mm = rng.uniform(0, 2 * np.pi), rng.uniform(40, 110)
    shift = np.radians(1) * reach_mm * np.array([np.cos(bearing), np.sin(bearing)])
    return rng.choice([-1, 1]) * np.array([1, 0, 0, 0, *shift]) * 90 / (reach_mm + 70) + 0.1 * rng.normal(size=6)


def _nods(lines: int, poses: int, rng: np.random.Generator) -> np.ndarray:
    """Each line's pose: away from home for a few lines at a time."""
    pose_of_line = np.zeros(lines, int)
    for _ in range(rng.integers(2, 14)):
        start = rng.integers(lines)
        pose_of_line[start : start + rng.integers(1, 11)] = rng.integers(1, poses)
    spared = _SPARED_LINES * rng.integers(1, 5)
    pose_of_line[max(0, lines // 2 - spared) : lines // 2 + spared + 1] = 0
    return pose_of_line


def _rhythm(lines: int, rng: np.random.Generator) -> np.ndarray:
    """Away and back again and again, too unevenly to make sharp ghosts."""
    phase = np.cumsum(rng.uniform(0, 2, lines)) / rng.uniform(6, 30)
    return ((phase % 1 < rng.uniform(0.15, 0.5)) & (np.abs(np.arange(lines) - lines // 2) > _SPARED_LINES)).astype(int)


def _jolts(lines: int, poses: int, rng: np.random.Generator) -> np.ndarray:
    """A new place after each move, which is kept."""
    pose_of_line, side = np.zeros(lines, int), rng.choice([-1, 1])
    for pose, reach in enumerate(np.sort(rng.uniform(0.03, 0.3, poses - 1)), 1):
        pose_of_line[(side := -side) * (np.arange(lines) - lines // 2) > max(1, reach * lines)] = pose
    return pose_of_line
