import base64
import gc
import io
import re
import weakref

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from scanworthy import mri, simulate
from scanworthy.images.volumes.scene import Layer, Scene
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.page import write_scan_page
from scanworthy.mri.view import stored_view, with_scan


def page_of(voxels, affine, folder):
    result = mri.check(nib.Nifti1Image(voxels.astype(np.float32), affine))
    write_scan_page(result, result.row(), "scan", folder / "page.html")
    return (folder / "page.html").read_text()


def pictures(page, what):
    found = re.findall(rf'base64,([^"]*)" alt="{what}', page)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(text))).convert("L")) for text in found]


def test_a_flagged_page_opens_on_what_was_found(tmp_path, head):
    noisy = simulate.corrupt(head.get_fdata(), {"noise": 0.5}, spacing_mm=(2, 2, 2), seed=0)
    page = page_of(noisy, head.affine, tmp_path)
    assert re.findall("<h2>(.*)</h2>", page)[0] == "Where the noise shows best"
    assert len(pictures(page, "Where the noise")) == 3
    page = page_of(head.get_fdata()[:, :, :64], head.affine, tmp_path)
    assert re.findall("<h2>(.*)</h2>", page)[0] == "What is missing"
    assert min(panel.max() for panel in pictures(page, "Missing")) > 200
    assert "Capped, since part of the brain is missing." in page


def test_a_head_that_is_back_to_front_shows_nothing_but_its_brain(tmp_path, head):
    right, wrong = (pictures(page_of(head.get_fdata()[:, ::way], head.affine, tmp_path), "Scan")[-1] for way in (1, -1))
    rim = np.pad(np.zeros(np.subtract(wrong.shape, 8), bool), 4, constant_values=True)
    assert np.quantile(wrong[rim], 0.95) < 10
    assert right[-4:].max() > 100  # The neck.


def test_an_unsupported_scan_has_pictures_too(tmp_path, head):
    page = page_of(np.stack([head.get_fdata()] * 2, axis=-1), head.affine, tmp_path)
    assert ("unsupported" in page, len(pictures(page, "Scan")), pictures(page, "Mosaic")[0].max() > 200) == (
        True,
        5,
        True,
    )


def test_the_viewer_gets_every_slice_of_the_brain_and_nothing_of_the_face(head):
    result, volume = mri.check(head), Volume(head.get_fdata(dtype=np.float32), head.affine)
    scene = Scene.unpacked(with_scan(Scene.unpacked(stored_view(result).packed()), volume).packed())
    scan, layers = scene.layers[0], {layer.name: layer for layer in scene.layers}
    own = Layer("", volume.voxels, [0, 0, 0], [2, 2, 2]).nearest(scan)
    grey = layers["grey matter"].nearest(scan) > 0
    assert (list(scan.step_mm), grey.sum()) == ([2, 2, 2], pytest.approx(result.gm_ml * 125, rel=0.05))
    assert np.corrcoef(scan.values[grey].astype(float) ** 2, own[grey])[0, 1] > 0.995
    face = np.s_[:, -12:, :12]
    assert (own[face].max() > 50, scan.values[face].max()) == (True, 0)


def test_a_page_leaves_no_cycle_that_would_keep_its_scan_in_memory(tmp_path, head):
    result = mri.check(head)
    evidence = weakref.ref(result.evidence)
    gc.disable()
    try:
        write_scan_page(result, result.row(), "head", tmp_path / "report.html")
        del result
        assert evidence() is None
    finally:
        gc.enable()
