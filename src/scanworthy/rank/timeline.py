"""A clip's quality over time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from scanworthy.rank.ranker import Score


def write_timeline(scores: Sequence[Score], frozen: np.ndarray, chosen: Sequence[int], path: Path) -> None:
    timed = all(score.time_s is not None for score in scores)
    x = np.array([score.time_s for score in scores] if timed else range(len(scores)), dtype=float)
    unfamiliar = np.array([score.unfamiliar for score in scores])
    y = np.where(unfamiliar, np.nan, [score.score for score in scores])
    spread = np.array([score.spread for score in scores])

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="time, s" if timed else "frame", ylabel="score, higher is better", ylim=(0, 1))
    axes.plot(x, y, ".-", markersize=2, linewidth=1, label="score")
    axes.fill_between(x, y - spread, y + spread, alpha=0.25, linewidth=0, label="spread")
    for name, frames, colour in (
        ("unfamiliar", unfamiliar, "tab:red"),
        ("frozen", frozen & ~unfamiliar, "grey"),
    ):
        if frames.any():
            axes.plot(x[frames], np.full(frames.sum(), 0.03), "|", color=colour, markersize=12, label=name)
    axes.plot(x[list(chosen)], y[list(chosen)], "o", color="tab:orange", label="best")
    for place, index in enumerate(chosen, 1):
        axes.annotate(str(place), (x[index], y[index]), (0, 7), textcoords="offset points", ha="center")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
