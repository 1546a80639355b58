"""From a key press in Chromium to the next pictures painted, on the real server with fetal images."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import sync_playwright
from timing import SCANWORTHY

from scanworthy.cli.study import load_describer
from scanworthy.study.setup import prepare_study
from scanworthy.study.store import Entry, Study
from scanworthy.web.tokens import new_token

PRESSES, RATERS = 120, "abcde"
# Items, earlier answers, strategy, and how many others answer four times a second meanwhile.
CASES = [
    (300, 600, "adaptive", 0),
    (300, 3000, "adaptive", 4),
    (10_000, 40_000, "adaptive", 4),
    (10_000, 0, "mergesort", 4),
]
TIMER = """() => {
  window.times = [];
  let pressed;
  document.addEventListener("keydown", event => pressed = event.timeStamp, true);
  // A task queued from the next animation frame runs once that frame is painted.
  new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - pressed))))
    .observe(document.body, { attributeFilter: ["data-question"] });
}"""


def build(folder, images, count, earlier, strategy):
    """300 real pictures, linked as often as it takes, and answers from simulated raters."""
    prepare_study(
        sorted(images.iterdir())[:300], folder, raters=RATERS, strategy=strategy, load_describer=load_describer
    )
    rng = np.random.default_rng(0)
    quality = rng.normal(size=count)
    with closing(Study(folder)) as study, study.transaction():
        items = study.items()
        for id in range(300, count):
            study.put_item(item := replace(items[id % 300], id=id, picture=new_token() + ".png"))
            os.link(study.pictures / items[id % 300].picture, study.pictures / item.picture)
        for index in range(earlier):
            pair = rng.choice(count, 2, replace=False)
            order = pair[np.argsort(-quality[pair] - rng.normal(0, 0.8, 2))]
            study.append(Entry(new_token(), RATERS[index % 5], "order", tuple(order.tolist())))


def keep_answering(link, stop):
    with httpx.Client(trust_env=False) as client:
        screen = client.get(f"{link}/screen").json()
        while not stop.wait(0.25):
            answer = {"question": screen["question"], "action": "order", "pictures": screen["pictures"]}
            screen = client.post(f"{link}/answer", json=answer).raise_for_status().json()
            for picture in screen["pictures"]:
                client.get(f"{link.replace('/rate/', '/pictures/')}/{picture}").raise_for_status()


def peak_mb(pid):
    """Of the server and its children, on Linux."""
    children = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]
    return (
        sum(int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{p}/status").read_text())[1]) for p in [pid, *children])
        / 1024
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
images = parser.parse_args().data / "fetal-planes" / "images"
print("| items | earlier answers | strategy | raters | median ms | p95 ms | server's peak MB |\n" + "| --- " * 7 + "|")
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
    for count, earlier, strategy, others in CASES:
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder), images, count, earlier, strategy)
            server = subprocess.Popen(
                [*SCANWORTHY, "rank", "annotate", "--study", folder, "--no-browser"], stderr=subprocess.PIPE, text=True
            )
            stop, links = threading.Event(), []
            try:
                while len(links) < len(RATERS):
                    links += re.findall(r"http\S+/rate/\w+", next(server.stderr))
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                page.goto(links[0])
                page.wait_for_selector(".card")
                page.evaluate(TIMER)
                threads = [threading.Thread(target=keep_answering, args=(link, stop)) for link in links[1 : 1 + others]]
                for thread in threads:
                    thread.start()
                for _ in range(PRESSES):
                    page.wait_for_timeout(300)
                    for key in ["ArrowLeft"] if page.locator(".card").count() == 2 else [*"123456", "Enter"]:
                        page.keyboard.press(key)
                times = page.evaluate("times")
                assert len(times) > 0.9 * PRESSES
                median, p95 = np.percentile(times, [50, 95])
                print(
                    f"| {count:,} | {earlier:,} | {strategy} | {1 + others} | {median:.0f} | {p95:.0f} | {peak_mb(server.pid):.0f} |",
                    flush=True,
                )
                stop.set()
                for thread in threads:
                    thread.join()
                page.close()
            finally:
                stop.set()
                server.kill()
