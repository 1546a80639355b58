"""The commands for pictures as whole processes, beside embedding the same images with DINOv2-small in transformers."""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import SCANWORTHY, measure, write_clip

from scanworthy.rank import Ranker
from scanworthy.tables.reading import read_table
from scanworthy.tables.writing import write_table

EMBED = """
import os, sys
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
name, files = "facebook/dinov2-small", sys.argv[1:]
prepare, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)
with torch.inference_mode():
    for start in range(0, len(files), 16):
        model(**prepare([Image.open(f).convert("RGB") for f in files[start : start + 16]], return_tensors="pt"))
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
camus = parser.parse_args().data.resolve() / "camus"
files = sorted((camus / "images").iterdir())[:400]


with tempfile.TemporaryDirectory() as scratch:
    model = Path(scratch, "model")

    def score(*arguments, repeats=3):
        return measure([*SCANWORTHY, "rank", "score", *arguments, "--model", model, "--out", "s.csv"], repeats)

    print("| job | CPU s | wall s | peak MB |\n| --- | --- | --- | --- |")
    print(
        f"| `rank train`, 1,600 images | {measure([*SCANWORTHY, 'rank', 'train', camus / 'grades.csv', '--out', model], 1)} |"
    )
    measure([sys.executable, "-c", EMBED], 1)  # The download is not timed.
    ours, peer = score(*files, repeats=5), measure([sys.executable, "-c", EMBED, *files], 1)
    print(f"| `rank score`, 400 images | {ours} |\n| DINOv2-small, the same images | {peer} |")
    print(f"| `rank score --report`, 400 images | {score(*files, '--report')} |")
    print(f"| `rank compare` | {measure([*SCANWORTHY, 'rank', 'compare', *files[:2], '--model', model])} |")
    for count in (1000, 10_000):
        clip = write_clip(Path(scratch, "clip.mp4"), files, count)
        print(f"| `rank score`, {count:,} frames of 640 x 480 | {score(clip, repeats=1)} |")
    clip = write_clip(Path(scratch, "clip.mp4"), files, 1000)
    print(
        f"| `rank best`, 1,000 frames | {measure([*SCANWORTHY, 'rank', 'best', clip, '--model', model, '--out', 'b'], 1)} |"
    )

    fetal = sorted((camus.parent / "fetal-planes" / "images").iterdir())[:400]
    checked = measure([*SCANWORTHY, "fetal", "check", *fetal, "--out", "out", "--no-report"])
    print(f"| `fetal check --no-report`, 400 images | {checked} |")
    print(f"| `fetal check`, 400 images | {measure([*SCANWORTHY, 'fetal', 'check', *fetal, '--out', 'out'], 1)} |")
    for count in (300, 3000):
        clip = write_clip(Path(scratch, "clip.mp4"), fetal, count)
        print(
            f"| `fetal check`, {count:,} frames of 640 x 480 | {measure([*SCANWORTHY, 'fetal', 'check', clip, '--out', 'out'], 1)} |"
        )

    labels, rng = read_table(camus / "grades.csv", ("image",)), np.random.default_rng(0)
    chosen = [labels[index] for index in sorted(rng.permutation(len(labels))[:300])]
    write_table(
        Path(scratch, "300.csv"), list(labels[0].cells), [{**row.cells, "image": row.file("image")} for row in chosen]
    )
    cost = measure([*SCANWORTHY, "rank", "evaluate", Path(scratch, "300.csv"), "--out", "out"], 1)
    print(f"| `rank evaluate`, 300 images, every method | {cost} |")
    for count in (300, 3000):
        pairs = [
            dict(zip(("better", "worse"), np.sort(rng.choice(count, 2, replace=False)), strict=True))
            for _ in range(10 * count)
        ]
        write_table(Path(scratch, "pairs.csv"), ("better", "worse"), pairs)
        cost = measure([*SCANWORTHY, "rank", "scale", Path(scratch, "pairs.csv"), "--out", "s.csv"], 1)
        print(f"| `rank scale`, {count:,} items, {len(pairs):,} pairs | {cost} |")

    rankers, seconds = [Ranker.load(model, passes=passes) for passes in (0, 10)], np.zeros(2)
    for file, which in itertools.product(files * 3, (0, 1)):
        frame = np.asarray(Image.open(file))
        start = time.process_time()
        rankers[which].score_frame(frame)
        seconds[which] += time.process_time() - start
print(
    f"\nDINOv2-small takes {peer.cpu_s / ours.cpu_s:.1f}x the CPU time of `rank score`, and {peer.cpu_s / checked.cpu_s:.1f}x that of `fetal check`."
)
print(f"`score_frame` takes {seconds[1] / 1.2:.2f} ms, and MC dropout adds {seconds[1] / seconds[0] - 1:.1%}.")
