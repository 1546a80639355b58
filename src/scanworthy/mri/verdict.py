"""From an assessment to a verdict and its reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

VERDICTS = ("fail", "review", "error", "unsupported", "pass")  # In the order in which to look at them.
VISIBLE = 0.25
SEVERE = 0.6
REVIEW_DICE = 0.8
_FAIL_DICE = 0.7
# Each artefact's name in a sentence, and what it looks like.
APPEARANCE = {
    "motion": ("head motion", "ripples or doubled edges run through the brain"),
    "noise": ("noise", "the tissue is grainy"),
    "blur": ("blur", "edges are softer than this voxel size allows"),
    "wrap": ("wrap-around", "one side of the head is folded onto the other"),
    "spike": ("spike artefact", "regular stripes cross the image"),
    "bias": ("bias field", "the brain is brighter in some parts than in others"),
    "ghosting": ("ghosting", "faint copies of the head repeat along one axis"),
}


@dataclass(frozen=True)
class Finding:
    """A sentence of a reason. It asks for review, unless it `fails` the scan."""

    sentence: str
    fails: bool = False


def worst_first(severities: Mapping[str, float]) -> list[str]:
    return sorted(severities, key=lambda name: -severities[name])


def worst_scans_first(rows: Sequence[Mapping[str, Any]]) -> list[int]:
    return sorted(range(len(rows)), key=lambda n: (VERDICTS.index(rows[n]["verdict"]), rows[n]["quality"] or 0))


def visible_artefacts(severities: Mapping[str, float]) -> list[str]:
    """Worst first."""
    return [name for name in worst_first(severities) if severities[name] >= VISIBLE]


def judge(
    severities: Mapping[str, float],
    quality: float,
    quality_limits: tuple[float, float],
    expected_dice: float | None,
    others: Sequence[Finding],
) -> tuple[str, str]:
    """`pass`, `review` or `fail`, and the reason for any but the first."""
    findings = [*others, *(_artefact(name, severities[name]) for name in visible_artefacts(severities))]
    if expected_dice is not None and expected_dice < REVIEW_DICE:
        sentence = f"Grey matter is hard to segment (expected Dice {expected_dice:.2f})."
        findings.append(Finding(sentence, fails=expected_dice < _FAIL_DICE))
    fail_below, review_below = quality_limits
    fails = any(finding.fails for finding in findings)
    if quality < fail_below and not fails:
        findings.append(Finding(f"Very low quality ({quality:.2f}){_traces(severities)}.", fails=True))
    elif quality < review_below and not fails and not visible_artefacts(severities):
        findings.append(Finding(f"Low quality ({quality:.2f}){_traces(severities)}."))
    if not findings:
        return "pass", ""
    return "fail" if any(f.fails for f in findings) else "review", " ".join(f.sentence for f in findings)


def _artefact(name: str, severity: float) -> Finding:
    words, looks = APPEARANCE[name]
    return Finding(
        f"{'Severe' if severity >= SEVERE else 'Visible'} {words} ({severity:.2f}): {looks}.", severity >= SEVERE
    )


def _traces(severities: Mapping[str, float]) -> str:
    """What lies behind a low quality, where no artefact is plain enough to be named."""
    if visible_artefacts(severities):
        return ""
    slight = [
        f"{APPEARANCE[n][0]} ({severities[n]:.2f})" for n in worst_first(severities) if severities[n] >= VISIBLE / 2
    ]
    return ": it resembles scans that people marked down" + (
        f", with traces of {' and '.join(slight[:2])}" * bool(slight)
    )
