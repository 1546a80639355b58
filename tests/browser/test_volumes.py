import nibabel as nib
from builders import write_dicom
from studies import Server


def test_volumes_turn_together_and_can_be_judged(tmp_path, page, head):
    (scans := tmp_path / "scans").mkdir()
    nib.save(head.as_reoriented([[2, -1], [0, 1], [1, -1]]), scans / "turned.nii.gz")
    write_dicom(scans / "series", head.get_fdata(), head.affine)

    def shown():
        return page.eval_on_selector_all(".card canvas", "all => all.map((canvas) => canvas.toDataURL())")

    with Server(tmp_path / "study", scans) as server:
        page.goto(server.links["rater"])
        page.wait_for_selector(".card canvas")
        views = [shown()]
        page.hover(".card")
        page.mouse.wheel(0, -100)
        page.wait_for_function("() => document.getElementById('slice').value === '17'")
        views.append(shown())
        page.keyboard.press("p")
        views.append(shown())
        assert all(left == right for left, right in views)
        assert len({left for left, _ in views}) == 3
        page.wait_for_timeout(200)
        page.keyboard.press("ArrowLeft")
        page.wait_for_selector("#count:has-text('1 saved')")
