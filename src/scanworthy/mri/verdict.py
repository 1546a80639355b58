"""From numbers to a verdict and its reason."""

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.summarise import Summary

VISIBLE = 0.25
SEVERE = 0.6
_REVIEW_DICE = 0.8
_FAIL_DICE = 0.7
_CUT_CM2 = 20.0  # The last plane of a tightly stripped brain can hold 14.
_BADLY_CUT_CM2 = 40.0
_SIDES = (("left", "right"), ("back", "front"), ("bottom", "top"))
_WORDS = {
    "motion": "head motion",
    "noise": "noise",
    "blur": "blur",
    "wrap": "wrap-around",
    "spike": "spike stripes",
    "bias": "uneven brightness from a bias field",
    "ghosting": "ghosting",
}


def visible_artefacts(summary: Summary) -> list[str]:
    """Worst first."""
    ranked = sorted(summary.severities, key=lambda name: -summary.severities[name])
    return [name for name in ranked if summary.severities[name] >= VISIBLE]


def possible_cause(severities: np.ndarray) -> str:
    """A sentence to add when no brain could be made out, or ""."""
    worst = _WORDS[ARTEFACTS[severities.argmax()]]
    return f" Severe {worst} may be the cause." if severities.max() >= SEVERE else ""


def largest_cut(labelled: np.ndarray, spacing_mm: float) -> tuple[str, float]:
    """The side on which most brain touches the end of the signal, and that area in cm²."""
    areas = {
        side: np.count_nonzero(labelled.swapaxes(0, axis)[end] > 0.5) * spacing_mm**2 / 100
        for axis, sides in enumerate(_SIDES)
        for end, side in zip((0, -1), sides, strict=True)
    }
    return max(areas.items(), key=lambda item: item[1])


def judge(summary: Summary, cut_side: str, cut_cm2: float, review_quality: float) -> tuple[str, str]:
    """`pass`, `review` or `fail`, and the reason for any but the first."""
    findings = [
        f"{'severe' if summary.severities[name] >= SEVERE else 'visible'} {_WORDS[name]} "
        f"({summary.severities[name]:.2f})"
        for name in visible_artefacts(summary)
    ]
    if cut_cm2 >= _CUT_CM2:
        findings.insert(0, f"incomplete coverage (the {cut_side} of the brain is cut off)")
    if summary.expected_dice < _REVIEW_DICE:
        findings.append(f"grey matter that is hard to segment (expected Dice {summary.expected_dice:.2f})")
    if summary.quality < review_quality and not findings:
        findings.append(f"the faint halo or grain of scans that people mark down (quality {summary.quality:.2f})")
    if not findings:
        return "pass", ""
    failed = (
        max(summary.severities.values()) >= SEVERE or cut_cm2 >= _BADLY_CUT_CM2 or summary.expected_dice < _FAIL_DICE
    )
    listed = " and ".join(filter(None, [", ".join(findings[:-1]), findings[-1]]))
    return "fail" if failed else "review", f"The scan shows {listed}."
