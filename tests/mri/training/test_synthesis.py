import nibabel as nib
import numpy as np
import pytest

from scanworthy.errors import InputError
from scanworthy.mri.training.synthesis import load_label_maps, paint_planes


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    radius = np.linalg.norm(np.moveaxis(np.indices((70, 70, 70)), 0, -1) - 35, axis=-1)
    codes = np.select([radius < 14, radius < 22, radius < 25, radius < 30], [2, 3, 24, 507]).astype(np.int16)
    codes[35:][codes[35:] == 3] = 42
    for name in "ab":
        nib.save(nib.Nifti1Image(codes, np.eye(4)), folder / f"{name}.nii")
    return load_label_maps(folder)


@pytest.mark.parametrize(("contrast", "white_is_brighter"), [("T1w", True), ("FLAIR", False), ("T2w", False)])
def test_a_painted_plane_has_its_contrast(maps, contrast, white_is_brighter):
    middle = len(maps[0].codes) // 2
    (plane,) = paint_planes(maps[0], 2, np.array([[middle]]), contrast, np.random.default_rng(0))
    radius = np.hypot(*(np.indices(plane.shape) - middle))
    assert (plane[radius < 11].mean() > plane[(radius > 16) & (radius < 20)].mean()) == white_is_brighter


def test_a_scan_is_not_taken_for_a_label_map(tmp_path, head):
    for name in "ab":
        nib.save(head, tmp_path / f"{name}.nii")
    with pytest.raises(InputError, match="not a label map at 1 mm"):
        load_label_maps(tmp_path)
