"""Refitting the adaptive strategy in a process of its own, so that no rater ever waits for it."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np

from scanworthy.progress import say
from scanworthy.rank import adaptive
from scanworthy.rank.ledger import Ledger
from scanworthy.rank.scaling import scale
from scanworthy.rank.study import Study

_SPARE_BATCHES = 2


@dataclass
class Plan:
    """A rater's next pairs in one set, made when they had given `answered`, and the total they will need."""

    pairs: list[tuple[int, ...]]
    answered: int
    needed: int


def make_plans(ledger: Ledger, set_name: str) -> dict[str, Plan]:
    view, plans = ledger.view(set_name), {}
    fitted = scale(len(view.ids), view.judgements, view.features, seed=len(view.judgements), rough=True)
    wanted = _SPARE_BATCHES * adaptive.answers_between_fits(len(view.ids))
    for rater in ledger.study.tokens():
        answered = len(ledger.answers[rater, set_name])
        rng = np.random.default_rng([ledger.settings["seed"], answered, *rater.encode()])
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
            self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)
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
def _ledger(folder: Path) -> Ledger:
    return Ledger(Study(folder))


def _plan(folder: Path, set_name: str) -> dict[str, Plan]:
    ledger = _ledger(folder)
    ledger.catch_up()
    ledger.reload_items()
    return make_plans(ledger, set_name)


def _follow_parent() -> None:
    """Leave Ctrl-C to the server, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        wait([parent.sentinel])
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
