"""Batches of varied pictures and decoys, each a function of its random generator."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scanworthy.concepts.schema import Schema
from scanworthy.concepts.training import views
from scanworthy.concepts.training.dataset import Case
from scanworthy.concepts.training.decoys import draw_decoy

SIZE = 24
_DECOY_SHARE = 0.22
_SHADOW_SHARE = 0.2
_MIDDLE = np.hypot(views.X / views.CANVAS[0] - 0.5, views.Y / views.CANVAS[1] - 0.5) < 0.3


@dataclass(frozen=True, eq=False)
class Batch:
    """`masks`, and `read` (the schema's), are NaN where unknown. `extents` are as `letterboxed` gives them."""

    pixels: Tensor
    extents: Tensor
    masks: Tensor
    read: Tensor
    conclusions: Tensor

    @property
    def pictures(self) -> Tensor:
        return self.pixels[:, None].float() / 255


class Batches:
    def __init__(self, cases: Sequence[Case], schema: Schema, device: torch.device) -> None:
        self._cases, self._schema, self._device = cases, schema, device
        # A large source with few kinds of label must not drown a small one with many.
        kinds = [(case.conclusion, tuple(case.masks), np.isnan(case.labels).tobytes()) for case in cases]
        sizes = Counter(kinds)
        weights = np.array([sizes[kind] ** -0.7 for kind in kinds])
        self._cumulative = np.cumsum(weights) / weights.sum()
        self._outlined = [[case for case in cases if index in case.masks] for index in range(len(schema.structures))]

    def draw(self, rng: np.random.Generator) -> Batch:
        rows = [self._decoy(rng) if rng.uniform() < _DECOY_SHARE else self._varied(rng) for _ in range(SIZE)]
        return Batch(*(torch.as_tensor(np.stack(part), device=self._device) for part in zip(*rows, strict=True)))

    def _pick(self, rng: np.random.Generator) -> Case:
        return self._cases[min(len(self._cases) - 1, int(np.searchsorted(self._cumulative, rng.uniform())))]

    def _varied(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        case = self._pick(rng)
        view = views.draw_view(case, rng)
        # With most of the anatomy gone, nobody could say what the picture shows.
        while min(view.in_view.values(), default=1) < 0.45 and rng.uniform() < 0.97:
            view = views.draw_view(case, rng)
        masks = _blank_masks(np.where(case.visible == 0, 0, np.nan))
        in_view = np.full(len(masks), np.nan)
        for index, mask in view.masks.items():
            masks[index], in_view[index] = views.cells(mask), np.clip(2.2 * view.in_view[index] - 1.2, 0, 1)
        pixels, unshadowed = view.pixels, 1.0
        if rng.uniform() < _SHADOW_SHARE:
            region = sum(view.masks.values()) if view.masks else _MIDDLE
            shadow = views.draw_shadow(np.asarray(region), rng)
            pixels, unshadowed = pixels * (1 - shadow), np.exp(-4 * np.sum(shadow * region) / (np.sum(region) + 1))
        read = np.concatenate([case.visible, in_view, [unshadowed], case.labels])
        return self._row(pixels, view.inside, masks, read, case.conclusion, rng)

    def _decoy(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        outlined = self._outlined[rng.integers(len(self._outlined))]
        base = outlined[rng.integers(len(outlined))] if outlined and rng.uniform() < 0.85 else self._pick(rng)
        pixels, inside, is_empty = draw_decoy(base, lambda: self._pick(rng), rng)
        count, schema = len(self._schema.structures), self._schema
        labels = [np.nan if owner else 0 for owner in schema.labelled.values()]
        read = np.array([*[0] * count, *[np.nan] * (count + 1), *labels])
        masks = _blank_masks(np.full(count, 0 if is_empty else np.nan))
        return self._row(pixels, inside, masks, read, len(schema.conclusions) - 1, rng)

    @staticmethod
    def _row(
        pixels: np.ndarray,
        inside: np.ndarray,
        masks: np.ndarray,
        read: np.ndarray,
        conclusion: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, ...]:
        extent = np.array([inside.any(axis=0).sum(), inside.any(axis=1).sum()], np.float32)
        return views.finish(pixels, inside, rng), extent, masks, read.astype(np.float32), np.array(conclusion)


def _blank_masks(values: np.ndarray) -> np.ndarray:
    return (values[:, None, None] + views.cells(np.zeros_like(views.X))).astype(np.float32)
