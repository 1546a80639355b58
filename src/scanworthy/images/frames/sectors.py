"""Finding the ultrasound picture on a scanner's screen, and each pane of a split one.

Tissue is told by its speckle. Margins, banners, lettering and menus all have a flat background, and speckle has none.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

Box = tuple[int, int, int, int]
_CELLS, _SAMPLES = 96, 4  # Across the longer side, and across a cell.
_FLAT_SAMPLES = 6  # Of a cell's 16, at its darkest level.
_LETTERING_SAMPLES = 9
_GREY, _BACKGROUND_LEVELS, _BACKGROUND_SHARE = slice(20, 245), 7, 0.2
_WHITE, _WHITE_SHARE = slice(170, None), 0.045
_FEWEST_CELLS = 40
_LEAST_PART = 0.12  # Of the largest piece of tissue.
_NEAR_CELLS = 4
_BANNER = 0.12  # Of the height: a bar that lies apart, this near the top or the bottom, is one.
_MIDDLE = 0.07  # How far from the middle of the tissue two panes may meet, as a share of its width.
_SEAM = 2.5  # The step between two panes, over that between other columns.
_EMPTY_LEVELS = 30
_NARROWEST_PAIR, _WIDEST_PANE = 1.15, 2.4  # Width over height.


@dataclass(frozen=True, eq=False)
class Sector:
    """A convex `outline` (n, 2) in a picture's pixels, and its `box`."""

    outline: np.ndarray

    @property
    def box(self) -> Box:
        (left, top), (right, bottom) = self.outline.min(axis=0).tolist(), self.outline.max(axis=0).tolist()
        return left, top, right, bottom

    def cut(self, picture: Image.Image) -> Image.Image:
        """The box, black outside the outline."""
        part = picture.crop(self.box)
        ImageDraw.Draw(inside := Image.new("1", part.size)).polygon((self.outline - self.box[:2]).ravel().tolist(), 1)
        return Image.composite(part, Image.new(part.mode, part.size), inside)


def find_sectors(picture: Image.Image, split: bool = True) -> list[Sector]:
    """From left to right, or as one unless `split`. There are none if nothing looks like tissue."""
    grey = picture if picture.mode == "L" else picture.convert("L")
    box = (0, 0, *grey.size)
    if (tissue := _tissue(grey, box)) is None:
        return []
    # Looked at again from close by, so that the width of the margins changes nothing.
    near = _grown(_outline(tissue, box).box, box)
    is_small = max(near[2] - near[0], near[3] - near[1]) < 0.85 * max(grey.size)
    if is_small and (closer := _tissue(grey, near)) is not None:
        tissue, box = closer, near
    whole = _outline(tissue, box)
    if not split or (seam := _seam(grey, tissue, box, whole.box)) is None:
        return [whole]
    is_left = box[0] + (np.arange(tissue.shape[1]) + 0.5) * (box[2] - box[0]) / tissue.shape[1] < seam
    halves = [(tissue & is_left, (box[0], seam)), (tissue & ~is_left, (seam, box[2]))]
    if min(half.sum() for half, _ in halves) < 0.25 * tissue.sum():
        return [whole]
    return [Sector(_outline(half, box).outline.clip((first, 0), (last, grey.height))) for half, (first, last) in halves]


def largest_sector(*pictures: Image.Image, split: bool = True) -> Sector | None:
    found = (sector for picture in pictures for sector in find_sectors(picture, split))
    return max(found, key=lambda sector: np.ptp(sector.outline, axis=0).prod(), default=None)


def _grown(box: Box, within: Box) -> Box:
    margin = max(box[2] - box[0], box[3] - box[1]) // 20
    left, top, right, bottom = np.add(box, (-margin, -margin, margin, margin)).clip(0, within[2:] * 2).tolist()
    return left, top, right, bottom


def _tissue(grey: Image.Image, box: Box) -> np.ndarray | None:
    """On a grid of cells over `box`."""
    from scipy import ndimage

    sides = np.subtract(box[2:], box[:2])
    columns, rows = np.maximum(1, sides * min(_CELLS / sides.max(), 1 / 3)).astype(int).tolist()
    # Sampled and not averaged, which would blur lettering into grey.
    samples = np.asarray(grey.resize((columns * _SAMPLES, rows * _SAMPLES), Image.Resampling.NEAREST, box))
    cells = samples.reshape(rows, _SAMPLES, columns, _SAMPLES).transpose(1, 3, 0, 2).reshape(-1, rows, columns)
    darkest, brightest = cells.min(axis=0), cells.max(axis=0)
    is_flat = (cells == darkest).sum(axis=0, dtype=np.uint8) >= _FLAT_SAMPLES
    # Compression frays the background of lettering, which still keeps to one end of the cell's range.
    fifth = (brightest - darkest) // 5
    at_an_end = np.maximum(
        *(side.sum(axis=0, dtype=np.uint8) for side in (cells <= darkest + fifth, cells >= brightest - fifth))
    )
    is_lettering = ((brightest > 100) & (darkest < brightest // 12)) | (
        (fifth >= 9) & (at_an_end >= _LETTERING_SAMPLES)
    )
    solid = _widened(~_widened(is_flat | is_lettering, 1, True), 1)
    pieces, count = ndimage.label(solid)
    sizes = np.bincount(pieces.ravel(), minlength=2)
    sizes[0] = 0
    for label, (down, across) in enumerate(ndimage.find_objects(pieces), 1):
        height, width = down.stop - down.start, across.stop - across.start
        is_at_edge = down.stop <= _BANNER * rows or down.start >= (1 - _BANNER) * rows
        if is_at_edge and width > 3 * height and sizes[label] > 0.6 * width * height:
            sizes[label], solid[pieces == label] = 0, False
    if sizes.max() < _FEWEST_CELLS:
        return None
    # Fluid and shadow part the tissue, so large pieces belong to it, and so do any that lie close to those.
    large = (sizes >= _LEAST_PART * sizes.max())[pieces]
    kept = np.zeros(count + 1, bool)
    kept[pieces[_widened(large, _NEAR_CELLS)]] = True
    tissue = kept[pieces] & solid
    # A page of dense lettering has both white and a background. Ultrasound keeps to one grey level only if it is dim.
    levels = np.bincount(cells[:, tissue].ravel(), minlength=256)
    commonest = np.convolve(levels[_GREY], np.ones(_BACKGROUND_LEVELS)).max()
    is_page = commonest > _BACKGROUND_SHARE * levels.sum() and levels[_WHITE].sum() > _WHITE_SHARE * levels.sum()
    return None if is_page else tissue


def _widened(mask: np.ndarray, cells: int, forgiving: bool = False) -> np.ndarray:
    """Dilated by a square. If `forgiving`, only where three or more of the square's cells are set."""
    counts = np.pad(mask, cells, "edge").view(np.uint8)
    for _ in range(2):
        counts = sum(counts[n : len(counts) - 2 * cells + n] for n in range(2 * cells + 1)).T  # type: ignore[union-attr]
    return counts >= (3 if forgiving else 1)


def _outline(tissue: np.ndarray, box: Box) -> Sector:
    """The convex hull, a cell wider all round."""
    rows = np.flatnonzero(tissue.any(axis=1))
    sides = []
    for outwards, edge in ((-1, tissue[rows].argmax(axis=1)), (1, tissue.shape[1] - tissue[rows, ::-1].argmax(axis=1))):
        reach = np.full(tissue.shape[0] + 3, -np.inf)
        for shift in (0, 3):
            np.maximum.at(reach, rows + shift, outwards * edge + 1)
        sides.append([(outwards * x, y - 1) for x, y in _upper_hull(reach)][::outwards])
    hull = np.concatenate(sides) * np.subtract(box[2:], box[:2]) / tissue.shape[::-1] + box[:2]
    return Sector(hull.round().astype(int).clip(box[:2], box[2:]))


def _upper_hull(heights: np.ndarray) -> list[tuple[float, int]]:
    """Heights and their places, by Andrew's monotone chain. SciPy's takes longer to import than a folder to check."""
    hull: list[tuple[float, int]] = []
    for place, height in enumerate(heights.tolist()):
        if height > -np.inf:
            while len(hull) > 1:
                (first, start), (second, middle) = hull[-2:]
                if (second - first) * (place - start) > (height - first) * (middle - start):
                    break
                hull.pop()
            hull.append((height, place))
    return hull


def _seam(grey: Image.Image, tissue: np.ndarray, box: Box, whole: Box) -> int | None:
    """Where two panes meet: at a gap, or at a step that runs from top to bottom. Or the middle of a very wide one."""
    left, top, right, bottom = whole
    middle, reach = (left + right) // 2, round(_MIDDLE * (right - left))
    if right - left < _NARROWEST_PAIR * (bottom - top) or reach < 8:
        return None
    strip = grey.resize((4 * reach, 64), Image.Resampling.BOX, (middle - 2 * reach, top, middle + 2 * reach, bottom))
    levels, offsets = np.sort(np.asarray(strip), axis=0), np.arange(-2 * reach, 2 * reach)
    cells = (middle + offsets - box[0]) * tissue.shape[1] // (box[2] - box[0])
    # A bone that crosses black fluid is too thin to count as tissue.
    if (gap := offsets[~tissue[:, cells].any(axis=0) & (levels[-1] - levels[0] < _EMPTY_LEVELS)]).size:
        return middle + int(gap[np.abs(gap).argmin()])
    roots = np.sqrt(np.asarray(strip, np.float32)[:, reach:-reach])
    steps = np.median(np.abs(roots[:, 2:] - roots[:, :-2]), axis=0)
    if steps.max() > _SEAM * (np.median(steps) + 0.1):
        return middle - reach + 1 + int(steps.argmax())
    return middle if right - left > _WIDEST_PANE * max(bottom - top, 0.7 * grey.height) else None
