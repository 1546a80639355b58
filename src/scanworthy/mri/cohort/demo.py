"""`scanworthy demo`: check Colin27 and corrupted copies of it."""

import shutil
from pathlib import Path
from typing import Any

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.run import check_scans
from scanworthy.progress import track
from scanworthy.simulate.files import simulate_file

SAMPLE = Path(__file__).parents[1] / "sample" / "colin27.nii.gz"
_CORRUPTIONS = [*({name: 0.7} for name in ARTEFACTS), {"motion": 0.5, "noise": 0.4}]


def run_demo(out: Path, seed: int) -> list[dict[str, Any]]:
    Layout(out).claim()
    folder = out / "demo-scans"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(SAMPLE.with_name("NOTICE.txt"), folder / "NOTICE.txt")
    scans = [Path(shutil.copyfile(SAMPLE, folder / SAMPLE.name))]
    for severities in track(_CORRUPTIONS, "Simulating"):
        scans.append(folder / f"colin27_simulated-{'-'.join(severities)}.nii.gz")
        simulate_file(SAMPLE, scans[-1], severities, seed)
    return check_scans(scans, out)
