import pytest

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.summarise import Summary
from scanworthy.mri.verdict import judge


@pytest.mark.parametrize(
    ("severities", "dice", "cut_cm2", "verdict", "words"),
    [
        ({"noise": 0.2}, 0.9, 3, "pass", ""),
        ({"noise": 0.3}, 0.9, 3, "review", "The scan shows visible noise (0.30)."),
        ({"noise": 0.3, "motion": 0.7}, 0.9, 3, "fail", "severe head motion (0.70) and visible noise"),
        ({}, 0.75, 3, "review", "expected Dice 0.75"),
        ({}, 0.6, 3, "fail", "expected Dice 0.60"),
        ({}, 0.9, 20, "review", "coverage"),
        ({}, 0.9, 60, "fail", "coverage"),
    ],
)
def test_the_rule(severities, dice, cut_cm2, verdict, words):
    summary = Summary(dict.fromkeys(ARTEFACTS, 0.0) | severities, 0.5, 0.1, dice, 700, 650, 750)
    got, reason = judge(summary, "top", cut_cm2, 0.4)
    assert got == verdict
    assert words in reason
    assert bool(reason) == (verdict != "pass")


def test_a_low_quality_alone_asks_for_review():
    summary = Summary(dict.fromkeys(ARTEFACTS, 0.0), 0.2, 0.1, 0.9, 700, 650, 750)
    verdict, reason = judge(summary, "top", 0, 0.6)
    assert verdict == "review"
    assert "quality 0.20" in reason
