"""Messages and progress bars, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence

_SECONDS_BETWEEN_LOG_LINES = 30
_SECONDS_BETWEEN_COUNTS = 3


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track[T](items: Sequence[T], label: str) -> Iterator[T]:
    """Yield `items` under a bar on a terminal, or with an occasional line in a log."""
    return tracked(items, len(items), label)


def tracked[T](items: Iterable[T], total: int, label: str) -> Iterator[T]:
    if not sys.stderr.isatty() or total < 2:
        return count(items, label, f" of {total}", _SECONDS_BETWEEN_LOG_LINES)
    from rich import console, progress

    return iter(progress.track(items, label, total, console=console.Console(stderr=True), transient=True))


def count[T](items: Iterable[T], label: str, ending: str = "", every_s: float = _SECONDS_BETWEEN_COUNTS) -> Iterator[T]:
    """Yield `items`, whose number may be unknown, and say now and then how many are done."""
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line > every_s:
            say(f"{label}: {done}{ending}")
            last_line = time.monotonic()
        yield item
