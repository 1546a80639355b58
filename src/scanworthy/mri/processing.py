"""What was evidently done to a scan after it was acquired."""

import numpy as np
from scipy import ndimage

from scanworthy.mri.observe import Observation
from scanworthy.mri.survey import SPACING_MM

_AIR_MM = (14, 35)  # From the brain.
_DARK = 0.1  # Of the brain's level.
_MASKED_SHARE = 0.95
_FEWEST_POINTS = 100


def recognise_processing(seen: Observation) -> list[str]:
    """Stripping removes the air and the face too, and is then named alone. Nothing is said of a slab."""
    if seen.survey is None:
        return []
    if seen.survey.traits["stripped"] > 0.5:
        return ["stripped"]
    return ["air-masked"] * (zero_share_of_air(seen) > _MASKED_SHARE) + ["defaced"] * (
        seen.survey.traits["defaced"] > 0.5
    )


def zero_share_of_air(seen: Observation) -> float:
    """Round the upper half of the head, which defacing leaves alone. 0 if the field of view holds too little air."""
    assert seen.survey is not None
    brain, planes = seen.survey.brain > 0.5, [np.round(places).astype(int) for places in seen.survey.positions]
    distance_mm = (
        ndimage.distance_transform_edt(~brain[::2, ::2, ::2], 2 * SPACING_MM).repeat(2, 0).repeat(2, 1).repeat(2, 2)
    )
    air = (distance_mm > _AIR_MM[0]) & (distance_mm < _AIR_MM[1]) & (seen.survey.image < _DARK * seen.brain_level)
    air[:, :, : round(ndimage.center_of_mass(brain)[2])] = False
    points = np.array([places[indices] for places, indices in zip(planes, np.nonzero(air), strict=True)])
    points = points[:, ((points.T >= 0) & (seen.upright.voxels.shape > points.T)).all(axis=1)]
    return float((seen.upright.voxels[*points] == 0).mean()) if points.shape[1] >= _FEWEST_POINTS else 0.0
