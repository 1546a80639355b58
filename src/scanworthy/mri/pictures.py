"""Pictures of a checked scan. Pillow draws them in less time than matplotlib takes to import."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from scanworthy.images.volumes.arrays import other_axes
from scanworthy.images.volumes.face import face_region
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.result import Maps
from scanworthy.reports.pages import data_url

Plane = tuple[int, int]  # An axis, and an index along it on the working grid.

VARIANCE_LIMIT = 1.0  # The same for every scan, so that a clean one stays dark.
HEAT_COLOURS = ((120, 20, 130), (225, 60, 60), (255, 160, 20), (255, 250, 170))
_GREY_MATTER_COLOUR = (40, 200, 255)
_PIXEL_MM = 0.8
_MARGIN_MM = 36


class Slicer:
    """Cuts planes around the brain: the subject's left on the left, and the front on the right or on top."""

    def __init__(self, maps: Maps) -> None:
        self._maps = maps
        self._spacing_mm = maps.working.spacing_mm
        self._brain = maps.prediction.labelled > 0.5
        areas = [self._brain.sum(axis=other_axes(axis)) for axis in range(3)]
        self._box = np.array([np.flatnonzero(area >= 0.03 * area.max())[[0, -1]] for area in areas])
        margins = np.full((3, 2), _MARGIN_MM / self._spacing_mm) * [[-1, 1], [-1, 1], [-0.3, 0.7]]
        self._view = np.clip(self._box + margins, 0, np.array(self._brain.shape)[:, None] - 1)
        self._face = np.broadcast_to(face_region(Volume(maps.upright, maps.working.source.affine)), maps.upright.shape)
        plane = self._plane(maps.upright, 2, self._source_index(2, self.overview[1][1]))
        self._white = max(1.25 * float(np.quantile(plane[plane >= plane.mean()], 0.85)), 1e-3)

    @property
    def overview(self) -> list[Plane]:
        shares = ((2, 0.4), (2, 0.6), (2, 0.8), (1, 0.45), (0, 0.58))
        return [(axis, round(np.interp(share, (0, 1), self._box[axis]))) for axis, share in shares]

    def hottest(self, variance: np.ndarray) -> list[Plane]:
        """The axial, coronal and sagittal planes through the brain that hold most of a map."""
        sums = {axis: variance.sum(axis=other_axes(axis))[slice(*(self._box[axis] + (0, 1)))] for axis in (2, 1, 0)}
        return [(axis, int(self._box[axis, 0] + totals.argmax())) for axis, totals in sums.items()]

    def scan(self, planes: Sequence[Plane], gamma: float = 0.9) -> list[str]:
        return [_data_url(self._grey(plane, gamma)) for plane in planes]

    def segmentation(self, planes: Sequence[Plane]) -> list[str]:
        pictures = []
        for plane in planes:
            opacity = 0.45 * (self._overlay(self._maps.prediction.foreground, plane) > 0.5)
            pictures.append(_blend(self._grey(plane, 0.9), np.array(_GREY_MATTER_COLOUR), opacity))
        return pictures

    def heat(self, variance: np.ndarray, planes: Sequence[Plane]) -> list[str]:
        pictures = []
        ramp = np.stack([np.interp(range(256), (0, 85, 170, 255), part) for part in np.transpose(HEAT_COLOURS)], 1)
        for plane in planes:
            level = np.clip(self._overlay(variance, plane) / VARIANCE_LIMIT, 0, 1)
            colours = ramp[(255 * level).astype(np.uint8)]
            pictures.append(_blend(0.7 * self._grey(plane, 0.9), colours, np.minimum(0.9, 3 * level)))
        return pictures

    def _grey(self, plane: Plane, gamma: float) -> np.ndarray:
        axis, index = plane
        index = self._source_index(axis, index)
        pixels = self._plane(self._maps.upright, axis, index) * ~self._plane(self._face, axis, index)
        positions = self._maps.working.positions
        edges = np.array([np.interp(self._view[a], range(len(positions[a])), positions[a]) for a in range(3)])
        grey = 255 * np.clip(self._resized(pixels, axis, edges) / self._white, 0, 1) ** gamma
        return grey

    def _overlay(self, working: np.ndarray, plane: Plane) -> np.ndarray:
        return self._resized(self._plane(working, *plane), plane[0], self._view)

    def _source_index(self, axis: int, index: int) -> int:
        return round(self._maps.working.positions[axis][index])

    @staticmethod
    def _plane(volume: np.ndarray, axis: int, index: int) -> np.ndarray:
        return np.moveaxis(volume, axis, 0)[index]

    def _resized(self, pixels: np.ndarray, axis: int, edges: np.ndarray) -> np.ndarray:
        across, up = other_axes(axis)
        width, height = (max(1, round(np.ptp(self._view[a]) * self._spacing_mm / _PIXEL_MM)) for a in (across, up))
        (left, right), (low, high) = edges[across] + 0.5, edges[up] + 0.5
        picture = Image.fromarray(np.ascontiguousarray(pixels.T))
        return np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC, (left, low, right, high)))[::-1]


def _blend(grey: np.ndarray, colours: np.ndarray, opacity: np.ndarray) -> str:
    return _data_url(grey[..., None] + opacity[..., None] * (colours - grey[..., None]))


def _data_url(pixels: np.ndarray) -> str:
    return data_url(Image.fromarray(pixels.astype(np.uint8)))
