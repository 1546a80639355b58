import shutil
from contextlib import closing

import nibabel as nib
import numpy as np
import pytest
from cohorts import ReviewServer

from scanworthy import simulate
from scanworthy.mri.cohort.decisions import Log
from scanworthy.mri.cohort.run import check_scans

SEEN_MS = 550


@pytest.fixture(scope="module")
def checked(tmp_path_factory, head):
    """Three flagged scans, worst first, and one that passes."""
    (scans := tmp_path_factory.mktemp("checked") / "scans").mkdir()
    voxels = head.get_fdata(dtype=np.float32)
    for name, noise in (("a", 0.9), ("b", 0.65), ("c", 0.45), ("d", 0)):
        noisy = simulate.corrupt(voxels, {"noise": noise}, spacing_mm=(2, 2, 2), seed=0)
        nib.save(nib.Nifti1Image(noisy, head.affine), scans / f"{name}.nii.gz")
    check_scans([scans], scans.with_name("qc"))
    return scans.with_name("qc")


@pytest.fixture
def folder(tmp_path, checked):
    return shutil.copytree(checked, tmp_path / "qc")


def stored(folder):
    with closing(Log(folder)) as log:
        made = (one for own in log.current.values() for one in own.values())
        return sorted((one.path[-8], one.decision, one.artefacts, one.comment) for one in made)


def see(page, name, wait_ms=SEEN_MS):
    page.wait_for_function(
        "name => document.body.dataset.scan && path.textContent.endsWith(name)", arg=f"{name}.nii.gz"
    )
    page.wait_for_timeout(wait_ms)


def test_no_slip_of_the_hand_decides_a_scan_unseen_or_changes_a_decision(folder, any_page):
    page = any_page
    with ReviewServer(folder) as server:
        page.goto(server.links["reviewer"])
        see(page, "a")
        page.keyboard.type("2m")
        page.keyboard.type("a grain, =1+1")  # Typing decides nothing.
        page.keyboard.press("Enter")
        page.keyboard.down("r")
        see(page, "b")
        page.keyboard.down("r")  # The key is still held, and repeats.
        page.keyboard.up("r")
        page.dblclick("#accept", delay=20)
        see(page, "c")
        page.keyboard.type("k")
        see(page, "b")
        page.keyboard.type("rs")
        assert "Press E" in page.inner_text("#notice")
        assert stored(folder) == [("a", "reject", "noise", "a grain, =1+1"), ("b", "accept", "", "")]
        page.keyboard.type("e")
        page.wait_for_timeout(SEEN_MS)
        page.keyboard.type("ss")  # Twice, by mistake.
        see(page, "c")
        assert [one[:2] for one in stored(folder)] == [("a", "reject"), ("b", "unsure")]
        page.keyboard.press("Control+z")
        see(page, "b", 0)
        assert page.inner_text("#decided") == "You said accept"


def test_a_team_shares_the_scans_out_and_keeps_its_drafts(folder, page):
    with ReviewServer(folder, "first", "second") as server:
        page.goto(server.links["second"])
        see(page, "a", 0)
        page.check("#share")
        see(page, "b")
        page.keyboard.type("it is a scar", delay=50)  # Without M first.
        page.keyboard.type("3j")
        see(page, "c", 0)
        page.keyboard.press("ArrowLeft")
        see(page, "b", 0)
        assert (page.inner_text("#tags [aria-pressed=true]"), stored(folder)) == ("blur 3", [])


def test_the_viewer_opens_on_the_finding_and_its_planes_are_linked(folder, any_page):
    page = any_page

    def captions():
        page.evaluate("() => new Promise(requestAnimationFrame)")
        return page.locator(".viewer figure:not(.main) figcaption").all_inner_texts()

    def main():
        captions()
        return page.eval_on_selector(".main canvas", "canvas => canvas.toDataURL()")

    with ReviewServer(folder) as server:
        page.set_viewport_size({"width": 1366, "height": 650})
        page.goto(server.links["reviewer"])
        see(page, "a", 0)
        assert page.inner_text("#places [aria-pressed=true]") == "noise 1"
        box = page.locator(".viewer").bounding_box()
        assert box["width"] * box["height"] > 0.6 * 1366 * 650
        assert page.evaluate("document.documentElement.scrollHeight") <= 650
        before, pictures = captions(), {main()}
        page.click(".viewer .main", position={"x": 200, "y": 200})
        assert not set(captions()) & set(before)
        for key in ("ArrowUp", "+", "g", "v"):
            page.keyboard.press(key)
            pictures.add(main())
        page.select_option("#overlay", "where noise shows")
        page.keyboard.press("f")
        assert len({*pictures, main()}) == 6


def test_a_decision_that_is_not_saved_holds_its_scan_until_it_is(folder, page):
    with ReviewServer(folder) as server:
        page.goto(server.links["reviewer"])
        see(page, "a")
    page.keyboard.type("r")
    page.wait_for_selector("#notice:has-text('not saved')")
    page.keyboard.type("ja")
    with ReviewServer(folder):
        page.click("#retry")
        see(page, "b", 0)
    assert stored(folder) == [("a", "reject", "", "")]


def test_without_its_source_a_scan_is_shown_by_its_pages_pictures(folder, checked, page):
    (source := checked.with_name("scans") / "a.nii.gz").rename(hidden := checked.with_name("hidden"))
    try:
        shutil.copy(source.with_name("d.nii.gz"), source)  # Another scan has taken its name.
        with ReviewServer(folder) as server:
            page.goto(server.links["reviewer"])
            see(page, "a", 0)
            assert (page.locator(".viewer").count(), page.locator("#cards img").count() > 5) == (0, True)
    finally:
        hidden.replace(source)
