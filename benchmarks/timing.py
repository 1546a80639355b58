"""Measuring whole processes, and clips to measure them on."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

SCANWORTHY = [sys.executable, "-m", "scanworthy"]


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.cpu_s:.2f} | {self.wall_s:.2f} | {self.peak_mb:.0f}"


def measure(command, repeats=3):
    """The median cost of a command and its children, each run in a new folder."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                log.seek(0)
                raise RuntimeError(f"{command} failed:\n{log.read().decode()[-2000:]}")
            runs.append((usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024))
    return Cost(*map(statistics.median, zip(*runs, strict=True)))


def write_clip(path, files, count):
    """640 x 480 H.264, cycling through some pictures."""
    import av
    from PIL import Image

    frames = [av.VideoFrame.from_image(Image.open(file).convert("RGB").resize((640, 480))) for file in files[:50]]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=25, width=640, height=480, options={"preset": "ultrafast"})
        for index, frame in enumerate(itertools.islice(itertools.cycle(frames), count)):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
