"""A process of its own for refitting a study, so that no rater ever waits for that."""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any

from scanworthy.batch.workers import follow_parent
from scanworthy.study.state import StudyState
from scanworthy.study.store import Study


class Refitter:
    """The process starts with the first job, and again after it has died."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._pool, self._lock = folder.absolute(), _new_pool(), threading.Lock()

    def submit[T](self, job: Callable[..., T], *arguments: Any) -> Future[T]:
        """`job` is given the study's latest state, and then the `arguments`."""
        with self._lock:
            try:
                return self._pool.submit(_run, job, self._folder, *arguments)
            except BrokenProcessPool:
                self._pool = _new_pool()
                return self._pool.submit(_run, job, self._folder, *arguments)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), follow_parent)


@cache
def _state(folder: Path) -> StudyState:
    return StudyState(Study(folder))


def _run[T](job: Callable[..., T], folder: Path, *arguments: Any) -> T:
    state = _state(folder)
    state.catch_up()
    state.reload_items()
    return job(state, *arguments)
