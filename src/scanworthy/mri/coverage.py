"""What is missing of a brain, and whether its header has it the right way round."""

import itertools

import numpy as np
from scipy import ndimage

from scanworthy.images.volumes.arrays import mask_box
from scanworthy.mri.observe import Observation
from scanworthy.mri.survey import DIRECTIONS, VOXEL_ML, Survey, largest_part
from scanworthy.mri.verdict import Finding

PLANE_NAMES = ("sagittal", "coronal", "axial")
_FAILING_SHARE = 0.05  # Of the brain.
_WIDEST_END_CM2 = 20  # The face of a 5 mm cut from a sphere of a brain's size.
_SURE = 0.9
_BLANK = 0.12  # Of the planes on both sides.
_SIDES = (("left", "right"), ("back", "front"), ("bottom", "top"))


def missing_ml(survey: Survey) -> float:
    """Of the parts that are plainly missing; a faint doubt all round a whole brain is left out."""
    return float(survey.missing[ndimage.binary_dilation(survey.missing > 0.5)].sum()) * VOXEL_ML


def check_coverage(seen: Observation, tolerated_ml: float) -> list[Finding]:
    if seen.survey is None:
        thickness_mm = seen.working.extent_mm.min()
        return [Finding(f"Incomplete coverage: this is a slab only {thickness_mm:.0f} mm thick, not a whole brain.")]
    lost_ml, findings = missing_ml(seen.survey), _blank_slices(seen)
    fails = lost_ml > _FAILING_SHARE * seen.survey.brain.sum() * VOXEL_ML
    if findings or lost_ml <= tolerated_ml:
        return findings or _cut_ends(seen, seen.survey)
    survey, amount = seen.survey, f"about {float(f'{lost_ml:.2g}'):.0f} ml"
    part = largest_part(survey.missing > 0.5)
    second = largest_part((survey.missing > 0.5) & ~part)
    places = (_place(one, survey.brain > 0.5) for one in (part, second) if one.sum() >= part.sum() / 4)
    place = " and the ".join(dict.fromkeys(places))
    if survey.present[ndimage.binary_dilation(part, iterations=2) & ~ndimage.binary_dilation(part)].mean() > 0.5:
        what = f"a void with no signal takes {amount} from the {place} of the brain"
    else:
        what = f"{amount} at the {place} of the brain is cut off{_cause(seen, survey, part, place)}"
    return [Finding(f"Incomplete coverage: {what}.", fails)]


def _cut_ends(seen: Observation, survey: Survey) -> list[Finding]:
    """A shallow cut removes too little for the survey to be sure of, but leaves a wide face of brain."""
    findings = []
    for axis, end in itertools.product(range(3), (0, -1)):
        planes = [own[[end]] if other == axis else own for other, own in enumerate(seen.working.positions)]
        signal = seen.upright.voxels[np.ix_(*(np.round(own).astype(int) for own in planes))]
        is_brain = (survey.resampled(survey.brain, planes) > 0.5) & (signal > seen.brain_level / 2)
        if (area_cm2 := is_brain.sum() * seen.working.spacing_mm**2 / 100) > _WIDEST_END_CM2:
            where = f"the {_SIDES[axis][end]} of the brain is cut off"
            findings.append(
                Finding(f"Incomplete coverage: {where}, and {area_cm2:.0f} cm² of it is in the last slice.")
            )
    return findings


def _cause(seen: Observation, survey: Survey, part: np.ndarray, place: str) -> str:
    voxels = np.array([places[planes] for places, planes in zip(survey.positions, np.nonzero(part), strict=True)]).T
    if ((voxels < 0) | (voxels >= seen.upright.voxels.shape)).any(axis=1).mean() > 0.5:
        return " by the field of view"
    return " by defacing" if survey.traits["defaced"] > 0.5 and "front" in place else ", or has no signal"


def _place(part: np.ndarray, brain: np.ndarray) -> str:
    """As in "top" or "left back", with the side towards which it lies most coming last."""
    box = mask_box(brain)
    offsets = (np.array(ndimage.center_of_mass(part)) - box.mean(axis=1)) / (np.ptp(box, axis=1) + 1)
    axes = [axis for axis in np.argsort(np.abs(offsets)) if abs(offsets[axis]) > max(0.1, 0.5 * np.abs(offsets).max())]
    return " ".join(_SIDES[axis][int(offsets[axis] > 0)] for axis in axes) or "middle"


def _blank_slices(seen: Observation) -> list[Finding]:
    """Looked for at the scan's own resolution, since the survey would not show one thin slice."""
    findings = []
    for axis, name in enumerate(PLANE_NAMES):
        steps = [1 if other == axis else max(1, round(6 / seen.upright.grid.spacing_mm[other])) for other in range(3)]
        box = tuple(slice(round(a), round(b) + 1, step) for (a, b), step in zip(seen.brain_box, steps, strict=True))
        means = np.moveaxis(seen.upright.voxels[box], axis, 0).mean(axis=(1, 2))
        both_sides = np.minimum(np.maximum.accumulate(means), np.maximum.accumulate(means[::-1])[::-1])
        if (blank := np.flatnonzero((means < _BLANK * both_sides) & (both_sides > 0.15 * seen.brain_level))).size:
            share = blank.mean() / len(means)
            place = "middle" if 0.35 < share < 0.65 else _SIDES[axis][int(share > 0.5)]
            count = f"1 {name} slice is" if blank.size == 1 else f"{blank.size} {name} slices are"
            findings.append(
                Finding(f"Incomplete coverage: {count} blank, through the {place} of the brain.", fails=True)
            )
    return findings


def check_orientation(survey: Survey | None) -> list[Finding]:
    """Left and right cannot be told from anatomy."""
    if survey is None or min(survey.top[DIRECTIONS.index("top")], survey.front[DIRECTIONS.index("front")]) > 1 - _SURE:
        return []
    top, front = DIRECTIONS[survey.top.argmax()], DIRECTIONS[survey.front.argmax()]
    how = {
        ("bottom", "front"): "upside down",
        ("top", "back"): "back to front",
        ("bottom", "back"): "upside down and back to front",
    }.get((top, front), "turned, as if two axes were swapped")
    return [Finding(f"Wrong orientation: by its header, the head is {how}. Convert it again from DICOM.")]
