"""Train a ranker, score stills, compare two, and find a clip's best frames. Needs the `train` extra.

    python examples/rank_walkthrough.py walkthrough

The pictures are the 30 frames of the echo cine that pydicom ships, degraded by known amounts, and the
grades are simulated from those amounts. It is one patient, so this shows the commands and proves nothing.
"""

import argparse
import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from pydicom import examples

import scanworthy

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", type=Path)
parser.add_argument("--encoder", help="a timm name or a local folder")
options = parser.parse_args()
folder, rng = options.folder, np.random.default_rng(0)
cine = examples.ybr_color.pixel_array[:, 30:220, 70:270]


def degraded(frame, quality):
    """Less contrast, more haze and more blur as `quality` falls from 1 to 0."""
    grey = frame.mean(axis=-1) * (0.8 + 1.2 * quality) + rng.rayleigh(4 + 20 * (1 - quality), frame.shape[:2])
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8)).filter(ImageFilter.GaussianBlur(2 * float(1 - quality)))


def run(*arguments):
    print("\n$ scanworthy", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", "scanworthy", *map(str, arguments)], check=True)


# 1. A label table. `group` keeps the copies of one frame together, as `patient` would.
for name in ("graded", "new"):
    (folder / name).mkdir(parents=True, exist_ok=True)
with (folder / "grades.csv").open("w", newline="") as stream:
    table = csv.writer(stream)
    table.writerow(["image", "grade", "group"])
    for index in range(120):
        quality = rng.uniform()
        degraded(cine[index % 30], quality).save(folder / "graded" / f"{index}.png")
        table.writerow([f"graded/{index}.png", round(4 * quality + rng.normal(0, 0.4)), index % 30])

# 2. Train.
model = folder / "model"
run(
    "rank",
    "train",
    folder / "grades.csv",
    "--out",
    model,
    *(["--encoder", options.encoder] if options.encoder else []),
)

# 3. Score new pictures, and open scores.html.
for index, quality in enumerate(np.linspace(0.05, 0.95, 10)):
    degraded(cine[3 * index], quality).save(folder / "new" / f"quality-{quality:.2f}.png")
run("rank", "score", folder / "new", "--model", model, "--out", folder / "scores.csv", "--report")

# 4. Compare two.
run(
    "rank",
    "compare",
    folder / "new" / "quality-0.65.png",
    folder / "new" / "quality-0.45.png",
    "--model",
    model,
)

# 5. A clip that comes into focus twice, then freezes, then goes black.
clip = [degraded(cine[index % 30], 0.5 - 0.4 * np.cos(index / 8)) for index in range(100)]
clip += [clip[75]] * 15 + [Image.new("L", clip[0].size)] * 5
clip[0].save(folder / "clip.tif", save_all=True, append_images=clip[1:])
run("rank", "best", folder / "clip.tif", "--model", model, "--out", folder / "best", "--top", 2)

# 6. From Python, one frame at a time, as in live capture.
ranker = scanworthy.rank.Ranker.load(model)
print()
for index in range(0, 30, 6):
    print(f"frame {index}: {ranker.score_frame(np.asarray(clip[index]))}")
