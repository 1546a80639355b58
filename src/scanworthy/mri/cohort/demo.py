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
    outputs = Outputs(out / "demo-scans", "demo")
    notice = SAMPLE.with_name("NOTICE.txt")
    # An earlier release's demo is known by its notice.
    unlisted = b"" if outputs.adopt(notice.name, b"^" + re.escape(notice.read_bytes()[:200])) else None
    copies = {f"colin27_simulated-{'-'.join(severities)}.nii.gz": severities for severities in _CORRUPTIONS}
    for name in (notice.name, SAMPLE.name, *copies):
        outputs.claim(name, unlisted)
    for name in (notice.name, SAMPLE.name):
        with outputs.writing(name, reusable=True) as copy:
            shutil.copyfile(SAMPLE.with_name(name), copy)
    for name in track(list(copies), "Simulating"):
        with outputs.writing(name, reusable=True) as copy:
            write_nifti(simulated(SAMPLE, copies[name], seed), copy)
    return check_scans([outputs.folder / name for name in (SAMPLE.name, *copies)], out)
