from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from scanworthy import mri
from scanworthy.images.volumes.arrays import mask_box
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.assessment import Assessment, Evidence
from scanworthy.mri.segment import Segmentation
from scanworthy.mri.standard_metrics import STANDARD_METRICS, efc, measure_standard_metrics

WHITE, GREY, FAT, AIR_SD, WHITE_SD, GREY_SD = 100, 60, 150, 2, 5, 6
RADIUS_MM = np.linalg.norm(np.indices((160,) * 3, np.float32) - 79.5, axis=0)


def measured(voxels):
    """With the phantom's true tissues in place of a model's."""
    evidence = Evidence.unjudged(volume := Volume(voxels.astype(np.float32), np.eye(4)))
    working, radius_mm = evidence.signal.covering(evidence.upright, 2), RADIUS_MM[::2, ::2, ::2]
    grey, brain = ((inside < radius_mm) & (radius_mm <= 55) for inside in (42, -1))
    evidence = replace(evidence, signal=working, brain_box=mask_box(RADIUS_MM <= 55))
    segmentation = Segmentation(working, grey.astype(np.float32), brain.astype(np.float32), np.zeros(0))
    return measure_standard_metrics(
        volume, Assessment(np.zeros(7), 1, (0, 0), [], np.zeros(0), evidence, segmentation=segmentation)
    )


@pytest.fixture(scope="module")
def phantom():
    """Shells of white matter, grey matter and fat, in Rayleigh noise."""
    noise = np.random.default_rng(0).standard_normal((2, *RADIUS_MM.shape), np.float32)
    shells = [WHITE + WHITE_SD * noise[0], GREY + GREY_SD * noise[0], FAT]
    return np.select([edge >= RADIUS_MM for edge in (42, 55, 62)], shells, AIR_SD * np.hypot(*noise))


def test_a_phantoms_metrics_are_their_closed_forms(phantom):
    found, shares = measured(phantom), np.diff(np.power([0, 42, 55, 62], 3)) / 62**3
    energy = shares @ [WHITE**2 + WHITE_SD**2, GREY**2 + GREY_SD**2, FAT**2]
    lit = phantom.ravel() / np.linalg.norm(phantom)
    wanted = {
        "snr_wm": WHITE / WHITE_SD,
        "snr_gm": GREY / GREY_SD,
        "cnr": (WHITE - GREY) / np.hypot(WHITE_SD, GREY_SD),
        "cjv": (WHITE_SD + GREY_SD) / (WHITE - GREY),
        "wm2max": WHITE / FAT,
        "fber": energy / (2 * AIR_SD**2),
        "efc": -np.sum(lit * np.log(lit)) / (np.sqrt(lit.size) * np.log(np.sqrt(lit.size))),
    }
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=0.03)


def test_smooth_shading_is_not_taken_for_noise(phantom):
    shaded = measured(phantom * np.exp(np.linspace(-0.35, 0.35, 160)))
    assert shaded["snr_wm"] == pytest.approx(WHITE / WHITE_SD, rel=0.04)


@pytest.mark.parametrize("width_mm", [2.5, 5])
def test_smoothed_noise_has_its_kernels_width(width_mm):
    noise = ndimage.gaussian_filter(
        np.random.default_rng(1).standard_normal(RADIUS_MM.shape, np.float32), width_mm / 2.355
    )
    assert measured(100 + 10 * noise / noise.std())["fwhm_mm"] == pytest.approx(width_mm, rel=0.04)


def test_efc_runs_from_one_lit_voxel_to_all_alike():
    assert (efc(np.eye(1, 1000)[0], 1000), efc(np.ones(1000), 1000)) == pytest.approx((0, 1), abs=1e-9)


def test_a_heads_metrics_follow_noise_and_not_units_padding_or_masked_air(head):
    def of(voxels):
        result = mri.check(nib.Nifti1Image(voxels.astype(np.float32), head.affine))
        return {name: getattr(result, name) for name in STANDARD_METRICS}

    noise = np.random.default_rng(0).standard_normal((2, *head.shape))
    voxels, noisier = (np.hypot(head.get_fdata() + sd * noise[0], sd * noise[1]) for sd in (3, 9))
    own, worse, masked = of(voxels), of(noisier), of(voxels * (head.get_fdata() > 0))
    assert of(1000 * np.pad(voxels, 9)) == pytest.approx(own, rel=0.02)
    assert all(worse[name] < own[name] for name in ("snr_wm", "snr_gm", "cnr", "fber"))
    assert all(worse[name] > own[name] for name in ("cjv", "efc"))
    assert (masked.pop("efc"), masked.pop("fber")) == (None, None)
    assert masked == pytest.approx({name: own[name] for name in masked}, rel=0.03)
