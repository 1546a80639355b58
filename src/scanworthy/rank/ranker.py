"""A trained ranker, run without torch."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from scanworthy.errors import UsageError
from scanworthy.images.clips import read_frames
from scanworthy.images.frame import Crop, Frame, check_size, cropped
from scanworthy.images.stills import as_viewed, from_array
from scanworthy.models.folder import GRAPH, read_model, using_manifest
from scanworthy.models.runtime import Runtime, onnx_runtime
from scanworthy.rank.pixels import encoder_input, is_blank

KIND = "ranker"
ENCODER_GRAPH = "encoder.onnx"
PASSES = 10
Picture: TypeAlias = str | PathLike[str] | np.ndarray | Image.Image


@dataclass(frozen=True)
class Score:
    """`score` runs from 0 to 1, higher is better. `spread` is its SD over the dropout `passes`.

    An `unfamiliar` image is unlike those that the model learned from, so its score says little.
    """

    score: float
    spread: float
    unfamiliar: bool
    frame: int | None = None
    time_s: float | None = None
    passes: tuple[float, ...] = field(default=(), repr=False)

    def __float__(self) -> float:
        return self.score


@dataclass(frozen=True)
class Comparison:
    """`p_a_better` is the chance that A gets the higher label, if the two differ. `mc_dropout_share` is the
    share of dropout passes in which A outscores B. Both are None if either image is unfamiliar.
    """

    p_a_better: float | None
    mc_dropout_share: float | None
    a: Score
    b: Score


@dataclass(frozen=True, eq=False)
class Ranker:
    """`masks` is (1 + passes, 1, hidden units): no dropout, then the same dropout for every image."""

    encoder: Runtime
    head: Runtime
    input_size: int
    crop: Crop | None
    masks: np.ndarray
    log_odds_per_score: float
    familiar_distance: float

    @classmethod
    def load(
        cls, folder: str | PathLike[str], *, crop: str | None = None, seed: int = 0, passes: int = PASSES
    ) -> "Ranker":
        """A folder written by `rank train`. `crop` takes the place of the one that it was trained with."""
        manifest, graphs = read_model(Path(folder), KIND, ENCODER_GRAPH)
        with using_manifest(folder):
            size, crop = manifest["preprocessing"]["input_size"], crop or manifest["preprocessing"]["crop"]
            kept, units = 1 - manifest["dropout"]["rate"], manifest["dropout"]["units"]
            calibration = [manifest["calibration"][key] for key in ("log_odds_per_score", "familiar_distance")]
        masks = np.ones((1 + passes, 1, units), np.float32)
        masks[1:] = (np.random.default_rng(seed).uniform(size=masks[1:].shape) < kept) / kept
        # One image at a time on one thread: a score cannot then depend on a batch or on the machine's load.
        encoder, head = (onnx_runtime(graphs[name], threads=1) for name in (ENCODER_GRAPH, GRAPH))
        return cls(encoder, head, size, Crop.parse(crop) if crop else None, masks, *calibration)

    def score(self, images: Picture | Iterable[Picture]) -> list[Score]:
        """A score for each still and each frame of a clip, in order. A bad file raises InputError."""
        if isinstance(images, np.ndarray) and images.ndim > 2 and (images.ndim == 4 or images.shape[2] > 4):
            images = list(images)
        many = [images] if isinstance(images, str | PathLike | np.ndarray | Image.Image) else images
        return [self.score_frame(frame) for image in many for frame in self._frames(image)]

    def score_frame(self, image: Picture | Frame) -> Score:
        """One still, such as the latest frame of a live capture. A Frame is taken as cropped already."""
        frame, *more = [image] if isinstance(image, Frame) else itertools.islice(self._frames(image), 2)
        if more:
            raise UsageError(f"{image}: this is a clip, and a still is needed; `rank best` picks its frames.")
        pixels = encoder_input(frame.picture, self.input_size)
        out = self.head(self.encoder({"pixels": pixels}) | {"masks": self.masks})
        score, *passes = out["scores"][:, 0].tolist()
        mean = sum(passes) / (len(passes) or 1)
        spread = math.sqrt(sum((value - mean) ** 2 for value in passes) / max(1, len(passes) - 1))
        unfamiliar = bool(out["distances"][0] > self.familiar_distance) or is_blank(pixels)
        return Score(score, spread, unfamiliar, frame.index, frame.time_s, tuple(passes))

    def compare(self, a: Picture, b: Picture) -> Comparison:
        first, second = self.score_frame(a), self.score_frame(b)
        if first.unfamiliar or second.unfamiliar:
            return Comparison(None, None, first, second)
        chance = 1 / (1 + math.exp(self.log_odds_per_score * (second.score - first.score)))
        wins = (np.sign(np.subtract(first.passes, second.passes)) + 1) / 2
        return Comparison(chance, float(wins.mean()) if wins.size else None, first, second)

    def _frames(self, image: Picture) -> Iterator[Frame]:
        if isinstance(image, str | PathLike):
            return read_frames(Path(image), self.crop)
        picture = as_viewed(image) if isinstance(image, Image.Image) else from_array(np.asarray(image))
        check_size(*picture.size, "The image")
        return iter([Frame(cropped(picture, [self.crop], "The image"))])
