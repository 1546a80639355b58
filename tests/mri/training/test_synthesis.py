import nibabel as nib
import numpy as np
import pytest
import torch

from scanworthy.errors import InputError
from scanworthy.mri.spectra import LINE_BINS, line_profiles
from scanworthy.mri.training import grading
from scanworthy.mri.training.samples import Sampler
from scanworthy.mri.training.synthesis import load_label_maps, paint


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    radius = np.linalg.norm(np.moveaxis(np.indices((70, 70, 70)), 0, -1) - 35, axis=-1)
    codes = np.select([radius < 14, radius < 22, radius < 25, radius < 30], [2, 3, 24, 507]).astype(np.int16)
    codes[35:][codes[35:] == 3] = 42
    for name in "ab":
        nib.save(nib.Nifti1Image(codes, np.eye(4)), folder / f"{name}.nii")
    return load_label_maps(folder)


@pytest.mark.parametrize(("contrast", "white_is_brighter"), [(None, True), ("FLAIR", False), ("T2-weighted", False)])
def test_a_painted_head_has_its_contrast_and_its_labels_fit(maps, contrast, white_is_brighter):
    spacing = (0.8, 1.0, 1.5)
    image, labels = paint(
        maps[0], maps[0].box.mean(axis=0), np.full(3, 96), spacing, contrast, np.random.default_rng(0)
    )
    assert image.shape == (120, 96, 64)
    assert float(labels[0].sum()) * 1.2 == pytest.approx(4 / 3 * np.pi * (22**3 - 14**3), rel=0.35)
    assert (image[56:64, 44:52, 29:35].mean() > image[labels[0] > 0.5].median()) == white_is_brighter


def test_a_fine_head_reaches_the_grader_on_the_working_grid(maps):
    sampler = Sampler([], 2.0, torch.device("cpu"), True, maps)
    sample = sampler.for_grading({"motion": 0.5}, np.random.default_rng(1), (48, 48, 48), False, None, synthetic=True)
    image, _, lines, masks = grading._views(sample, (48, 48, 48), 2.0)
    assert min(sample.spacing_mm) < 1.5
    assert (image.shape, masks.shape, lines.shape[2]) == ((1, 48, 48, 48), (2, 48, 48, 48), LINE_BINS)
    assert image[0][masks[1] > 0.5].mean() > 2 * image.mean()


@pytest.mark.parametrize("voxel_mm", [0.7, 1.0, 2.0])
def test_stripes_show_at_their_own_frequency_whatever_the_voxel_size(voxel_mm):
    along = np.arange(round(200 / voxel_mm)) * voxel_mm
    volume = (
        np.random.default_rng(0).uniform(size=(len(along), 20, 20)) + np.cos(2 * np.pi * 0.2 * along)[:, None, None]
    )
    profiles, bins = line_profiles(volume, (voxel_mm, 1, 1))[0], np.linspace(0, 0.72, LINE_BINS)
    assert bins[5 + profiles[0, 5:].argmax()] == pytest.approx(0.2, abs=0.006)
    assert bins[profiles[4] > 0].max() == pytest.approx(0.5 / voxel_mm, abs=0.01)


def test_a_scan_is_not_taken_for_a_label_map(tmp_path, head):
    for name in "ab":
        nib.save(head, tmp_path / f"{name}.nii")
    with pytest.raises(InputError, match="not a label map at 1 mm"):
        load_label_maps(tmp_path)
