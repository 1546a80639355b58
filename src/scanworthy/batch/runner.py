"""Doing what is not yet done of a cohort, in batches, on any workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scanworthy.batch.records import Record, Records
from scanworthy.batch.workers import Workers
from scanworthy.errors import InputError, UsageError
from scanworthy.progress import say, tracked

_CRASHED = "The process died while working on this file, twice: it crashed a decoder, or memory ran out."


@dataclass(frozen=True)
class Task:
    """`name` is its record's. `subject` is what the work is given; it is sent to a worker, so it is small."""

    name: str
    signature: str
    subject: Any


@dataclass(frozen=True)
class Job:
    """`work` returns an input's rows and the files that it wrote, or raises InputError."""

    work: Callable[[Any], tuple[list[dict[str, Any]], list[str]]]
    records: Records
    label: str
    extras: tuple[str, ...] = ()


@dataclass(frozen=True)
class Parallelism:
    """How a run is shared out. `shard` is (i, n), counted from 1."""

    workers: Workers = field(default_factory=Workers)
    shard: tuple[int, int] | None = None

    def share(self, inputs: Sequence[Any]) -> Sequence[Any]:
        return inputs[self.shard[0] - 1 :: self.shard[1]] if self.shard else inputs


def run(job: Job, tasks: Sequence[Task], workers: Workers, batch_size: int = 1) -> Iterator[tuple[Task, Record]]:
    """Each task with its record: first those that were done before, then the rest as they finish."""
    pending = []
    for task in tasks:
        record = job.records.read(task.name)
        if record and record.signature == task.signature and job.records.is_complete(record, job.extras):
            yield task, record
        else:
            pending.append(task)
    if len(pending) < len(tasks):
        say(f"{len(tasks) - len(pending)} of {len(tasks)} were done before, and have not changed.")
    finished: Iterator[tuple[Task, Record]]
    if len(tasks) == 1 and not workers.scheduler:  # There is no other row to protect, and a worker is slow to start.
        finished = ((task, _do(job, task)) for task in pending)
    else:
        finished = _in_workers(job, pending, workers, batch_size)
    yield from tracked(finished, len(pending), job.label)


def _in_workers(job: Job, tasks: Sequence[Task], workers: Workers, size: int) -> Iterator[tuple[Task, Record]]:
    suspects: list[Task] = []
    batches = (tasks[start : start + size] for start in range(0, len(tasks), size))
    for batch, records in workers.run(partial(_do_batch, job), batches):
        if records is not None:
            yield from zip(batch, records, strict=True)
        elif len(batch) > 1:
            suspects += batch
        else:
            job.records.write(batch[0].name, record := Record(batch[0].signature, failure=_CRASHED))
            yield batch[0], record
    if suspects:
        yield from _in_workers(job, suspects, workers, 1)


def _do_batch(job: Job, tasks: Sequence[Task]) -> list[Record]:
    return [_do(job, task) for task in tasks]


def _do(job: Job, task: Task) -> Record:
    earlier = job.records.read(task.name) or Record(task.signature)
    if changed := earlier.signature != task.signature:
        job.records.discard(task.name, earlier)
    if changed or not job.records.is_complete(earlier, ()):
        earlier = Record(task.signature, files=[f for f in earlier.files if (job.records.root / f).exists()])
    try:
        rows, files = job.work(task.subject)
        record = Record(task.signature, rows, sorted({*job.extras, *earlier.extras}), sorted({*files, *earlier.files}))
    except InputError as error:
        record = Record(task.signature, failure=error.finding)
    except (OSError, UsageError):  # A full disk or a wrong option would fail every input.
        raise
    except Exception as error:
        record = Record(task.signature, failure=f"It could not be processed ({type(error).__name__}: {error}).")
    job.records.write(task.name, record)
    return record
