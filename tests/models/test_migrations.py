import math

import numpy as np
import pytest

from scanworthy.models.migrations import FORMAT_VERSION, migrated
from scanworthy.mri.whole_volume.model import WholeVolumeModel

RANKER = {"kind": "ranker", "training": {"images": 101}, "validation": {"spearman": 0.15}}


def mri_of_format_1():
    ranges = {"labelled_ml_range": [1, 2], "foreground_share_range": [0, 1]}
    calibration = {"dice_scale": 0.5, "dice_power": 2, "volume_margin": 0.4, **ranges}
    return {"format_version": 1, "kind": "brain-mri", "preprocessing": {"spacing_mm": 2}, "calibration": calibration}


def test_an_mri_model_of_format_1_means_what_it_meant():
    manifest = migrated(mri_of_format_1())
    old = WholeVolumeModel.from_manifest(manifest, None)
    assert old.errors.shortfall(0.2, np.ones(7)) == pytest.approx(0.5 * 0.2**2)
    assert old.errors.margin(0.1, np.ones(7)) == pytest.approx(0.4 * 0.1)
    assert (old.ratings, manifest["has_features"], manifest["format_version"]) == (None, False, FORMAT_VERSION)


def test_a_ranker_of_format_1_keeps_its_slope():
    manifest = migrated(RANKER | {"format_version": 1, "calibration": {"log_odds_per_score": 3.0}})
    assert math.pi / math.sqrt(3) / manifest["calibration"]["rater_noise"] == pytest.approx(3)
    assert manifest["calibration"]["doubt_weight"] == 0


def test_the_mri_model_inside_a_ranker_is_migrated_too():
    ranker = RANKER | {"format_version": 2, "preprocessing": {"mri": mri_of_format_1()}}
    assert migrated(ranker)["preprocessing"]["mri"] == migrated(mri_of_format_1())


def test_migrating_twice_changes_nothing():
    assert migrated(migrated(mri_of_format_1())) == migrated(mri_of_format_1())


def test_a_concept_model_of_format_2_keeps_its_preprocessing_and_limits():
    old = {"kind": "concepts", "preprocessing": {"canvas": [256, 192]}, "calibration": {"familiar_distance": 2}}
    manifest = migrated(old | {"format_version": 2})
    assert manifest["preprocessing"] == {"canvas": [256, 192], "sector": False}
    assert manifest["calibration"] == {"familiar_distance": 2, "sure_distance": 2, "cut_off_distance": 2.7}


def test_a_ranker_of_format_2_that_was_no_better_than_chance_is_known_as_such():
    assert migrated(RANKER | {"format_version": 2})["validation"]["spearman_low"] == pytest.approx(0.15 - 0.196)
