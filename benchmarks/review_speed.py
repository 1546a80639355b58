"""`mri review` on a cohort of 10,000: from a key to the next 1 mm head painted, a held key, and a killed server."""

import argparse
import re
import shutil
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import nibabel as nib
import numpy as np
from playwright.sync_api import sync_playwright
from printing import table
from timing import SCANWORTHY

from scanworthy.images.volumes.read import read_volume
from scanworthy.mri.cohort.decisions import read_decisions
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.table import CohortTable, publish

SCANS, HEADS, KILLS, LOOKING_MS, REPEATS_PER_S = 10_000, 61, 50, 1000, 30
# A task queued from the next animation frame runs once that frame is painted.
TIMER = """() => {
  window.times = { scans: [], slices: [] };
  let pressed;
  document.addEventListener("keydown", event => pressed = event.timeStamp, true);
  new MutationObserver(() => document.body.dataset.scan && times.scans.push(performance.now() - pressed))
    .observe(document.body, { attributeFilter: ["data-scan"] });
  document.addEventListener("keydown", ({ key, timeStamp }) => key.startsWith("Arrow")
    && requestAnimationFrame(() => setTimeout(() => times.slices.push(performance.now() - timeStamp))));
}"""


def build(head, scratch):
    """Real checks of copies of one head, which come first, and their rows again for the other scans."""
    (scratch / "scans").mkdir()
    image = nib.Nifti1Image((head.voxels * (4000 / head.voxels.max())).astype(np.int16), head.affine)
    for index in range(HEADS):
        image.header["descrip"] = str(index)  # Identical files would be one scan.
        nib.save(image, scratch / "scans" / f"{index}.nii.gz")
    subprocess.run([*SCANWORTHY, "mri", "check", scratch / "scans", "--out", scratch / "qc"], check=True)
    checked = CohortTable.load(layout := Layout(scratch / "qc"))
    rows = [row | {"verdict": "fail"} for row in checked.rows]
    rows += [rows[0] | {"verdict": "review", "scan_id": f"{n:016x}", "report": None} for n in range(HEADS, SCANS)]
    publish(layout, replace(checked, rows=rows, total=SCANS))
    return layout.root


@contextmanager
def serving(folder):
    server = subprocess.Popen([*SCANWORTHY, "mri", "review", folder, "--no-browser"], stderr=subprocess.PIPE, text=True)
    try:
        yield server, next(found[0] for line in server.stderr if (found := re.search(r"http\S+/review/\S+", line)))
    finally:
        server.kill()
        server.wait()


def time_keys(link):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        (page := browser.new_page(viewport={"width": 1366, "height": 650}, bypass_csp=True)).goto(link)
        page.wait_for_function("document.body.dataset.scan")
        page.evaluate(TIMER)
        for done in range(HEADS - 1):
            page.wait_for_timeout(LOOKING_MS)
            page.keyboard.press("a")
            page.wait_for_function("done => times.scans.length > done", arg=done)
        for key in ("ArrowUp", "ArrowDown"):
            for _ in range(60):
                page.keyboard.down(key)
                page.wait_for_timeout(1000 / REPEATS_PER_S)
            page.keyboard.up(key)
        return page.evaluate("times")


def acknowledged_until_killed(folder, waiting, after_s):
    with serving(folder) as (server, link), httpx.Client(trust_env=False) as client, suppress(httpx.TransportError):
        client.get(f"{link}/queue")
        threading.Timer(after_s, server.kill).start()
        for scan_id in waiting:
            body = {"key": str(uuid.uuid4()), "scan_id": scan_id, "decision": "reject"}
            client.post(f"{link}/decision", json=body).raise_for_status()
            yield scan_id


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
head = read_volume(parser.parse_args().data / "mri-files" / "philips-mprage-dicom")
with tempfile.TemporaryDirectory() as scratch:
    folder = build(head, Path(scratch))
    with serving(folder) as (_, link):
        times = time_keys(link)
    rows = [
        {"to the next": name, "keys": len(own), "median ms": np.median(own), "p95 ms": np.percentile(own, 95)}
        for name, own in times.items()
    ]
    table("From a key to the paint", rows)

    waiting, delays = (f"{n:016x}" for n in range(HEADS, SCANS)), np.random.default_rng(0).uniform(0.02, 0.3, KILLS)
    acknowledged = {id for delay in delays for id in acknowledged_until_killed(folder, waiting, delay)}
    lost = acknowledged.difference(read_decisions(folder))
    table("Killed while saving", [{"kills": KILLS, "acknowledged": len(acknowledged), "lost": len(lost)}])
