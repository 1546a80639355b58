"""Doing what is not yet done of a cohort, in batches, on any workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scanworthy.batch.records import Record, Records
from scanworthy.batch.workers import Workers
from scanworthy.cores import most_threads
from scanworthy.errors import OUT_OF_MEMORY, InputError, UsageError
from scanworthy.progress import say, tracked

_CRASHED = "The process died while working on this file, twice: it crashed a decoder, or memory ran out."


@dataclass(frozen=True)
class Task:
    """`name` is its record's. `subject` is what the work is given; it is sent to a worker, so it is small.

    `origin` goes into the record.
    """

    name: str
    signature: str
    subject: Any
    origin: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """`work` returns an input's rows and the files that it wrote, or raises InputError.

    `on_failure` may write files that tell of it. `memory` says how many bytes the work on a subject will take.
    """

    work: Callable[[Any], tuple[list[dict[str, Any]], list[str]]]
    records: Records
    label: str
    extras: tuple[str, ...] = ()
    on_failure: Callable[[Any, str], list[str]] | None = None
    memory: Callable[[Any], int] | None = None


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
        finished = ((task, _do_here(job, task, workers.jobs)) for task in pending)
    else:
        finished = _in_workers(job, pending, workers, batch_size)
    yield from tracked(finished, len(pending), job.label)


def _do_here(job: Job, task: Task, jobs: int | None) -> Record:
    with most_threads.set(jobs):
        return _do(job, task)


def _in_workers(job: Job, tasks: Sequence[Task], workers: Workers, size: int) -> Iterator[tuple[Task, Record]]:
    suspects: list[Task] = []
    batches = (tasks[start : start + size] for start in range(0, len(tasks), size))

    def memory(batch: Sequence[Task]) -> int:
        return max(job.memory(task.subject) for task in batch) if job.memory else 0

    for batch, records in workers.run(partial(_do_batch, job), batches, memory):
        if records is not None:
            yield from zip(batch, records, strict=True)
        elif len(batch) > 1:
            suspects += batch
        else:
            yield batch[0], _conclude(job, batch[0], failure=_CRASHED)
    if suspects:
        yield from _in_workers(job, suspects, workers, 1)


def _do_batch(job: Job, tasks: Sequence[Task]) -> list[Record]:
    return [_do(job, task) for task in tasks]


def _do(job: Job, task: Task) -> Record:
    try:
        rows, files = job.work(task.subject)
    except InputError as error:
        return _conclude(job, task, failure=error.finding)
    except MemoryError:
        return _conclude(job, task, failure=OUT_OF_MEMORY)
    except OSError, UsageError:  # A full disk or a wrong option would fail every input.
        raise
    except Exception as error:
        return _conclude(job, task, failure=f"It could not be processed ({type(error).__name__}); please report this.")
    return _conclude(job, task, rows, files)


def _conclude(
    job: Job, task: Task, rows: Sequence[dict[str, Any]] = (), files: Sequence[str] = (), failure: str = ""
) -> Record:
    """Earlier outputs of the same input and settings stay. Any others would now mislead."""
    if failure and job.on_failure:
        files = job.on_failure(task.subject, failure)
    earlier, extras = job.records.read(task.name) or Record(task.signature), set(job.extras)
    if earlier.signature == task.signature:
        extras |= set(earlier.extras if job.records.is_complete(earlier, ()) else ())
        files = [*files, *(file for file in earlier.files if (job.records.outputs.folder / file).exists())]
    job.records.delete_files(earlier, kept=files)
    record = Record(task.signature, list(rows), sorted(extras), sorted(set(files)), failure, task.origin)
    job.records.write(task.name, record)
    return record
