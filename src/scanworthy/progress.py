"""Messages and progress bars, on standard error."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
_SECONDS_BETWEEN_LOG_LINES = 30


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Sequence[T], label: str) -> Iterator[T]:
    """Yield `items` under a bar on a terminal, or with an occasional line in a log."""
    if sys.stderr.isatty() and len(items) > 1:
        from rich import console, progress

        yield from progress.track(items, label, console=console.Console(stderr=True), transient=True)
        return
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            say(f"{label}: {done} of {len(items)}")
            last_line = time.monotonic()
        yield item
