"""How many cores this process may use, which on a shared machine is not how many it has."""

import math
import os
from pathlib import Path

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def allowed_cores() -> int:
    """By the affinity that a scheduler sets, and by a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # No cgroups, or the quota is "max".
        return cores
    return max(1, min(cores, math.ceil(quota / period)))


def allowed_threads() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed_cores(), int(limit) if limit.isdigit() else 8))
