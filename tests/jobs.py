"""Work for the cohort runner's tests, in a module that its worker processes can import."""

import errno
import os
import tempfile
import time

from scanworthy.errors import InputError
from scanworthy.outputs import Outputs


def work(file):
    text = file.read_text()
    with file.with_suffix(".log").open("a") as log:
        log.write(".")
    if text == "crash":
        os._exit(139)
    if text == "bad":
        raise InputError(file, "It is bad.")
    if text == "full":
        raise OSError(errno.ENOSPC, "No space left on device")
    with Outputs(file.parent, "test").writing(f"{file.stem}.out") as path:
        path.write_text(text)
    return [{"text": text, "threads": os.environ.get("OMP_NUM_THREADS")}], [file.with_suffix(".out").name]


def nap(task):
    start = time.time()
    time.sleep(0.3)
    return start, time.time()


def litter(task):
    return tempfile.mkdtemp()
