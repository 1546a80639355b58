"""The command line's entry points. They import nothing slow until Ctrl-C is taken care of."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

from scanworthy.errors import InputError, UsageError
from scanworthy.progress import say


def main() -> None:
    with _exit_statuses():
        import_module("scanworthy.cli.app").app()


def bids_main() -> None:
    with _exit_statuses():
        import_module("scanworthy.cli.bids").run()


@contextmanager
def _exit_statuses() -> Iterator[None]:
    # OpenBLAS's idle threads otherwise spin for longer than its products here take.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    try:
        with _stopping_cleanly():
            yield
    except (InputError, UsageError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        say(f"Error: {error.filename or 'Writing failed'}: {error.strerror or error}.")
        sys.exit(2)


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """A scheduler's SIGTERM unwinds as Ctrl-C does. A library that is being imported may turn either into any error."""
    received: list[int] = []

    def stop(number: int, frame: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    heeded = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    except BaseException as error:
        if not received or (isinstance(error, SystemExit) and error.code in (0, 1)):
            raise
        say("Stopped before the end.")
        sys.exit(128 + received[0])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
