import base64
import io
import re

import nibabel as nib
import numpy as np
from PIL import Image

from scanworthy import mri, simulate
from scanworthy.mri.page import write_scan_page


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
    assert (
        re.findall("<h2>(.*)</h2>", page_of(head.get_fdata()[:, :, :64], head.affine, tmp_path))[0] == "What is missing"
    )


def test_a_head_that_is_back_to_front_shows_nothing_but_its_brain(tmp_path, head):
    right, wrong = (pictures(page_of(head.get_fdata()[:, ::way], head.affine, tmp_path), "Scan")[-1] for way in (1, -1))
    rim = np.pad(np.zeros(np.subtract(wrong.shape, 8), bool), 4, constant_values=True)
    assert np.quantile(wrong[rim], 0.95) < 10
    assert right[-4:].max() > 100  # The neck.
