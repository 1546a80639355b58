"""Running tasks in other processes, so that a crash costs one task. Workers import this first, so it stays light."""

import math
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass

from scanworthy.cores import THREAD_VARIABLES, allowed_bytes, allowed_cores
from scanworthy.errors import UsageError, missing_extra

_SCHEDULER_LANES = 512  # Tasks on offer at once; the scheduler decides how many run.
_CONNECT_S = 15
_WORKER_BYTES = 300 * 2**20  # With its libraries and a model.
_ALL_MEMORY = math.inf  # What a second try asks for, so that it runs alone.


@dataclass(frozen=True)
class Workers:
    """Up to `jobs` processes here (by default, one for each core), or those of a Dask `scheduler`."""

    jobs: int | None = None
    scheduler: str | None = None

    def run[T, R](
        self, work: Callable[[T], R], tasks: Iterable[T], memory: Callable[[T], int] = lambda task: 0
    ) -> Iterator[tuple[T, R | None]]:
        """Each task with its result as it is done, or with None if it took its worker down twice.

        A task waits until its `memory`, in bytes beyond a worker's own, fits beside that of the running ones.
        """
        waiting: deque[tuple[T, float | None]] = deque((task, None) for task in tasks)  # With its memory, once known.
        if not waiting:
            return
        with self._lanes(len(waiting)) as (new_lane, count, crashes):
            idle = [new_lane() for _ in range(count)]
            running: dict[Future[R], tuple[Executor, T, float]] = {}
            spare = math.inf if self.scheduler else allowed_bytes() - count * _WORKER_BYTES
            while waiting or running:
                while waiting and idle:
                    task, needed = waiting[0]
                    if needed is None:
                        waiting[0] = task, (needed := 0 if self.scheduler else memory(task))
                    if running and needed + sum(taken for *_, taken in running.values()) > spare:
                        break
                    lane = idle.pop()
                    try:
                        with _deferring_ctrl_c():
                            future = lane.submit(work, task)
                        running[future] = lane, waiting.popleft()[0], needed
                    except BrokenExecutor:  # It was killed while idle.
                        idle.append(new_lane())
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    lane, task, needed = running.pop(future)
                    crashed = isinstance(future.exception(), crashes)
                    idle.append(new_lane() if crashed else lane)
                    if crashed and needed != _ALL_MEMORY:  # It may have died for want of it.
                        waiting.append((task, _ALL_MEMORY))
                    else:
                        yield task, None if crashed else future.result()

    @contextmanager
    def _lanes(self, tasks: int) -> Iterator[tuple[Callable[[], Executor], int, type[Exception]]]:
        """How to make a lane, which runs one task at a time; how many; and what a crash raises."""
        if self.scheduler:
            try:
                from distributed import Client, KilledWorker
            except ImportError:
                raise missing_extra("--scheduler", "cluster") from None
            try:
                client = Client(self.scheduler, timeout=_CONNECT_S, set_as_default=False)
            except (OSError, ValueError) as error:
                raise UsageError(f"There is no Dask scheduler at {self.scheduler} ({error}).") from None
            with client:
                executor = client.get_executor(pure=False)
                yield lambda: executor, _SCHEDULER_LANES, KilledWorker
            return
        count = min(tasks, self.jobs or max(1, int(min(allowed_cores(), allowed_bytes() / (2 * _WORKER_BYTES)))))
        # Someone who asks for one job is keeping the other cores for something else.
        threads = max(1, min(self.jobs or allowed_cores(), allowed_cores()) // count)
        pools, earlier = [], set(multiprocessing.active_children())
        # A worker that is stopped cannot clear up, and its temporary files can hold a whole head.
        scratch = tempfile.mkdtemp(prefix="scanworthy-")

        def new_lane() -> Executor:
            # A pool of one: in a larger one, a crash breaks every task and does not say which caused it.
            pools.append(
                ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker, (threads, scratch))
            )
            return pools[-1]

        try:
            yield new_lane, count, BrokenExecutor
        finally:
            for child in set(multiprocessing.active_children()) - earlier:
                child.terminate()
            for pool in pools:
                pool.shutdown()
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _deferring_ctrl_c() -> Iterator[None]:
    """A worker that starts meanwhile inherits this, and so cannot be interrupted while it imports."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(threads: int, scratch: str) -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    tempfile.tempdir = scratch
    follow_parent(scratch)


def follow_parent(scratch: str | None = None) -> None:
    """In a child process: leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            if scratch:
                shutil.rmtree(scratch, ignore_errors=True)
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
