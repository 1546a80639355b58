"""Made-up cohorts' rows, and a real review server."""

import re
import subprocess
import sys

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri import Result
from scanworthy.mri.cohort import sites
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.table import CohortTable, publish
from scanworthy.mri.result import COLUMNS


def made_up_row(index, site="", verdict="pass", visit="", **cells):
    rng = np.random.default_rng(index)
    figures = dict(zip(ARTEFACTS, rng.uniform(0, 0.06, 7).round(3).tolist(), strict=True))
    figures |= {"quality": round(rng.normal(0.8, 0.02), 3), "snr_wm": rng.normal(20, 1), "contrast": "T1w"}
    figures |= {"gm_ml": 700.0 + index % 50, "gm_ml_low": 680.0, "gm_ml_high": 770.0, "te_ms": 3.0}
    row = Result(f"scans/scan{index}.nii", "", verdict, "", **({} if verdict == "error" else figures)).row()
    row |= {"scan_id": f"{index:016x}", "report": None, "site": site} | cells
    about = {"file": f"/nowhere/{index}.nii", "is_folder": False, "participant": "", "visit": visit, "site": site}
    return row | {"about": about}


def publish_rows(folder, rows, metadata=("site",)):
    columns = [*COLUMNS, "scan_id", "best_run", "decision", *metadata]
    site = "site" if rows[0]["site"] else ""
    publish(
        Layout(folder), CohortTable(rows, columns, metadata, site, sites.compare(rows), len(rows), True, str(folder))
    )
    return folder


class ReviewServer:
    def __init__(self, folder, *reviewers):
        names = [word for name in reviewers for word in ("--reviewer", name)]
        command = [sys.executable, "-m", "scanworthy", "mri", "review", folder, *names, "--no-browser"]
        self.process, printed = subprocess.Popen(command, stderr=subprocess.PIPE, text=True), ""
        for line in self.process.stderr:
            printed += line
            if "Ctrl-C" in line:
                break
        assert "Ctrl-C" in printed, printed
        self.links = dict(re.findall(r"Reviewer (.*): (http\S+)", printed))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate(timeout=20)
