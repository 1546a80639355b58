"""How many cores and how much memory this process may use, which on a shared machine is not how much it has."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
most_threads: ContextVar[int | None] = ContextVar("most_threads", default=None)  # Set where `--jobs` is given.
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def allowed_cores() -> int:
    """By the affinity that a scheduler sets, and by a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def allowed_bytes() -> float:
    limits = [float(limit) for name in ("memory.max", "memory.limit_in_bytes") for (limit,) in _limits("memory", name)]
    with suppress(AttributeError, ValueError):  # Windows does not say.
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits, default=math.inf)


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each cgroup (version 1 or 2) that sets a limit: this process's, or one above."""
    groups = {PurePosixPath()}
    with suppress(OSError):
        for _, controllers, path in (line.split(":", 2) for line in _MEMBERSHIP.read_text().splitlines()):
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                groups |= {own, *own.parents}
    for folder in (mount / group for mount in (_CGROUPS, _CGROUPS / controller) for group in groups):
        with suppress(OSError, ValueError):  # No such file, or the limit is "max".
            if min(numbers := [int(word) for name in names for word in (folder / name).read_text().split()]) > 0:
                yield numbers


def allowed_threads() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    most = int(limit) if limit.isdigit() else 8
    return max(1, min(allowed_cores(), most, most_threads.get() or most))


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on the allowed threads, for work that releases the GIL. It reads only a few items ahead."""
    items = iter(items)
    # Most files hold one picture. And whatever `work` sets up on first use is then set up only once.
    opening = list(itertools.islice(items, 2))
    yield from map(work, opening)
    if len(opening) < 2 or (threads := allowed_threads()) == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items, buffersize=2 * threads)
