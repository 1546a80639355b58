"""The adaptive strategy's next pairs, planned in the background."""

from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanworthy.progress import say
from scanworthy.scaling.posterior import scale
from scanworthy.study import adaptive
from scanworthy.study.refitter import Refitter
from scanworthy.study.state import StudyState

_SPARE_BATCHES = 2


@dataclass
class Plan:
    """A rater's next pairs in one set, made when they had given `answered`, and the total they will need."""

    pairs: list[tuple[int, ...]]
    answered: int
    needed: int


def make_plans(state: StudyState, set_name: str) -> dict[str, Plan]:
    view, plans = state.view(set_name), {}
    fitted = scale(len(view.ids), view.judgements, view.features, seed=len(view.judgements), rough=True)
    wanted = _SPARE_BATCHES * adaptive.answers_between_fits(len(view.ids))
    for rater in state.raters:
        answered = len(state.answers[rater, set_name])
        rng = np.random.default_rng([state.settings["seed"], answered, *rater.encode()])
        pairs = [(view.ids[a], view.ids[b]) for a, b in adaptive.informative_pairs(fitted, rater, wanted, rng)]
        plans[rater] = Plan(list(pairs), answered, answered + adaptive.answers_left(fitted, rater, answered))
    return plans


class Planner:
    def __init__(self, folder: Path) -> None:
        self._refitter = Refitter(folder)
        self._running: dict[str, Future[dict[str, Plan]]] = {}

    def request(self, set_name: str) -> None:
        if set_name not in self._running:
            self._running[set_name] = self._refitter.submit(make_plans, set_name)

    def collect(self) -> dict[str, dict[str, Plan]]:
        """The plans that have become ready, by set and rater."""
        ready = {}
        for set_name in [name for name, future in self._running.items() if future.done()]:
            future = self._running.pop(set_name)
            if error := future.exception():
                say(f"Refitting failed, and will be tried again: {error!r}")
            else:
                ready[set_name] = future.result()
        return ready

    def close(self) -> None:
        self._refitter.close()
