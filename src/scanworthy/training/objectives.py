"""What a network is trained towards, and how each step gets its batch."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.utils.data import DataLoader

type Batch = list[np.ndarray]
# Takes the network, the step's generator and eps; returns `loss` and any other figures to log.
type Objective = Callable[[Callable[..., Any], np.random.Generator, float], dict[str, Tensor]]
type Step = Callable[[Any, float], dict[str, Tensor]]

_FEWEST_BATCHES_FOR_WORKERS = 100
_BATCHES_BETWEEN_SHOWINGS = 40


class BatchedObjective(ABC):
    """An objective whose batches need no network, so that other processes can draw them ahead.

    Where drawing costs more than learning, each batch can have several `showings`, `varied` each time.
    """

    showings: ClassVar[int] = 1

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Batch: ...

    @abstractmethod
    def figures(self, network: Callable[..., Any], batch: Batch) -> dict[str, Tensor]: ...

    def varied(self, batch: Batch, showing: int) -> Batch:
        return batch

    def __call__(self, network: Callable[..., Any], rng: np.random.Generator, eps: float) -> dict[str, Tensor]:
        return self.figures(network, self.draw(rng))


def each_step(
    objective: Objective, steps: range, generator: Callable[[int], np.random.Generator], cores: int, workers: int
) -> Generator[Step]:
    """Each step's objective, as a function of the network and eps. Its batch depends only on the step's number.

    `workers` of the `cores` may draw batches.
    """
    if not isinstance(objective, BatchedObjective):
        yield from (partial(lambda rng, network, eps: objective(network, rng, eps), generator(n)) for n in steps)
        return
    numbers = [n // objective.showings + _BATCHES_BETWEEN_SHOWINGS * (n % objective.showings) for n in steps]
    last_steps, held = dict(zip(numbers, steps, strict=True)), {}
    fresh = _drawn(objective, [generator(number) for number in last_steps], cores, workers)
    for step, number in zip(steps, numbers, strict=True):
        if number not in held:
            held[number] = next(fresh)
        batch = objective.varied(
            held.pop(number) if step == last_steps[number] else held[number], step % objective.showings
        )
        yield partial(lambda batch, network, eps: objective.figures(network, batch), batch)


def _drawn(
    objective: BatchedObjective, generators: list[np.random.Generator], cores: int, workers: int
) -> Iterator[Batch]:
    if not workers or len(generators) < _FEWEST_BATCHES_FOR_WORKERS:
        yield from map(objective.draw, generators)
        return
    # Threads that wait for a busy core spin, which makes a step many times slower.
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, cores - workers))
    try:
        yield from DataLoader(
            generators,  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=objective.draw,  # type: ignore[arg-type]
            num_workers=workers,
            prefetch_factor=8,
            # Forked workers share the scans, of which any other kind would each hold a copy.
            multiprocessing_context="fork" if sys.platform == "linux" else None,
            worker_init_fn=_use_one_thread,
        )
    finally:
        torch.set_num_threads(threads)


def _use_one_thread(worker: int) -> None:
    threadpool_limits(1)
