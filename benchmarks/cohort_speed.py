"""Cohorts of links to the IXI scans, and the cohort page in Chromium."""

import argparse
import itertools
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from timing import SCANWORTHY, measure

from scanworthy.mri.cohort.page import write_index
from scanworthy.tables.reading import read_table

PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
scans = sorted((parser.parse_args().data.resolve() / "ixi" / "images").iterdir())


def number(text):
    try:
        return float(text)
    except ValueError:
        return text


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

    rows = [
        {name: number(cell) for name, cell in row.cells.items()} for row in read_table(out / "scans.tsv", ("path",))
    ]
    print("\n| rows | writing s | opening s | sorting ms | filtering ms | deciding ms |\n" + "| --- " * 6 + "|")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"]).new_page()

        def seconds(action, *arguments):
            start = time.perf_counter()
            action(*arguments)
            page.evaluate(PAINTED)
            return time.perf_counter() - start

        for repeats in (1, 10):
            many = [row | {"id": str(index), "site": f"site {index % 7}"} for index, row in enumerate(rows * repeats)]
            writing = seconds(write_index, many, ["site"], len(many), out / "index.html")
            opening = seconds(page.goto, (out / "index.html").as_uri())
            sorting, filtering = (
                seconds(page.dispatch_event, "[data-sort=path]", "click"),
                seconds(page.fill, "#search", "sub-0"),
            )
            page.click("#start")
            deciding = seconds(page.keyboard.press, "a")
            print(
                f"| {len(many):,} | {writing:.2f} | {opening:.2f} | {1000 * sorting:.0f} | {1000 * filtering:.0f} | {1000 * deciding:.0f} |"
            )
