"""The criteria for a biometry plane that the model can see, and the score that they make.

The limits follow the ISUOG guideline (Salomon et al. 2019) where it gives one. The score is this function and
nothing more: it was never fitted to anyone's opinion of quality.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

MET = 0.5
_LEAST = 0.1  # What a criterion that is wholly missed leaves of the score.
_MAGNIFICATION = {
    "head": 0.5,
    "abdomen": 0.4,
    "femur": 0.3,
}  # Of the width. A round section then fills half the height.
_ANGLE_DEG = {"head": 30.0, "femur": 45.0}


@dataclass(frozen=True)
class Criterion:
    """`degree` runs from 0 to 1, and the criterion is met from one half."""

    name: str
    degree: float

    @property
    def met(self) -> bool:
        return self.degree >= MET


def judge(plane: str, properties: Mapping[str, float]) -> list[Criterion]:
    """Those criteria that apply to the plane, and that the model has the properties for."""
    degrees: dict[str, float | None] = {}
    if plane in _MAGNIFICATION:
        shares = properties[f"{plane}_magnification"] / _MAGNIFICATION[plane]
        degrees["magnification"] = float(np.interp(shares, (0, 0.5, 1, 1.25, 2), (0, 0.1, MET, 0.9, 1)))
        if plane in _ANGLE_DEG:
            degrees["angle"] = float(
                np.interp(90 * properties[f"{plane}_angle"], (0, _ANGLE_DEG[plane], 90), (1, MET, 0))
            )
        degrees["in view"] = _steep(properties[f"{plane}_in_view"])
    if plane == "head":
        degrees["trans-thalamic plane"] = properties.get("transthalamic")
    degrees["no shadow"] = _steep(properties["unshadowed"])
    return [Criterion(name, degree) for name, degree in degrees.items() if degree is not None]


def score(criteria: list[Criterion], chance_of_plane: float) -> float:
    """A product, so that no criterion makes up for another."""
    return chance_of_plane * math.prod(_LEAST + (1 - _LEAST) * criterion.degree for criterion in criteria) ** 0.5


def _steep(share: float) -> float:
    """For a property that is near 1 in any good picture."""
    return float(np.interp(share, (0, 0.75, 1), (0, MET, 1)))
