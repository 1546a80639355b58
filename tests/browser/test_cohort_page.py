import csv

import numpy as np
import pytest

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri import Result
from scanworthy.mri.cohort.page import write_index

ODD = '=1+1 </script><img src=x onerror="document.title=1">'


def cohort(count):
    rng, rows = np.random.default_rng(0), []
    for index in range(count):
        scores = dict(zip(ARTEFACTS, rng.uniform(0, 0.2, 7).round(3).tolist(), strict=True))
        volumes = {"gm_ml": 600.0 + index % 200, "gm_ml_low": 580.0 + index % 200, "gm_ml_high": 620.0 + index % 200}
        verdict = "review" if index % 50 == 0 else "pass"
        result = Result(
            f"scan{index}.nii", "", verdict, "", index / count, "none", 0.1, expected_dice=0.9, **scores, **volumes
        )
        rows.append(result.row() | {"id": str(index), "report": f"{index}.html", "site": "NS"[index % 2] + "-site"})
    return [*rows, Result(ODD, "", "error", "Cut short.").row() | {"id": "odd", "report": None}]


@pytest.fixture
def opened(tmp_path, page):
    def opened(count):
        write_index(cohort(count), ["site"], count + 1, tmp_path / "index.html")
        (tmp_path / "0.html").write_text("<h1>The first scan</h1>")
        page.goto((tmp_path / "index.html").as_uri())
        return page

    return opened


def listed(page):
    return page.locator("#rows .scan a").all_inner_texts()


def test_ten_thousand_rows_are_sorted_filtered_and_paged(opened):
    page = opened(10_000)
    assert listed(page)[:2] == ["scan0.nii", "scan50.nii"]
    assert page.locator("#rows tr").count() == 100
    page.click("[data-sort=quality]")
    page.click("[data-sort=quality]")
    page.click("#next")
    assert listed(page)[0] == "scan9899.nii"
    before = page.locator("#volumes").screenshot()
    page.fill("#search", "s-site scan999")
    assert listed(page) == [f"scan{index}.nii" for index in (9999, 9997, 9995, 9993, 9991, 999)]
    assert page.locator("#volumes").screenshot() != before
    page.fill("#search", "")
    page.select_option("#verdicts", "error")
    assert listed(page) == [ODD]


def test_decisions_by_keyboard_survive_a_reload_and_are_exported_as_text(opened):
    page = opened(101)
    page.keyboard.press("Enter")
    assert page.frame_locator("#page").locator("h1").inner_text() == "The first scan"
    page.keyboard.type("arku")
    page.keyboard.type("r")
    page.reload()
    page.keyboard.press("Enter")
    assert page.inner_text("#position") == "3 of 4"
    page.keyboard.type("ja")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.click("#export")
    with download.value.path().open(newline="") as stream:
        decisions = [(row["path"], row["decision"]) for row in csv.DictReader(stream)]
    assert decisions == [("scan0.nii", "accept"), ("scan50.nii", "reject"), (f"'{ODD}", "accept")]
    assert page.inner_text("#tally") == "2 accepted, 1 rejected"
