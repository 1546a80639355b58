"""A checked scan for the viewer.

A check stores all but the scan's own voxels, which would copy the archive. Those are added when it is shown.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from scanworthy.artefacts import ARTEFACTS, CAUSES
from scanworthy.images.volumes.arrays import other_axes
from scanworthy.images.volumes.scene import Layer, Scene, scan_layer
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.assessment import Evidence
from scanworthy.mri.findings import lit_maps, telling_slices
from scanworthy.mri.grade import GradedSlice
from scanworthy.mri.pictures import SPARED_BRAIN, Painter, main_axis
from scanworthy.mri.prepare import magnitudes
from scanworthy.mri.result import Result
from scanworthy.mri.slices import CELL
from scanworthy.mri.survey import largest_part

_FACE, _BRAIN = "face", "brain"
_MARGINS_MM = np.array([[-45, 45], [-45, 45], [-15, 40]])  # The air round the head, and little of the jaw.
_LEVELS = 15  # Of a map. So few compress well.


def stored_view(result: Result, with_findings: bool = True) -> Scene:
    """`places` are where to look, the most telling first. `dark` are the maps of variance that show nothing."""
    evidence = result.evidence
    assert evidence is not None
    spacing_mm, survey = np.array(evidence.upright.grid.spacing_mm), evidence.survey
    layers = [Layer(_FACE, evidence.face[None].view(np.uint8), [0, 0, 0], spacing_mm.tolist())]
    if brain := survey and _map(_BRAIN, survey.brain, survey.positions, evidence):
        layers.append(brain)
    facts: dict[str, Any] = {
        "box": evidence.brain_box + _MARGINS_MM / spacing_mm[:, None] if evidence.is_brain else _whole_head(evidence),
        "white": Painter(evidence, 1).white,
        "centre_mm": evidence.brain_box.mean(axis=1) * spacing_mm,
        "axis": main_axis(evidence),
        "places": [],
        "dark": [],
    }
    if with_findings and survey and evidence.lacks_brain and (gone := largest_part(survey.missing > 0.5)).any():
        layers.append(missing := _map("missing brain", survey.missing, survey.positions, evidence))
        place = _place(missing, ndimage.center_of_mass(gone), "missing brain")
        facts["places"].append(place | {"axis": 0 if facts["axis"] == 2 else facts["axis"]})
    for name, slices in telling_slices(result).items() if with_findings else ():
        for number, graded in enumerate(slices, 1):
            layers.append(layer := _sighting(name, graded, spacing_mm))
            # Towards the brain, so that the other two planes cut it too.
            weights = (layer.values / 255 + 0.01) ** 4 * (brain.nearest(layer) + 5.0 if brain else 1)
            facts["places"].append(_place(layer, ndimage.center_of_mass(weights), f"{name} {number}"))
    if with_findings and result.assessment and (segmentation := result.assessment.segmentation):
        positions, maps = segmentation.working.positions, lit_maps(segmentation)
        layers.append(_map("grey matter", segmentation.foreground > 0.5, positions, evidence))
        layers += [_map(f"variance from {name}", values, positions, evidence) for name, values in maps.items()]
        facts["dark"] = [name for name in CAUSES if name not in maps]
    return Scene(layers, facts)


def with_scan(view: Scene, volume: Volume) -> Scene:
    """The face is taken out here, so that it never reaches the browser."""
    scan = scan_layer(magnitudes(volume), np.array(view.facts["box"]), view.facts["white"])
    own = {layer.name: layer for layer in view.layers if layer.name in (_FACE, _BRAIN)}
    hidden = own[_FACE].nearest(scan) > 0
    if _BRAIN in own:
        hidden &= own[_BRAIN].nearest(scan) <= 255 * SPARED_BRAIN
    scan.values[hidden] = 0
    return Scene([scan, *(layer for layer in view.layers if layer.name not in own)], view.facts)


def _whole_head(evidence: Evidence) -> np.ndarray:
    box = np.column_stack([np.zeros(3), evidence.upright.voxels.shape])
    box[2, 0] = evidence.brain_box[2, 0]
    return box


def _map(name: str, values: np.ndarray, positions: Sequence[np.ndarray], evidence: Evidence) -> Layer:
    first, second = (np.array([places[n] for places in positions]) * evidence.upright.grid.spacing_mm for n in (0, 1))
    return Layer(name, _levels(values), first.tolist(), (second - first).tolist())


def _levels(values: np.ndarray) -> np.ndarray:
    return (np.minimum(values, 1, dtype=np.float32) * _LEVELS + 0.5).astype(np.uint8) * np.uint8(255 // _LEVELS)


def _sighting(name: str, graded: GradedSlice, spacing_mm: np.ndarray) -> Layer:
    axis, first, step = graded.group.axis, np.full(3, float(graded.index)), np.ones(3)
    for other, window in zip(other_axes(axis), graded.group.window, strict=True):
        first[other], step[other] = window.start + window.step * (CELL - 1) / 2, window.step * CELL
    values = np.expand_dims(_levels(graded.maps[ARTEFACTS.index(name)]), axis)
    return Layer(f"where {name} shows", values, (first * spacing_mm).tolist(), (step * spacing_mm).tolist(), axis)


def _place(layer: Layer, index: Sequence[Any], label: str) -> dict[str, Any]:
    return {"label": label, "point_mm": np.multiply(index, layer.step_mm) + layer.first_mm, "axis": layer.axis}
