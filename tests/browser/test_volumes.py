import nibabel as nib
import pytest
from builders import write_dicom
from studies import Server


@pytest.mark.parametrize("has_scenes", [True, False], ids=["today's study", "one of 0.2.0"])
def test_volumes_turn_together_and_can_be_judged(tmp_path, page, head, has_scenes):
    (scans := tmp_path / "scans").mkdir()
    nib.save(head.as_reoriented([[2, -1], [0, 1], [1, -1]]), scans / "turned.nii.gz")
    write_dicom(scans / "series", head.get_fdata(), head.affine)

    def shown():
        page.evaluate("() => new Promise(requestAnimationFrame)")
        return page.eval_on_selector_all(".main canvas", "all => all.map((canvas) => canvas.toDataURL())")

    with Server(tmp_path / "study", scans) as server:
        for file in () if has_scenes else (tmp_path / "study" / "pictures").glob("*.scene.gz"):
            file.unlink()
        page.goto(server.links["rater"])
        page.wait_for_selector(".card canvas")
        views = [shown()]
        page.hover(".viewer .main")
        page.mouse.wheel(0, -100)
        page.wait_for_timeout(100)
        views.append(shown())
        page.keyboard.press("p")
        views.append(shown())
        assert all(left == right for left, right in views)
        assert len({left for left, _ in views}) == 3
        page.wait_for_timeout(500)
        page.click(".viewer .main")  # Only moves the other planes.
        page.wait_for_timeout(200)
        assert page.inner_text("#count").startswith("0 saved")
        page.keyboard.press("ArrowLeft")
        page.wait_for_selector("#count:has-text('1 saved')")
