"""The shipped model on Colin27, which it was not trained on."""

import nibabel as nib
import numpy as np
import pytest
from builders import write_dicom, write_nrrd
from scipy import ndimage

import scanworthy
from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.errors import InputError, UsageError
from scanworthy.images.volumes.nifti import write_nifti
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.coverage import check_coverage
from scanworthy.mri.observe import observe

check = scanworthy.mri.check
X, Y, Z = np.ogrid[:181, :217, :181]


@pytest.fixture(scope="module")
def clean(colin):
    return check(colin)


@pytest.fixture(scope="module")
def tissues(clean):
    """The brain, and its grey matter."""
    found = clean.maps.segmentation
    return [
        found.working.restored(part, clean.maps.input_grid).voxels > 0.5 for part in (found.labelled, found.foreground)
    ]


@pytest.fixture(scope="module")
def moved(colin):
    return corrupted(colin, {"motion": 0.5})


def like(image, voxels):
    return nib.Nifti1Image(voxels.astype(np.float32), image.affine)


def corrupted(image, severities):
    voxels = image.get_fdata(dtype=np.float32)
    return like(image, scanworthy.simulate.corrupt(voxels, severities, spacing_mm=image.header.get_zooms(), seed=0))


def with_mask(image, keep):
    return like(image, image.get_fdata() * keep)


def has_no_grey_matter(result):
    return (result.task, result.expected_dice, result.gm_ml, result.gm_ml_low, len(result.maps)) == (
        None,
        None,
        None,
        None,
        0,
    )


def test_a_good_scan_passes(clean, colin):
    assert (clean.verdict, clean.reason, clean.main_artefact, clean.contrast) == ("pass", "", "none", "T1w")
    assert 600 < clean.gm_ml_low < clean.gm_ml < clean.gm_ml_high < 1300
    assert list(clean.maps) == ["GM", *CAUSES]
    grey = clean.maps["GM"]
    assert grey.shape == colin.shape
    assert grey.get_fdata().sum() / 1000 == pytest.approx(clean.gm_ml, rel=0.01)
    assert 70 < np.median(colin.get_fdata()[grey.get_fdata() > 0.5]) < 95  # White matter is near 110.


@pytest.mark.parametrize("name", ARTEFACTS)
def test_each_artefact_is_named_and_mapped(colin, clean, name):
    result = check(corrupted(colin, {name: 0.6}))
    assert result.main_artefact == name
    assert result.verdict in ("review", "fail")
    assert result.quality < clean.quality - 0.1
    assert result.expected_dice < clean.expected_dice
    totals = {other: result.maps[other].get_fdata().sum() for other in ARTEFACTS}
    assert totals[name] > 500 + 2 * clean.maps[name].get_fdata().sum()
    assert {totals[other] for other in ARTEFACTS if getattr(result, other) < 0.1} == {0}


def test_the_map_of_an_artefact_lies_where_it_was_put(colin):
    striped = colin.get_fdata() + (X < 90) * 25 * np.cos(0.9 * Y + 0.7 * Z)
    axial = [one for one in check(like(colin, np.abs(striped))).assessment.evidence.slices if one.group.axis == 2]
    left, _, right = np.array_split(np.mean([one.maps[ARTEFACTS.index("spike")] for one in axial], axis=0), 3)
    assert left.mean() > 3 * right.mean()


def with_voxels(image, value, count):
    voxels = image.get_fdata().copy()
    voxels.flat[np.random.default_rng(0).integers(voxels.size, size=count)] = value
    return like(image, voxels)


SAME_SCAN = {
    "reoriented": lambda image: image.as_reoriented([[2, -1], [0, 1], [1, -1]]),
    "scaled, as float64": lambda image: nib.Nifti1Image(image.get_fdata() * 1000, image.affine),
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


def test_every_format_gives_one_verdict(tmp_path, head):
    voxels, expected = head.get_fdata(dtype=np.float32), check(head)
    with_slope = nib.Nifti2Image(voxels[..., None] / 7, head.affine)
    with_slope.set_data_dtype(np.int16)
    nib.save(with_slope, tmp_path / "A.NII.GZ")
    nib.save(nib.MGHImage(voxels, head.affine), tmp_path / "a.mgz")
    write_nrrd(tmp_path / "a.nrrd", voxels, head.affine)
    write_dicom(tmp_path / "classic", voxels, head.affine)
    write_dicom(tmp_path / "enhanced", voxels, head.affine, enhanced=True)
    for result in map(check, tmp_path.iterdir()):
        assert (result.verdict, result.quality) == (expected.verdict, pytest.approx(expected.quality, abs=0.02))


def tilted(image):
    turn = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.2, 0.1, 0.3))
    return nib.Nifti1Image(image.get_fdata(), turn @ image.affine)


def with_noisy_air(image, brain):
    signal = (ndimage.uniform_filter(image.get_fdata(), 3) > 15) | brain
    return like(image, np.where(signal, image.get_fdata(), np.random.default_rng(0).uniform(0, 140, brain.shape)))


PREPARED = {
    "oblique": lambda image, brain: tilted(image),
    "stripped": lambda image, brain: with_mask(image, ndimage.binary_dilation(brain)),
    "defaced": lambda image, brain: with_mask(image, (Y < 165) | (Z > 48) | brain),
    "air-masked": lambda image, brain: with_mask(image, image.get_fdata() > 12),
    "MP2RAGE's air": with_noisy_air,
}


@pytest.mark.parametrize("change", PREPARED)
def test_usual_preparation_is_not_marked_down_or_up(colin, clean, moved, tissues, change):
    good, poor = (check(PREPARED[change](image, tissues[0])) for image in (colin, moved))
    assert good.verdict == "pass"
    assert good.quality == pytest.approx(clean.quality, abs=0.05)
    assert good.gm_ml == pytest.approx(clean.gm_ml, rel=0.05)
    assert poor.main_artefact == "motion"
    assert poor.quality < good.quality - 0.1


@pytest.mark.parametrize("change", ["stripped", "air-masked"])
def test_processing_is_recognised(colin, tissues, change):
    with_air = corrupted(colin, {"noise": 0.1})  # Colin27's own air is zeroed.
    assert check(with_air).processing == ""
    assert change in check(PREPARED[change](with_air, tissues[0])).processing.split()


MISSING = {
    "at the top of the brain is cut off": lambda image: image.slicer[:, :, :132],
    "top of the brain is cut off": lambda image: with_mask(image, Z < 132),
    "front": lambda image: with_mask(image, Y - 0.8 * Z < 110),
    "void": lambda image: with_mask(image, (X - 60) ** 2 + (Y - 80) ** 2 + (Z - 100) ** 2 > 26**2),
    "6 coronal slices are blank": lambda image: with_mask(image, np.abs(Y - 108.5) > 3),
    "1 axial slice is blank": lambda image: with_mask(image, Z != 90),
}


@pytest.mark.parametrize("words", MISSING)
def test_missing_brain_is_named_and_placed(colin, clean, words):
    result = check(MISSING[words](colin))
    assert result.quality < clean.quality - 0.05
    assert result.verdict in ("review", "fail")
    assert "coverage" in result.reason
    assert words in result.reason
    assert has_no_grey_matter(result)


MISORIENTED = {
    "upside down": lambda voxels: voxels[:, :, ::-1],
    "back to front": lambda voxels: voxels[:, ::-1],
    "axes were swapped": lambda voxels: voxels.swapaxes(0, 2),
}


@pytest.mark.parametrize("words", MISORIENTED)
def test_a_wrong_orientation_is_named(head, words):
    result = check(like(head, MISORIENTED[words](head.get_fdata())))
    assert result.verdict in ("review", "fail")
    assert "orientation" in result.reason
    assert words in result.reason


def test_an_infant_gets_no_grey_matter_and_is_told_why(colin, tissues):
    voxels = colin.get_fdata()
    small = nib.Nifti1Image(voxels, colin.affine @ np.diag([0.72, 0.72, 0.72, 1]))
    alike = like(colin, np.where(tissues[0] & (voxels > 85), 85 + 0.1 * (voxels - 85), voxels))
    for image, words in ((small, "smaller than an adult"), (alike, "look alike")):
        result = check(image)
        assert has_no_grey_matter(result)
        assert result.motion is not None
        assert words in result.reason


def in_contrast(colin, brain, fluid, white):
    """Grey matter at 100."""
    voxels = colin.get_fdata()
    return like(colin, np.where(brain, np.interp(voxels, (35, 75, 110), (fluid, 100, white)), 0.7 * voxels))


def thickened(image, count):
    voxels = ndimage.uniform_filter1d(image.get_fdata(), count, axis=2)[:, :, ::count]
    return nib.Nifti1Image(voxels.astype(np.float32), image.affine @ np.diag([1, 1, count, 1]))


@pytest.mark.parametrize(
    ("contrast", "fluid", "white", "thickness_mm"), [("T2w", 240, 70, 5), ("FLAIR", 20, 78, 1), ("T1w", 40, 140, 8)]
)
def test_other_contrasts_and_thick_slices_are_graded_but_not_segmented(
    colin, tissues, contrast, fluid, white, thickness_mm
):
    image = thickened(in_contrast(colin, tissues[0], fluid, white), thickness_mm)
    result = check(image)
    assert (result.contrast, result.main_artefact) == (contrast, "none")
    assert has_no_grey_matter(result)
    assert check(corrupted(image, {"noise": 0.6})).main_artefact == "noise"


def test_a_slab_is_graded_and_never_passes(colin, moved):
    still, shaken = (check(image.slicer[:, :, 90:96]) for image in (colin, moved))
    assert (still.verdict, still.main_artefact, shaken.main_artefact) == ("review", "none", "motion")
    assert "coverage" in still.reason
    assert has_no_grey_matter(still)


def radius(shape, squash=(1, 1, 1)):
    return np.linalg.norm((np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) / 2) * squash, axis=-1)


def noise(shape):
    return np.random.default_rng(0).normal(0, 8, shape)


def knee(shape):
    """A leg of fat and muscle, round two bones that meet at a joint."""
    across, height = radius(shape, (1, 1, 0)), np.abs(np.arange(shape[2]) - shape[2] / 2)
    bone = 9 + 10 * np.exp(-height / 12)
    rings = [(across < bone) & (height > 2), across < bone + 1.5, across < 26, across < 31]
    return np.abs(ndimage.gaussian_filter(np.select(rings, [190.0, 10, 80, 210]), 0.6) + noise(shape))


NOT_JUDGED = {
    "zeros": (lambda x: np.zeros_like(x), "blank"),
    "label map": (lambda x: np.digitize(x, [20, 60, 100]), "label map"),
    "CT": (lambda x: np.where(ndimage.binary_closing(x > 15), 30, -1000) + noise(x.shape), "CT"),
    "localiser": (lambda x: x[:, :, 40:43], "localiser"),
    "fMRI": (lambda x: np.stack([x, x], axis=-1), "fMRI"),
    "noise": (lambda x: np.abs(noise(x.shape)), "No brain"),
    "phantom": (lambda x: np.abs(200 * (radius(x.shape) < 36) + noise(x.shape)), "No brain"),
    "a slab of a phantom": (lambda x: np.abs(200 * (radius(x.shape) < 36) + noise(x.shape))[:, :, 40:50], "No brain"),
    "knee": (lambda x: knee(x.shape), "No brain"),
}


@pytest.mark.parametrize("kind", NOT_JUDGED)
def test_what_cannot_be_judged_gets_no_number(head, kind):
    make, words = NOT_JUDGED[kind]
    result = check(like(head, make(head.get_fdata())))
    assert result.verdict == "unsupported"
    assert words in result.reason
    assert (result.quality, result.motion, result.contrast, result.gm_ml, len(result.maps)) == (
        None,
        None,
        None,
        None,
        0,
    )


def test_a_flat_floor_of_air_above_a_zeroed_part_makes_no_label_map(head):
    voxels = np.pad(np.maximum(head.get_fdata(), 12), 20, constant_values=12)
    voxels[:, -8:] = 0
    assert scanworthy.mri.check(nib.Nifti1Image(voxels, head.affine)).verdict != "unsupported"


def test_an_unreadable_file_raises(tmp_path):
    with pytest.raises(InputError, match=r"missing\.nii.*does not exist"):
        check(tmp_path / "missing.nii")


def test_one_head_at_1_mm_and_at_2_mm_has_one_volume(clean, head):
    assert check(head).gm_ml == pytest.approx(clean.gm_ml, rel=0.03)


def test_a_written_map_is_the_map(clean, tmp_path):
    for name in ("GM", "task", "wrap"):
        write_nifti(clean.maps.compact(name), tmp_path / "map.nii.gz")
        whole = clean.maps[name].get_fdata()
        np.testing.assert_allclose(nib.load(tmp_path / "map.nii.gz").get_fdata(), whole, atol=whole.max() / 8000)


def test_an_array_is_refused_since_it_has_no_geometry():
    with pytest.raises(UsageError, match="Nifti1Image"):
        check(np.ones((8, 8, 8)))


def test_a_head_that_fails_for_missing_brain_has_no_acceptable_quality(head):
    voxels = head.get_fdata().copy()
    voxels[:, :, 58:] = 0
    result = check(nib.Nifti1Image(voxels, head.affine))
    assert (result.verdict, result.quality) == ("fail", 0.5)
    assert "quality" not in result.reason


def test_a_shallow_cut_is_named_by_its_face_where_the_survey_misses_little(colin, tissues):
    top, shipped = np.flatnonzero(tissues[1].any(axis=(0, 1)))[-1], scanworthy.mri.Model.load().assess.__self__

    def findings(cut_mm):
        volume = Volume(colin.get_fdata(dtype=np.float32)[:, :, : top + 1 - cut_mm], colin.affine)
        return check_coverage(observe(shipped.surveyor, shipped.grader, volume), tolerated_ml=1000)

    assert not findings(0)
    (cut,) = findings(10)
    assert "the top of the brain is cut off" in cut.sentence
    assert not cut.fails
