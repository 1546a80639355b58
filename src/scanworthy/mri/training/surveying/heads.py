"""Whole heads, real or painted, in any contrast and pose, on the surveyor's cube."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch.nn import functional

from scanworthy.artefacts import CONTRASTS
from scanworthy.images.volumes.face import head_box
from scanworthy.mri.prepare import WorkingGrid
from scanworthy.mri.slices import SLAB_MM
from scanworthy.mri.survey import SIDE, SPACING_MM
from scanworthy.mri.training.decoys import smooth_noise
from scanworthy.mri.training.examples import Example, balanced_chances
from scanworthy.mri.training.synthesis import LabelMap, draw_palette

_STORED_MM = 2.0
_PAINTED_SHARE = 0.35
_TURN_SD_DEG = (12, 5, 6)  # Heads are pitched far more than they are rolled or turned.
OFFSETS_MM = (np.indices((SIDE,) * 3, dtype=np.float32) - (SIDE - 1) / 2) * SPACING_MM


@dataclass(frozen=True, eq=False)
class Head:
    """Upright on the cube. The image is `brain_signal + other_signal`; `brain` is None where nobody drew it.

    `scanned` is what lay in the source's own field of view.
    """

    brain_signal: np.ndarray
    other_signal: np.ndarray
    brain: np.ndarray | None
    scanned: np.ndarray
    processing: frozenset[str]


@dataclass(frozen=True)
class WholeHeads:
    examples: Sequence[Example]
    label_maps: Sequence[LabelMap]

    @cached_property
    def _chances(self) -> np.ndarray:
        whole = [e.extent_mm.min() >= SLAB_MM or (e.brain is not None and not e.is_picture) for e in self.examples]
        # Only a head whose brain is known can teach what is missing.
        chances = balanced_chances(self.examples) * whole * [1 + 2 * (e.brain is not None) for e in self.examples]
        return chances / chances.sum()

    def draw(self, rng: np.random.Generator) -> Head:
        if self.label_maps and rng.uniform() < _PAINTED_SHARE:
            head = self.label_maps[int(rng.integers(len(self.label_maps)))]
            image = draw_palette(str(rng.choice(CONTRASTS)), rng)[head.codes[::2, ::2, ::2]]
            return _placed(image, head.brain[::2, ::2, ::2], head.box.mean(axis=1) / 2, frozenset(), rng)
        example = self.examples[rng.choice(len(self.examples), p=self._chances)]
        stored, brain, centre = _stored(example)
        image = stored.astype(np.float32)
        if brain is not None and example.contrast == "T1w" and rng.uniform() < 0.45:
            image[brain] = _other_contrast(image[brain], rng)
        return _placed(image, brain, centre, example.processing, rng)


@cache
def _stored(example: Example) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """At 2 mm: the image, its brain, and about where the middle of that is."""
    volume = example.volume()
    grid = WorkingGrid.covering(volume, _STORED_MM)
    image = grid.averaged(volume.voxels)
    if example.brain is not None:
        brain = ndimage.binary_fill_holes(grid.averaged(example.brain.astype(np.float32)) > 0.5)
        return image.astype(np.float16), brain, np.array(ndimage.center_of_mass(brain))
    box = (head_box(volume) - [[places[0]] for places in grid.positions]) * np.array(example.spacing_mm)[:, None]
    return image.astype(np.float16), None, np.array([*box[:2].mean(axis=1), box[2, 1] - 72]) / _STORED_MM


def _other_contrast(t1: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A T1-weighted brain with any brightness for fluid, and for grey and white matter."""
    fluid = rng.uniform(0.02, 0.4) if rng.uniform() < 0.6 else rng.uniform(1, 2.8)
    knots = np.quantile(t1[::50], [0.03, 0.35, 0.85])
    return np.interp(t1, knots, [fluid, rng.uniform(0.45, 1.3), rng.uniform(0.7, 1.1)])


def _placed(
    image: np.ndarray,
    brain: np.ndarray | None,
    centre: np.ndarray,
    processing: frozenset[str],
    rng: np.random.Generator,
) -> Head:
    inside = image * (brain if brain is not None else 0)
    layers = torch.from_numpy(np.stack([inside, image - inside, inside * 0 + (brain if brain is not None else 0)]))
    layers = layers[:, : image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2, : image.shape[2] // 2 * 2]
    for axis in (1, 2, 3):
        even, odd = layers.unflatten(axis, (-1, 2)).unbind(axis + 1)
        layers = (even + odd) / 2
    layers = torch.cat([layers, torch.ones_like(layers[:1])])

    # Down to a newborn's size.
    size = rng.uniform(0.62, 0.9) if rng.uniform() < 0.1 else rng.uniform(0.9, 1.1)
    scales = rng.uniform(0.93, 1.07, 3) / size * (int(rng.choice([-1, 1])), 1, 1)
    turn = Rotation.from_euler("xyz", rng.normal(0, _TURN_SD_DEG), degrees=True).as_matrix()
    shift_mm = rng.uniform(-1, 1, 3) * (12 if rng.uniform() < 0.8 else 50)
    bends_mm = np.stack([smooth_noise((SIDE,) * 3, (12,) * 3, rng) for _ in range(3)]) * rng.uniform(0, 4)
    places_mm = np.tensordot(OFFSETS_MM + bends_mm, (turn * scales[:, None]).T.astype(np.float32), (0, 0)) + shift_mm
    places = (centre + 0.5 + places_mm / _STORED_MM) / np.array(layers.shape[1:]) - 1
    grid = torch.from_numpy(places[None, ..., ::-1].astype(np.float32))
    brain_signal, other_signal, share, scanned = functional.grid_sample(layers[None], grid, align_corners=False)[
        0
    ].numpy()
    return Head(brain_signal, other_signal, None if brain is None else share, scanned, processing)
