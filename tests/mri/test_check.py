"""The shipped model on Colin27, which it was not trained on."""

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import scanworthy
from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.errors import InputError
from scanworthy.images.volumes.nifti import write_nifti

check = scanworthy.mri.check


@pytest.fixture(scope="module")
def clean(colin):
    return check(colin)


def like(image, voxels):
    return nib.Nifti1Image(voxels, image.affine)


def corrupted(image, severities):
    voxels = image.get_fdata(dtype=np.float32)
    return like(image, scanworthy.simulate.corrupt(voxels, severities, spacing_mm=image.header.get_zooms(), seed=0))


def test_a_good_scan_passes(clean, colin):
    assert (clean.verdict, clean.reason, clean.main_artefact) == ("pass", "", "none")
    assert 600 < clean.gm_ml_low < clean.gm_ml < clean.gm_ml_high < 1200
    assert list(clean.maps) == ["GM", *CAUSES]
    grey = clean.maps["GM"]
    assert grey.shape == colin.shape
    assert grey.get_fdata().sum() / 1000 == pytest.approx(clean.gm_ml, rel=0.01)
    assert 70 < np.median(colin.get_fdata()[grey.get_fdata() > 0.5]) < 95  # White matter is near 110.


@pytest.mark.parametrize("name", ARTEFACTS)
def test_each_artefact_is_named_and_mapped(colin, clean, name):
    result = check(corrupted(colin, {name: 0.8}))
    assert result.main_artefact == name
    assert result.verdict in ("review", "fail")
    assert result.quality < clean.quality
    assert result.expected_dice < clean.expected_dice
    totals = {other: result.maps[other].get_fdata().sum() for other in ARTEFACTS}
    assert totals[name] > 1000 + 2 * clean.maps[name].get_fdata().sum()
    assert {totals[other] for other in ARTEFACTS if getattr(result, other) < 0.1} == {0}


def with_voxels(image, value, count):
    voxels = image.get_fdata().copy()
    voxels.flat[np.random.default_rng(0).integers(voxels.size, size=count)] = value
    return like(image, voxels)


SAME_SCAN = {
    "reoriented": lambda image: image.as_reoriented([[2, -1], [0, 1], [1, -1]]),
    "scaled": lambda image: like(image, image.get_fdata() * 1000),
    "padded": lambda image: like(image, np.pad(image.get_fdata(), 21)),
    "NaN voxels": lambda image: with_voxels(image, np.nan, 20),
    "a bright voxel": lambda image: with_voxels(image, 1e9, 1),
}


@pytest.mark.parametrize("change", SAME_SCAN)
def test_how_a_scan_is_stored_does_not_matter(colin, clean, change):
    image = SAME_SCAN[change](colin)
    result = check(image)
    assert result.verdict == clean.verdict
    assert result.quality == pytest.approx(clean.quality, abs=0.02)
    assert result.gm_ml == pytest.approx(clean.gm_ml, rel=0.01)
    assert result.maps["task"].shape == image.shape
    np.testing.assert_allclose(result.maps["task"].affine, image.affine)


@pytest.mark.parametrize("zeroed", [False, True])
def test_a_cut_off_top_names_coverage(colin, zeroed):
    cut = like(colin, colin.get_fdata() * (np.arange(181) < 132)) if zeroed else colin.slicer[:, :, :132]
    result = check(cut)
    assert result.verdict in ("review", "fail")
    assert "coverage (the top" in result.reason


def ball(shape):
    return np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) / 2, axis=-1) < 36


def noise(shape):
    return np.random.default_rng(0).normal(0, 8, shape)


NOT_JUDGED = {
    "blank": lambda x: np.zeros_like(x),
    "label map": lambda x: np.digitize(x, [20, 60, 100]).astype(np.uint8),
    "CT": lambda x: np.where(ndimage.binary_closing(x > 15), 30, -1000) + noise(x.shape),
    "slab": lambda x: x[:, :, 40:50],
    "fMRI": lambda x: np.stack([x, x], axis=-1),
    "No whole brain": lambda x: np.abs(noise(x.shape)),
    "T1-weighted": lambda x: np.abs(200 * ball(x.shape) + noise(x.shape)),
    "not a T1-weighted head|T2-weighted|FLAIR": lambda x: np.where(x > 20, np.abs(170 - x), x),
}


@pytest.mark.parametrize("reason", NOT_JUDGED)
def test_what_cannot_be_judged_gets_no_number(head, reason):
    result = check(like(head, NOT_JUDGED[reason](head.get_fdata())))
    assert result.verdict == "unsupported"
    assert any(words in result.reason for words in reason.split("|"))
    assert (result.quality, result.motion, result.gm_ml, len(result.maps)) == (None, None, None, 0)


def test_thick_slices_are_not_taken_for_blur(colin):
    assert "4 mm thick" in check(colin.slicer[:, :, ::4]).reason


def test_an_unreadable_file_raises(tmp_path):
    with pytest.raises(InputError, match=r"missing\.nii.*does not exist"):
        check(tmp_path / "missing.nii")


def with_mask(image, keep):
    return like(image, image.get_fdata() * keep)


def brain_of(result):
    return result.maps.working.restored(result.maps.prediction.labelled, result.maps.input_grid).voxels > 0.5


def tilted(image):
    turn = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.2, 0.1, 0.3))
    return nib.Nifti1Image(image.get_fdata(), turn @ image.affine)


PREPARED = {
    "oblique": lambda image, clean: tilted(image),
    "skull-stripped": lambda image, clean: with_mask(image, brain_of(clean)),
    "defaced": lambda image, clean: with_mask(image, (np.arange(217) < 175)[:, None] | (np.arange(181) > 50)),
    "background zeroed": lambda image, clean: with_mask(image, image.get_fdata() > 12),
}


@pytest.mark.parametrize("change", PREPARED)
def test_usual_preparation_is_not_marked_down_or_up(colin, clean, change):
    result = check(PREPARED[change](colin, clean))
    assert result.verdict == "pass"
    assert result.quality == pytest.approx(clean.quality, abs=0.05)


def test_one_head_at_1_mm_and_at_2_mm_has_one_volume(clean, head):
    assert check(head).gm_ml == pytest.approx(clean.gm_ml, rel=0.03)


def test_ringing_too_fine_for_2_mm_counts_in_a_1_mm_scan(colin):
    plan = {"blur": scanworthy.simulate.Blur((1.9, 1.9, 1.9), truncated=True)}
    assert check(like(colin, scanworthy.simulate.replay(colin.get_fdata(), plan))).main_artefact == "blur"


def test_a_written_map_is_the_map(clean, tmp_path):
    for name in ("GM", "task", "wrap"):
        write_nifti(clean.maps.compact(name), tmp_path / "map.nii.gz")
        whole = clean.maps[name].get_fdata()
        np.testing.assert_allclose(nib.load(tmp_path / "map.nii.gz").get_fdata(), whole, atol=whole.max() / 8000)
