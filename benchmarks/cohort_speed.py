"""Cohorts of links to the IXI scans, and the cohort page in Chromium."""

import argparse
import itertools
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright
from timing import SCANWORTHY, measure

from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.table import CohortTable, publish

PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
scans = sorted((parser.parse_args().data.resolve() / "ixi" / "images").iterdir())


with tempfile.TemporaryDirectory() as scratch:
    for count in (100, 1000):
        Path(scratch, str(count)).mkdir()
        for index, scan in zip(range(count), itertools.cycle(scans)):
            Path(scratch, str(count), f"sub-{index:04}_T1w.nii.gz").symlink_to(scan)
    print("| job | CPU s | wall s | peak MB |\n| --- | --- | --- | --- |")
    for name, count, jobs in (
        ("100 scans, one worker", 100, 1),
        ("100 scans, two", 100, 2),
        ("1,000 scans, two", 1000, 2),
        ("the 1,000 again", 1000, 2),
    ):
        out = Path(scratch, f"out-{count}-{jobs}")
        print(
            f"| {name} | {measure([*SCANWORTHY, 'mri', 'check', Path(scratch, str(count)), '--out', out, '--jobs', jobs], 1)} |",
            flush=True,
        )

    checked = CohortTable.load(Layout(out))
    print("\n| rows | writing s | opening s | sorting ms | filtering ms |\n" + "| --- " * 5 + "|")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"]).new_page()

        def seconds(action, *arguments):
            start = time.perf_counter()
            action(*arguments)
            page.evaluate(PAINTED)
            return time.perf_counter() - start

        for repeats in (1, 10):
            many = [row | {"site": f"site {index % 7}"} for index, row in enumerate(checked.rows * repeats)]
            cohort = replace(checked, rows=many, metadata=["site"], site="site", total=len(many))
            writing = seconds(publish, Layout(out), cohort)
            opening = seconds(page.goto, (out / "index.html").as_uri())
            sorting = seconds(page.dispatch_event, "[data-sort=path]", "click")
            filtering = seconds(page.fill, "[name=search]", "sub-0")
            print(f"| {len(many):,} | {writing:.2f} | {opening:.2f} | {1000 * sorting:.0f} | {1000 * filtering:.0f} |")
