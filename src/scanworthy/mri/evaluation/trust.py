"""Whether to trust a model on the scans that it was evaluated on, in words."""

from collections.abc import Mapping

from scanworthy.mri.evaluation import findings
from scanworthy.mri.evaluation.findings import FEWEST_PATIENTS, Cases

_LEAST_DICE, _LEAST_NAMED, _LEAST_JUDGED = 0.8, 0.75, 0.9


def finding(cases: Cases, shipped: Mapping[str, float]) -> list[str]:
    """A verdict, and the figures behind it. `shipped` is the shipped model's validation."""
    clean, doubts = cases.of("clean"), []
    judged, named = len(cases.of("clean", having="quality")), findings.detection(cases)[-1]["named"]
    figures = [f"It judged {judged} of {len(clean)} scans, and named {named:.0%} of the artefacts that were added."]
    if judged < _LEAST_JUDGED * len(clean):
        doubts.append(f"it refused {len(clean) - judged} of {len(clean)}")
    if named < _LEAST_NAMED:
        doubts.append(f"it named only {named:.0%} of the added artefacts")
    if labelled := cases.of("clean", having="dice"):
        dice = labelled["dice"].mean()
        figures.append(
            f"Its Dice is {dice:.2f}; the shipped model gets {shipped['dice_clean']:.2f} on its own scanner."
        )
        if dice < _LEAST_DICE:
            doubts.append(f"its Dice is only {dice:.2f} (check --foreground, too)")
    else:
        figures.append("Grey matter is untested: no scan that it segmented has a `label`.")
    if rows := findings.ratings(cases):
        own, usual = rows[0]["spearman"], shipped["quality_spearman"]
        figures.append(f"`quality` follows the ratings at {own:.2f}; the shipped model gets {usual:.2f} on its own.")
        if rows[0]["spearman_high"] < usual / 2:
            doubts.append("`quality` does not follow the ratings")
    if doubts:
        verdict = f"Do not trust the model on these scans: {'; '.join(doubts)}."
    elif (patients := len(set(clean["patient"]))) < FEWEST_PATIENTS:
        verdict = f"There are too few patients to tell: {patients}, and {FEWEST_PATIENTS} are needed."
    else:
        verdict = "The model can be trusted on these scans, as far as simulated artefacts and your table can show."
    return [verdict, " ".join(figures)]
