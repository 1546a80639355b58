"""`scanworthy demo`: check Colin27 and corrupted copies of it."""

import re
import shutil
from pathlib import Path
from typing import Any

from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.volumes.nifti import write_nifti
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.run import check_scans
from scanworthy.outputs import Outputs
from scanworthy.progress import track
from scanworthy.simulate.files import simulated

SAMPLE = Path(__file__).parents[1] / "sample" / "colin27.nii.gz"
_CORRUPTIONS = [*({name: 0.7} for name in ARTEFACTS), {"motion": 0.5, "noise": 0.4}]


def run_demo(out: Path, seed: int) -> list[dict[str, Any]]:
    Layout(out).claim()
    outputs, scans = Outputs(out / "demo-scans", "demo"), []
    for name in ("NOTICE.txt", SAMPLE.name):
        outputs.claim(name, b"^" + re.escape(SAMPLE.with_name(name).read_bytes()[:200]))
        with outputs.writing(name, reusable=True) as copy:
            shutil.copyfile(SAMPLE.with_name(name), copy)
    for severities in track(_CORRUPTIONS, "Simulating"):
        outputs.claim(name := f"colin27_simulated-{'-'.join(severities)}.nii.gz", b"^\x1f\x8b")
        with outputs.writing(name, reusable=True) as copy:
            write_nifti(simulated(SAMPLE, severities, seed), copy)
        scans.append(outputs.folder / name)
    return check_scans([outputs.folder / SAMPLE.name, *scans], out)
