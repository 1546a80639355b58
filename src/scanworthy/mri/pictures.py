"""Pictures of a checked scan. Pillow draws them in less time than matplotlib takes to import."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from scanworthy.images.volumes.arrays import other_axes
from scanworthy.mri.assessment import Evidence
from scanworthy.mri.grade import GradedSlice
from scanworthy.mri.slices import CELL, graded_axes
from scanworthy.reports.pages import data_url

type Plane = tuple[int, int]  # An axis, and an index along it in the upright scan.
type Positions = Sequence[np.ndarray]  # A grid's evenly spaced planes on each axis, in voxels of the scan.

HEAT_COLOURS = ((120, 20, 130), (225, 60, 60), (255, 160, 20), (255, 250, 170))
_HEAT_RAMP = np.stack([np.interp(range(256), (0, 85, 170, 255), part) for part in np.transpose(HEAT_COLOURS)], 1)
SPARED_BRAIN = 0.2  # No voxel with this share of brain is taken for face.
_UNJUDGED_SIDE = 300  # In pixels, since its size in millimetres may be what is wrong with it.
_MOSAIC_SLICES, _MOSAIC_COLUMNS = 24, 6
_DARK = 0.1
_TINT = np.array((40, 200, 255))
_MARGINS_MM = np.array([[-36, 36], [-36, 36], [-12, 26]])
_OVERVIEW = ((2, 0.4), (2, 0.6), (2, 0.8), (1, 0.45), (0, 0.58))


class Painter:
    """Draws planes around the brain: the subject's left on the left, and the front on the right or on top."""

    def __init__(self, evidence: Evidence, pixel_mm: float) -> None:
        self._evidence, self._box = evidence, evidence.brain_box
        upright, survey = evidence.upright, evidence.survey
        self._spacing_mm = np.array(upright.grid.spacing_mm)
        self._view = self._box + _MARGINS_MM / self._spacing_mm[:, None]
        if not evidence.lacks_brain:  # Otherwise there is room to show what lies outside the scan.
            self._view = np.clip(self._view, -0.5, np.array(upright.voxels.shape)[:, None] - 0.5)
        lengths_mm = np.ptp(self._view, axis=1) * self._spacing_mm
        pixel_mm = pixel_mm if evidence.is_brain else lengths_mm.max() / _UNJUDGED_SIDE
        self._sides = np.maximum(1, np.round(lengths_mm / pixel_mm)).astype(int)
        self._face = np.broadcast_to(evidence.face, upright.voxels.shape)
        self._survey = survey
        # Not functools' cache of a method, whose cycle would keep the scan in memory until a full collection.
        self._drawn: dict[Plane, np.ndarray] = {}
        self._unhidden: dict[Plane, np.ndarray] = {}
        planes = [self._cut(upright.voxels, plane)[::3, ::3] for plane in self.overview[:3]]
        bright = np.median([np.quantile(plane[plane >= plane.mean()], 0.85) for plane in planes])
        self.white = max(1.25 * float(bright), evidence.brain_level)

    @property
    def overview(self) -> list[Plane]:
        thinnest = int(self._evidence.thickness_mm.argmin())
        shares = [(thinnest, n / 4) for n in range(5)] if self._evidence.is_slab else _OVERVIEW
        return [(axis, round(np.interp(share, (0, 1), self._box[axis]))) for axis, share in shares]

    def hottest(self, values: np.ndarray, positions: Positions) -> list[Plane]:
        """The axial, coronal and sagittal planes that hold most of a map."""
        return [(axis, round(positions[axis][values.sum(axis=other_axes(axis)).argmax()])) for axis in (2, 1, 0)]

    def shows_signal(self, plane: Plane) -> bool:
        return bool(np.mean(self._shown(plane) > _DARK) > 0.02)

    def scan(self, plane: Plane, gamma: float = 0.9) -> str:
        return _data_url(self._grey(plane, gamma))

    def mosaic(self) -> str:
        """Slices from one end of the brain to the other, in the plane that shows most."""
        axis = main_axis(self._evidence)
        indices = np.unique(np.linspace(self._box[axis, 0], self._box[axis, 1], _MOSAIC_SLICES).round().astype(int))
        tiles = [self._grey((axis, index)) for index in indices.tolist()]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _MOSAIC_COLUMNS)
        return _data_url(np.block([tiles[at : at + _MOSAIC_COLUMNS] for at in range(0, len(tiles), _MOSAIC_COLUMNS)]))

    def tinted(self, plane: Plane, values: np.ndarray, positions: Positions) -> str:
        """With the part in colour where a map is above one half."""
        return _blend(self._grey(plane), _TINT, 0.45 * (self._overlay(plane, values, positions) > 0.5))

    def missing(self, plane: Plane, values: np.ndarray, positions: Positions) -> str:
        """The same, but only where the scan is dark: the survey's voxels are too coarse to follow an edge."""
        gone = (self._overlay(plane, values, positions) > 0.5) & (self._shown(plane) < _DARK)
        return _blend(self._grey(plane), _TINT, 0.45 * gone)

    def heat(self, plane: Plane, values: np.ndarray, positions: Positions) -> str:
        """With a map from 0 to 1."""
        level = np.clip(self._overlay(plane, values, positions), 0, 1)
        return _blend(0.7 * self._grey(plane), _heat(level), np.minimum(0.9, 3 * level))

    def sighting(self, graded: GradedSlice, artefact: int) -> str:
        """A graded slice, with its map of where an artefact shows."""
        plane, window = (graded.group.axis, graded.index), graded.group.window
        firsts, steps = [w.start + w.step * (CELL - 1) / 2 for w in window], [w.step * CELL for w in window]
        level = np.clip(self._resized(graded.maps[artefact], plane[0], firsts, steps), 0, 1)
        return _blend(
            0.8 * self._grey(plane), _heat(level), np.clip(3.5 * (level - 0.12), 0, 0.65) * self._visible(plane)
        )

    def _grey(self, plane: Plane, gamma: float = 0.9) -> np.ndarray:
        return 255 * self._shown(plane) ** np.float32(gamma)

    def _shown(self, plane: Plane) -> np.ndarray:
        if plane not in self._drawn:
            pixels = self._resized(self._cut(self._evidence.upright.voxels, plane), plane[0], (0, 0), (1, 1))
            inside = 0 <= plane[1] < self._face.shape[plane[0]]
            self._drawn[plane] = np.clip(pixels / self.white, 0, 1) * (self._visible(plane) & inside)
        return self._drawn[plane]

    def _visible(self, plane: Plane) -> np.ndarray:
        """All but the face."""
        if plane not in self._unhidden:
            visible = self._resized(self._cut(self._face, plane), plane[0], (0, 0), (1, 1)) < 0.5
            if self._survey:
                visible |= self._overlay(plane, self._survey.brain, self._survey.positions) > SPARED_BRAIN
            self._unhidden[plane] = visible
        return self._unhidden[plane]

    @staticmethod
    def _cut(volume: np.ndarray, plane: Plane) -> np.ndarray:
        return np.moveaxis(volume, plane[0], 0)[np.clip(plane[1], 0, volume.shape[plane[0]] - 1)]

    def _overlay(self, plane: Plane, values: np.ndarray, positions: Positions) -> np.ndarray:
        axis, index = plane
        nearest = np.moveaxis(values, axis, 0)[np.abs(positions[axis] - index).argmin()]
        across = [positions[other] for other in other_axes(axis)]
        return self._resized(nearest, axis, [p[0] for p in across], [p[1] - p[0] for p in across])

    def _resized(self, pixels: np.ndarray, axis: int, firsts: Sequence[float], steps: Sequence[float]) -> np.ndarray:
        """The view of a plane whose pixels start at `firsts` and lie `steps` apart, in voxels of the scan."""
        others = list(other_axes(axis))
        (left, right), (low, high) = (self._view[others] - np.c_[firsts]) / np.c_[steps] + 0.5
        picture = Image.fromarray(np.ascontiguousarray(pixels.T, np.float32))
        how = Image.Resampling.NEAREST if pixels.dtype == bool else Image.Resampling.BICUBIC
        width, height = self._sides[others].tolist()
        return np.asarray(picture.transform((width, height), Image.Transform.EXTENT, (left, high, right, low), how))


def main_axis(evidence: Evidence) -> int:
    """Across which slices show a scan best: the one that it was acquired in, or else axial."""
    extent_mm = evidence.thickness_mm if evidence.is_slab else evidence.signal.extent_mm
    return graded_axes(evidence.upright.grid.spacing_mm, extent_mm)[-1]


def _heat(level: np.ndarray) -> np.ndarray:
    return _HEAT_RAMP[(255 * level).astype(np.uint8)]


def _blend(grey: np.ndarray, colours: np.ndarray, opacity: np.ndarray) -> str:
    return _data_url(grey[..., None] + opacity[..., None] * (colours - grey[..., None]))


def _data_url(pixels: np.ndarray) -> str:
    return data_url(Image.fromarray(pixels.astype(np.uint8)))
