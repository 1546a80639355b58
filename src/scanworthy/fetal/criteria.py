"""The criteria for a biometry plane that the model can see, and the score that they make.

The limits follow the ISUOG guideline (Salomon et al. 2019) where it gives one, and else what is usual in the model's
training pictures. The score is this function and nothing more: it was never fitted to anyone's opinion of quality.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scanworthy.concepts.appearance import Appearance

Usual = Mapping[str, Sequence[float]]
MET = 0.5
COLUMNS = {
    "standard plane": "standard_plane",
    "cavum or ventricle": "landmarks",
    "stomach": "landmarks",
    "femur's ends": "landmarks",
    "magnification": "magnified",
    "angle": "horizontal",
    "in view": "in_view",
    "no shadow": "unshadowed",
    "sharp": "sharp",
    "low noise": "low_noise",
    "gain": "gain",
}
_LEAST = 0.1  # What a criterion that is wholly missed leaves of the score.
_MAGNIFICATION = {"head": 0.45, "abdomen": 0.4, "femur": 0.3}  # Either section then fills half the height.
_ANGLE_DEG = {"head": 30.0, "femur": 45.0}
_LANDMARKS = {
    "head": ("cavum or ventricle", ("cavum", "ventricle")),
    "abdomen": ("stomach", ("stomach",)),
    "femur": ("femur's ends", ("femur_ends",)),
}
_SHADOW = {"head": 0.2, "abdomen": 0.08}
_CLIPPED = 0.05
_ODDS_AT_USUAL = 50


@dataclass(frozen=True)
class Criterion:
    """`degree` runs from 0 to 1, and the criterion is met from one half. `limit` says in words where that is."""

    name: str
    degree: float
    limit: str = ""

    @property
    def met(self) -> bool:
        return self.degree >= MET


def judge(plane: str, properties: Mapping[str, float], appearance: Appearance, usual: Usual) -> list[Criterion]:
    """Those criteria that apply to the plane, and that the model has the properties for."""
    return [*_of_anatomy(plane, properties), *_of_shadow(plane, appearance), *of_picture(appearance, usual)]


def score(criteria: Sequence[Criterion], chance_of_plane: float) -> float:
    """A product, so that no criterion makes up for another."""
    return chance_of_plane * math.prod(_LEAST + (1 - _LEAST) * criterion.degree for criterion in criteria) ** 0.5


def of_picture(appearance: Appearance, usual: Usual) -> Iterator[Criterion]:
    if not usual:
        return
    (blurred, sharp, _), (_, grainy, noisy), (dark, middle, bright) = map(
        usual.__getitem__, ("sharpness", "noise", "brightness")
    )
    sharpness, noise, level = appearance.sharpness, appearance.noise, appearance.brightness
    yield Criterion("sharp", _odds_between(sharpness, blurred, sharp), f"{sharpness:.2f}, at least {blurred:.2f}")
    yield Criterion("low noise", _odds_between(noise, noisy, grainy), f"{noise:.1%}, at most {noisy:.1%}")
    in_range = min(_odds_between(level, dark, middle), _odds_between(level, bright, middle))
    if (unclipped := _falling(appearance.clipped, _CLIPPED)) < min(in_range, MET):
        limit = f"{appearance.clipped:.0%} white, at most {_CLIPPED:.0%}"
    else:
        limit = f"grey level {level:.0f}, from {dark:.0f} to {bright:.0f}"
    yield Criterion("gain", min(in_range, unclipped), limit)


def _of_anatomy(plane: str, properties: Mapping[str, float]) -> Iterator[Criterion]:
    if plane not in _MAGNIFICATION:
        return
    if plane == "head" and (chance := properties.get("standard", properties.get("transthalamic"))) is not None:
        yield Criterion("standard plane", chance, "a chance of at least 0.5")
    name, landmarks = _LANDMARKS[plane]
    if unseen := [1 - properties[key] for landmark in landmarks if (key := f"{landmark}_visible") in properties]:
        yield Criterion(name, 1 - math.prod(unseen), "a chance of at least 0.5")
    share, least = properties[f"{plane}_magnification"], _MAGNIFICATION[plane]
    degree = float(np.interp(share / least, (0, 0.5, 1, 1.25, 2), (0, 0.1, MET, 0.9, 1)))
    yield Criterion("magnification", degree, f"{share:.0%} of the width, at least {least:.0%}")
    if most := _ANGLE_DEG.get(plane):
        angle = 90 * properties[f"{plane}_angle"]
        yield Criterion(
            "angle", float(np.interp(angle, (0, most, 90), (1, MET, 0))), f"{angle:.0f}°, at most {most:.0f}°"
        )
    degree = float(np.interp(properties[f"{plane}_in_view"], (0, 0.75, 1), (0, MET, 1)))
    yield Criterion("in view", degree, "most of the outline seems to be there")


def _of_shadow(plane: str, appearance: Appearance) -> Iterator[Criterion]:
    if (lost := appearance.shadow) is not None and (most := _SHADOW.get(plane)):
        yield Criterion("no shadow", _falling(lost, most), f"{lost:.0%} of the echo lost, at most {most:.0%}")


def _odds_between(value: float, limit: float, usual: float) -> float:
    """One half at the limit, and nearly 1 at the usual value. It never levels off, so worse is always lower."""
    place = math.log((value + 1e-6) / (limit + 1e-6)) / (math.log((usual + 1e-6) / (limit + 1e-6)) or 1e-6)
    return 1 / (1 + _ODDS_AT_USUAL ** -max(-20, place))


def _falling(value: float, limit: float) -> float:
    return 1 / (1 + (value / limit) ** 3)
