"""Which slices of a DICOM series make its volume, and whether any is missing."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from scanworthy.errors import InputError, UnsupportedError
from scanworthy.images.dicom_header import Instance, functional_group, read_dataset
from scanworthy.images.volumes.limits import FEWEST_SLICES, check_affine, check_shape

_NOT_MAGNITUDE = {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}
_PHASE = {"P", "PHASE"}
_MOST_REFERENCE_SHARE = 0.15
_MOST_SENDINGS = 3
_SAME_MM = 0.01


@dataclass(frozen=True)
class Slice:
    """A classic file, or one `frame` of an enhanced one. `kinds` are the words of its image type."""

    instance: Instance
    frame: int | None
    position_mm: tuple[float, ...]
    orientation: tuple[float, ...]
    kinds: frozenset[str]

    @property
    def name(self) -> str:
        return self.instance.path.name + ("" if self.frame is None else f" frame {self.frame + 1}")


def choose_slices(instances: Sequence[Instance], source: Path) -> list[Slice]:
    """In their order in space: the magnitude images, each once, without any reference image in another plane."""
    slices = [one for instance in instances for one in _slices_of(instance)]
    if any(len(one.position_mm) != 3 or len(one.orientation) != 6 for one in slices):
        check_affine(None, source)
    slices = [one for one in slices if not one.kinds & _NOT_MAGNITUDE] or slices
    if slices[0].kinds & _PHASE:
        raise UnsupportedError(source, "This is a phase image, not a magnitude image.")
    slices = _in_one_plane(slices, source)
    normal = np.cross(slices[0].orientation[:3], slices[0].orientation[3:])
    slices.sort(key=lambda one: one.position_mm @ normal)
    places: list[list[Slice]] = []
    for one, gap in zip(slices, np.diff([s.position_mm @ normal for s in slices], prepend=-np.inf), strict=True):
        places += [[]] * bool(gap > _SAME_MM)
        places[-1].append(one)
    if len(slices) <= _MOST_SENDINGS * len(places):
        digest = cache(_pixel_digest)
        places = [
            list({(one.frame, digest(one.instance.path)): one for one in same}.values()) if same[1:] else same
            for same in places
        ]
    check_shape((*slices[0].instance.shape[:2], len(places), int(np.median(list(map(len, places))))), source)
    if twice := next((same for same in places if same[1:]), None):
        raise InputError(source, f"{twice[0].name} and {twice[1].name} differ, and lie at one place; remove one.")
    _check_gaps(slices := [same[0] for same in places], normal, source)
    return slices


def _slices_of(instance: Instance) -> list[Slice]:
    kinds = frozenset(instance.stack[3].upper().translate(str.maketrans("[]',", "    ")).split())
    if instance.position_mm and instance.shape[2] == 1:
        return [Slice(instance, None, instance.position_mm, instance.orientation, kinds)]
    data, slices = read_dataset(instance.path, with_pixels=False), []
    for frame in range(instance.shape[2]):
        position = functional_group(data, "PlanePositionSequence", frame).get("ImagePositionPatient") or ()
        orientation = functional_group(data, "PlaneOrientationSequence", frame).get("ImageOrientationPatient") or ()
        component = functional_group(data, "MRImageFrameTypeSequence", frame).get("ComplexImageComponent")
        geometry = tuple(map(float, position)), tuple(map(float, orientation))
        slices.append(Slice(instance, frame, *geometry, frozenset([component]) if component else kinds))
    return slices


def _in_one_plane(slices: list[Slice], source: Path) -> list[Slice]:
    shape = Counter(one.instance.shape[:2] for one in slices).most_common(1)[0][0]
    usual = np.median([one.orientation for one in slices], axis=0)
    kept = [s for s in slices if s.instance.shape[:2] == shape and np.abs(s.orientation - usual).max() <= 0.01]
    if len(kept) < max(FEWEST_SLICES, (1 - _MOST_REFERENCE_SHARE) * len(slices)) and len(kept) < len(slices):
        raise UnsupportedError(source, "The slices lie in several planes, as in a localiser, and make no volume.")
    return kept


def _pixel_digest(path: Path) -> bytes:
    """The same for a file that was sent twice, though its header may not be."""
    return hashlib.sha256(read_dataset(path).get("PixelData", b"")).digest()


def _check_gaps(slices: Sequence[Slice], normal: np.ndarray, source: Path) -> None:
    if len(slices) < FEWEST_SLICES:
        raise UnsupportedError(source, f"With only {len(slices)} slices, this is a localiser or a few pictures.")
    gaps = np.diff([one.position_mm @ normal for one in slices])
    if (wide := np.flatnonzero(gaps > 1.5 * np.median(gaps))).size:
        at = int(wide[0])
        raise InputError(
            source,
            f"A slice is missing: there is a gap of {gaps[at]:.3g} mm where slices are {np.median(gaps):.3g} mm "
            f"apart. It is slice {at + 2}, between {slices[at].name} and {slices[at + 1].name}; copy the series again.",
        )
