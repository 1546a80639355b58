"""Refitting the adaptive strategy in a process of its own, so that no rater ever waits for it."""

import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from scanworthy.batch.workers import follow_parent
from scanworthy.progress import say
from scanworthy.scaling.posterior import scale
from scanworthy.study import adaptive
from scanworthy.study.state import StudyState
from scanworthy.study.store import Study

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
    for rater in state.study.tokens():
        answered = len(state.answers[rater, set_name])
        rng = np.random.default_rng([state.settings["seed"], answered, *rater.encode()])
        pairs = [(view.ids[a], view.ids[b]) for a, b in adaptive.informative_pairs(fitted, rater, wanted, rng)]
        plans[rater] = Plan(list(pairs), answered, answered + adaptive.answers_left(fitted, rater, answered))
    return plans


class Planner:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._pool: ProcessPoolExecutor | None = None
        self._running: dict[str, Future[dict[str, Plan]]] = {}

    def request(self, set_name: str) -> None:
        if set_name not in self._running:
            self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), follow_parent)
            try:
                self._running[set_name] = self._pool.submit(_plan, self._folder, set_name)
            except BrokenProcessPool:
                self._pool = None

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
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


@cache
def _state(folder: Path) -> StudyState:
    return StudyState(Study(folder))


def _plan(folder: Path, set_name: str) -> dict[str, Plan]:
    state = _state(folder)
    state.catch_up()
    state.reload_items()
    return make_plans(state, set_name)
