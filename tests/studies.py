"""Studies of pictures whose true order shows in their brightness, and a real server for them."""

import re
import subprocess
import sys
from functools import partial

import numpy as np
from PIL import Image

from scanworthy.cli.study import load_describer
from scanworthy.study import setup

prepare_study = partial(setup.prepare_study, load_describer=load_describer)


def write_pictures(folder, levels):
    folder.mkdir(exist_ok=True)
    for level in levels:
        Image.fromarray(np.full((60, 80), level, np.uint8)).save(folder / f"private-{level:03}.png")
    return folder


def make_study(tmp_path, count=14, **options):
    prepare_study([write_pictures(tmp_path / "images", range(10, 10 + 5 * count, 5))], tmp_path / "study", **options)
    return tmp_path / "study"


def best_first(study, pictures):
    return sorted(pictures, key=lambda name: -np.asarray(Image.open(study / "pictures" / name)).mean())


def answer_truly(session, rater, times=10_000):
    screen = session.screen(rater)
    for _ in range(times):
        if screen.pictures:
            screen = session.answer(rater, screen.question, "order", best_first(session.folder, screen.pictures), "", 1)
    return screen


class Server:
    def __init__(self, study, *arguments):
        command = [sys.executable, "-m", "scanworthy", "rank", "annotate", *arguments, "--study", study, "--no-browser"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        printed = ""
        for line in self.process.stderr:
            printed += line
            if "Ctrl-C" in line:
                break
        assert "Ctrl-C" in printed, printed
        self.owner = re.search(r"http\S+/owner/\w+", printed)[0]
        self.links = dict(re.findall(r"Rater (.*): (http\S+)", printed))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.communicate(timeout=20)  # Returns only once its worker has gone too.
