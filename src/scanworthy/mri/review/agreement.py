"""Where reviewers differ, and how often they overrule the model."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from scanworthy.mri.cohort.decisions import CHOICES, Decision, consensus
from scanworthy.mri.review.links import Links
from scanworthy.mri.review.session import Session
from scanworthy.reports.pages import render

_OVERRULING = {("pass", "reject"), ("fail", "accept")}


def agreement_page(session: Session, links: Links, reader: str | None, unblinded: bool) -> str:
    """A reviewer who has decided every flagged scan sees the others' decisions, on those that they decided too.

    The owner (`reader` is None), who may be a reviewer too, sees them once everybody is done, or by asking.
    """
    with session.log() as log:
        decisions = {id: dict(log.current[id]) for id in session.scans if log.current.get(id)}
        names = list(dict.fromkeys([*links.reviewers, *log.reviewers]))
    left = {name: sum(name not in decisions.get(id, ()) for id in session.flagged) for name in names}
    made = Counter(name for own in decisions.values() for name in own)
    is_blind = bool(left[reader]) if reader else any(left.values()) and len(names) > 1 and not unblinded
    if reader:
        decisions = {id: {reader: own[reader]} if is_blind else own for id, own in decisions.items() if reader in own}
    elif is_blind:
        decisions = {}
    by_verdict = Counter(
        (session.scans[id]["verdict"], one.decision) for id, own in decisions.items() for one in own.values()
    )
    return render(
        "mri/review/templates/agreement.html",
        reader=reader,
        links=links,
        is_blind=is_blind,
        progress=[(name, made[name], left[name]) for name in names],
        choices=CHOICES,
        by_verdict=by_verdict,
        overruled=sum(by_verdict[pair] for pair in _OVERRULING),
        settled=sum(by_verdict[verdict, choice] for verdict in ("pass", "fail") for choice in CHOICES),
        pairs=_pairs(names, decisions),
        disputes=[
            (id, session.scans[id], own) for id, own in decisions.items() if consensus(own.values()) == "disputed"
        ],
    )


def kappa(choices: Sequence[tuple[str, str]]) -> float | None:
    """Cohen's: agreement beyond chance. None if both always chose the one same thing."""
    first, second = (Counter(side) for side in zip(*choices, strict=True))
    chance = sum(first[choice] * second[choice] for choice in first) / len(choices) ** 2
    return (sum(a == b for a, b in choices) / len(choices) - chance) / (1 - chance) if chance < 1 else None


def _pairs(names: Sequence[str], decisions: Mapping[str, Mapping[str, Decision]]) -> list[dict[str, Any]]:
    pairs = []
    for a, b in itertools.combinations(names, 2):
        if both := [(own[a].decision, own[b].decision) for own in decisions.values() if a in own and b in own]:
            pairs.append(
                {"names": (a, b), "both": len(both), "alike": sum(x == y for x, y in both), "kappa": kappa(both)}
            )
    return pairs
