import pytest

from scanworthy.fetal.criteria import judge, score

GOOD = {"head_magnification": 0.7, "head_angle": 0.05, "head_in_view": 1, "unshadowed": 1, "transthalamic": 0.95}


@pytest.mark.parametrize(
    ("change", "missed"),
    [
        ({"head_magnification": 0.45}, "magnification"),
        ({"head_angle": 35 / 90}, "angle"),
        ({"head_in_view": 0.6}, "in view"),
        ({"unshadowed": 0.6}, "no shadow"),
        ({"transthalamic": 0.3}, "trans-thalamic plane"),
    ],
)
def test_each_fault_misses_its_own_criterion_and_lowers_the_score(change, missed):
    good, faulty = judge("head", GOOD), judge("head", GOOD | change)
    assert [criterion.name for criterion in good + faulty if not criterion.met] == [missed]
    assert 0 < score(faulty, 1) < 0.8 * score(good, 1) < 0.8


def test_a_plane_is_judged_only_by_what_applies_to_it():
    abdomen = {"abdomen_magnification": 0.6, "abdomen_in_view": 1, "unshadowed": 1}
    assert [criterion.name for criterion in judge("abdomen", abdomen)] == ["magnification", "in view", "no shadow"]
    assert [criterion.name for criterion in judge("thorax", abdomen)] == ["no shadow"]
