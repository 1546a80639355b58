import pytest

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.verdict import Finding, judge


@pytest.mark.parametrize(
    ("severities", "quality", "dice", "others", "verdict", "words"),
    [
        ({"noise": 0.2}, 0.8, 0.9, [], "pass", ""),
        ({}, 0.8, None, [], "pass", ""),
        ({"noise": 0.3}, 0.65, 0.9, [], "review", "Visible noise (0.30): the tissue is grainy."),
        ({"noise": 0.3, "motion": 0.7}, 0.4, 0.9, [], "fail", "through the brain. Visible noise (0.30)"),
        ({}, 0.8, 0.75, [], "review", "expected Dice 0.75"),
        ({}, 0.8, 0.6, [], "fail", "expected Dice 0.60"),
        ({}, 0.8, None, [Finding("A slab.")], "review", "A slab."),
        ({}, 0.8, None, [Finding("A void.", fails=True)], "fail", "A void."),
        (
            {"motion": 0.2},
            0.6,
            0.9,
            [],
            "review",
            "Low quality (0.60): it resembles scans that people marked down, with traces of head motion",
        ),
        ({}, 0.4, 0.9, [], "fail", "Very low quality (0.40)"),
    ],
)
def test_the_rule(severities, quality, dice, others, verdict, words):
    got, reason = judge(dict.fromkeys(ARTEFACTS, 0.0) | severities, quality, (0.5, 0.7), dice, others)
    assert got == verdict
    assert words in reason
    assert bool(reason) == (verdict != "pass")
