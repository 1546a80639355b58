"""Batches of varied pictures and decoys, each a function of its random generator."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scanworthy.concepts.schema import Schema
from scanworthy.concepts.training import views
from scanworthy.concepts.training.dataset import Case
from scanworthy.concepts.training.decoys import draw_decoy
from scanworthy.concepts.training.erasing import core_of, disc_mask, erased

SIZE = 24
_DECOY_SHARE = 0.16
_SHADOW_SHARE = 0.15
_HOLLOW_SHARE, _ERASED_SHARE, _CALIPERS_SHARE = 0.08, 0.22, 0.12
_FEWEST_OF_A_KIND = 30
_ONE_SIDED_SHARE = 0.2
_MIDDLE = np.hypot(views.X / views.CANVAS[0] - 0.5, views.Y / views.CANVAS[1] - 0.5) < 0.3


@dataclass(frozen=True, eq=False)
class Batch:
    """`masks` (of the structures, then the landmarks) and `read` (the schema's) are NaN where unknown.

    `extents` are as `letterboxed` gives them.
    """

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
        kinds = [(c.conclusion, c.source, tuple(c.masks), np.isnan(c.labels).tobytes()) for c in cases]
        sizes = Counter(kinds)
        weights = np.array([max(sizes[kind], _FEWEST_OF_A_KIND) ** -0.7 for kind in kinds])
        is_owned = np.array([bool(owner) for owner in schema.labelled.values()], bool)
        shares = _label_shares(cases, kinds, is_owned)
        self._label_shares = {id(case): shares[kind] for case, kind in zip(cases, kinds, strict=True)}
        # Landmarks and a structure's properties are the hardest to learn, and decoys teach `other` too.
        for index, case in enumerate(cases):
            is_hard = case.landmarks or (is_owned & ~np.isnan(case.labels) & (shares[kinds[index]] == 1)).any()
            weights[index] *= 2 if is_hard else 0.6 if case.conclusion == len(schema.conclusions) - 1 else 1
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
        labels = np.where(rng.uniform() < self._label_shares[id(case)], case.labels, np.nan)
        pixels, landmarks, labels = self._with_erasures(view, labels, rng)
        unshadowed, shadow = 1.0, np.zeros_like(pixels)
        region = np.asarray(sum(view.masks.values())) if view.masks else _MIDDLE
        if rng.uniform() < _SHADOW_SHARE:
            shadow = views.draw_shadow(region, rng)
            pixels, unshadowed = pixels * (1 - shadow), np.exp(-4 * np.sum(shadow * region) / (np.sum(region) + 1))
        if rng.uniform() < _CALIPERS_SHARE:
            pixels = views.with_calipers(pixels, region, rng)
        count = len(case.visible)
        masks = _blank_masks(np.append(np.where(case.visible == 0, 0, np.nan), [np.nan] * len(self._schema.landmarks)))
        in_view = np.full(count, np.nan)
        for index, mask in view.masks.items():
            masks[index], in_view[index] = views.cells(mask), np.clip(2.2 * view.in_view[index] - 1.2, 0, 1)
        for index, discs in landmarks.items():
            masks[count + index] = views.cells(disc_mask(discs) * view.inside * (shadow < 0.7))
        read = np.concatenate([case.visible, in_view, [unshadowed], labels])
        return self._row(pixels, view.inside, masks, read, case.conclusion, rng)

    def _with_erasures(
        self, view: views.View, labels: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, dict[int, np.ndarray], np.ndarray]:
        """At times without a landmark; or without all that a structure holds, whose properties are then zero."""
        schema, pixels, landmarks, chance = self._schema, view.pixels, dict(view.landmarks), rng.uniform()
        for index, anatomy in view.masks.items():
            name = schema.structures[index]
            own = [n for n, owner in enumerate(schema.landmarks.values()) if owner == name]
            seen = [n for n in own if len(landmarks.get(n, ()))]
            if own and chance < _HOLLOW_SHARE and name not in schema.lines:
                pixels = erased(pixels, core := core_of(anatomy, rng), rng, around=core)
                landmarks |= dict.fromkeys(own, np.zeros((0, 3)))
                labels = np.where([owner == name for owner in schema.labelled.values()], 0, labels)
            elif seen and chance > 1 - _ERASED_SHARE:
                discs = landmarks[chosen := seen[rng.integers(len(seen))]]
                gone = np.isin(range(len(discs)), rng.integers(len(discs), size=rng.integers(1, 3)))
                # A line that merely ends sooner has a clear end still, so its end fades out.
                widening, edge = (rng.uniform(2, 3.5), 20) if name in schema.lines else (rng.uniform(1.5, 2), 3)
                hole = disc_mask(discs[gone], widening, edge) * view.inside
                within = view.inside if name in schema.lines else anatomy
                pixels, landmarks[chosen] = erased(pixels, hole, rng, around=within * (1 - hole)), discs[~gone]
        return pixels, landmarks, labels

    def _decoy(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        outlined = self._outlined[rng.integers(len(self._outlined))]
        base = outlined[rng.integers(len(outlined))] if outlined and rng.uniform() < 0.85 else self._pick(rng)
        pixels, inside, is_empty = draw_decoy(base, lambda: self._pick(rng), rng)
        count, schema = len(self._schema.structures), self._schema
        labels = [np.nan if owner else 0 for owner in schema.labelled.values()]
        read = np.array([*[0] * count, *[np.nan] * (count + 1), *labels])
        masks = _blank_masks(np.array([0 if is_empty else np.nan] * count + [np.nan] * len(schema.landmarks)))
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


def _label_shares(cases: Sequence[Case], kinds: Sequence[Hashable], is_owned: np.ndarray) -> dict[Hashable, np.ndarray]:
    """How often each property's label is shown, by kind of case.

    A set that was collected for one value of a structure's property would teach its own look, and skew the odds.
    """
    labels = defaultdict(list)
    for case, kind in zip(cases, kinds, strict=True):
        labels[kind].append(case.labels)
    varies = {kind: np.ptp(own, axis=0) > 0 for kind, own in labels.items()}
    has_better = np.any(list(varies.values()), axis=0) & is_owned
    return {kind: np.where(has_better & ~own, _ONE_SIDED_SHARE, 1.0) for kind, own in varies.items()}


def _blank_masks(values: np.ndarray) -> np.ndarray:
    return (values[:, None, None] + views.cells(np.zeros_like(views.X))).astype(np.float32)
