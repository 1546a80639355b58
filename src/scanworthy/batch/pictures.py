"""Many stills and clips through the cohort runner, for `rank score` and `fetal check`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scanworthy.batch import runner
from scanworthy.batch.contents import content_digests
from scanworthy.batch.records import Record, Records, signature
from scanworthy.batch.runner import Job, Parallelism, Task
from scanworthy.errors import UsageError
from scanworthy.files import short_digest
from scanworthy.images.folders import find_files, say_passed_over
from scanworthy.images.frames.read import UNREAD_PICTURES, pictures_among
from scanworthy.progress import say

Rows = list[dict[str, Any]]
_BATCH_BYTES = 2**23
_MOST_IN_BATCH = 100


def run_pictures(
    inputs: Sequence[Path],
    rows_of: Callable[[Path], Rows],
    settings: str,
    records: Records,
    parallelism: Parallelism,
    write: Callable[[Rows], None],
) -> Rows:
    """The rows of every file, each with its `path` and `error`. Unless this is a shard, `write` is given them.

    `settings` is all that decides the rows but the file. A clip that breaks off gets one row, of its error, so
    that its start is not taken for the whole.
    """
    listed = find_files(inputs)
    files = pictures_among(listed)
    say_passed_over(listed, files, UNREAD_PICTURES)
    if not files or not any(path.exists() or path.is_symlink() for path in inputs):
        raise UsageError(f"There is no still or clip at {', '.join(map(str, inputs))}.")
    files = list(parallelism.share(files))
    # Copies share a task. The ending counts, as it says how a file is read.
    contents = content_digests(files, records)
    names = {file: short_digest(str(contents[file]), file.suffix.lower()) for file in files}
    tasks = list({name: Task(name, signature(settings), file.absolute()) for file, name in names.items()}.values())
    # Small files go in batches, since a still takes less time than handing it to a worker.
    mean_bytes = sum(file.stat().st_size for file in files if file.is_file()) // (len(files) or 1)
    batch_size = max(1, min(_MOST_IN_BATCH, _BATCH_BYTES // (mean_bytes + 1)))
    done: dict[str, Record] = {}
    rows: Rows = []
    try:
        for task, record in runner.run(
            Job(partial(_work, rows_of), records, "Files"), tasks, parallelism.workers, batch_size
        ):
            done[task.name] = record
    finally:
        for file, name in names.items():
            if found := done.get(name):
                rows += [row | {"path": str(file), "error": found.failure} for row in found.rows or [{}]]
                if found.failure:
                    say(f"{file}: {found.failure}")
        if rows and not parallelism.shard:
            write(rows)
    return rows


def _work(rows_of: Callable[[Path], Rows], file: Path) -> tuple[Rows, list[str]]:
    return rows_of(file), []


def frame_cells(frame: int | None, time_s: float | None) -> dict[str, Any]:
    return {
        "frame": "" if frame is None else frame,
        "time_s": "" if frame is None or time_s is None else round(time_s, 4),
    }
