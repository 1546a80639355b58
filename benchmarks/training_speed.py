"""Short runs of the commands that train networks, at two lengths, which tells a step's cost from the fixed one."""

import argparse
import tempfile
from pathlib import Path

from gpu import pack
from timing import SCANWORTHY, measure

FEW, MORE = 2, 22

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
data = parser.parse_args().data.resolve()
with tempfile.TemporaryDirectory() as scratch:
    pack(data, packed := Path(scratch, "pack"))
    scans = ["mri", "train", packed / "scans.csv"]
    jobs = {
        "`mri train --only grader`": [*scans, "--only", "grader"],
        "`mri train --only surveyor`": [*scans, "--only", "surveyor"],
        "`mri train --only student`, a step of all nine networks": [*scans, "--only", "student"],
        "`concepts train`": ["concepts", "train", packed / "heads.csv", "--encoder", packed / "encoder"],
    }
    print(f"| job | wall s for {FEW} steps | for each further step | peak MB |\n| --- | --- | --- | --- |")
    for name, job in jobs.items():
        few, more = (measure([*SCANWORTHY, *job, "--steps", steps, "--out", "out"], 1) for steps in (FEW, MORE))
        step_s = (more.wall_s - few.wall_s) / (MORE - FEW)
        print(f"| {name} | {few.wall_s:.0f} | {step_s:.2f} | {more.peak_mb:.0f} |", flush=True)
