from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from scanworthy.concepts.appearance import Appearance
from scanworthy.fetal.biometry import perimeter
from scanworthy.fetal.criteria import judge, score

GOOD = {"head_magnification": 0.7, "head_angle": 0.05, "head_in_view": 1, "standard": 0.95}
GOOD |= {"cavum_visible": 0.9, "ventricle_visible": 0.1}
CLEAR = Appearance(sharpness=0.3, noise=0.02, brightness=60, clipped=0, shadow=0.01)
USUAL = {"sharpness": (0.2, 0.3, 0.4), "noise": (0.01, 0.02, 0.04), "brightness": (30, 60, 100)}


@pytest.mark.parametrize(
    ("properties", "appearance", "missed"),
    [
        ({"head_magnification": 0.4}, {}, "magnification"),
        ({"head_angle": 35 / 90}, {}, "angle"),
        ({"head_in_view": 0.6}, {}, "in view"),
        ({"standard": 0.3}, {}, "standard plane"),
        ({"cavum_visible": 0.2}, {}, "cavum or ventricle"),
        ({}, {"shadow": 0.3}, "no shadow"),
        ({}, {"sharpness": 0.19}, "sharp"),
        ({}, {"noise": 0.05}, "low noise"),
        ({}, {"brightness": 25}, "gain"),
        ({}, {"brightness": 110}, "gain"),
        ({}, {"clipped": 0.2}, "gain"),
    ],
)
def test_each_fault_misses_its_own_criterion_and_lowers_the_score(properties, appearance, missed):
    good, faulty = (
        judge("head", GOOD, CLEAR, USUAL),
        judge("head", GOOD | properties, replace(CLEAR, **appearance), USUAL),
    )
    assert [criterion.name for criterion in good + faulty if not criterion.met] == [missed]
    assert 0 < score(faulty, 1) < 0.8 * score(good, 1) < 0.8


def test_a_plane_is_judged_only_by_what_applies_to_it_and_what_the_model_knows():
    abdomen = {"abdomen_magnification": 0.6, "abdomen_in_view": 1}
    assert [one.name for one in judge("abdomen", abdomen, CLEAR, {})] == ["magnification", "in view", "no shadow"]
    assert [one.name for one in judge("thorax", abdomen, CLEAR, USUAL)] == ["sharp", "low noise", "gain"]


def test_a_circumference_is_that_of_the_elliptic_integral():
    for long, short in np.sort(np.random.default_rng(0).uniform(30, 120, (20, 2)))[:, ::-1]:
        assert perimeter(long, short) == pytest.approx(2 * long * special.ellipe(1 - (short / long) ** 2), rel=1e-6)
