"""A trained ranker, run without torch."""

import itertools
import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from scanworthy.cores import in_threads
from scanworthy.errors import UsageError
from scanworthy.images.frames.frame import Crop, Frame
from scanworthy.images.frames.pictures import Picture, frames_of, listed
from scanworthy.images.frames.preprocessing import graph_inputs, is_blank
from scanworthy.models.folder import GRAPH, read_model, using_manifest
from scanworthy.models.runtime import Runtime, onnx_runtime
from scanworthy.progress import say
from scanworthy.rank.preference import PASSES, dropout_masks, dropout_share, log_odds

KIND = "ranker"
NO_BETTER_THAN_CHANCE = "On held-out images this model was no better than chance, so do not rely on its scores."
_ENCODER_GRAPH, _ENCODER_PREFIX = "encoder.onnx", "encoder-"


class ChanceWarning(UserWarning):
    """Issued at each score by a model that was no better than chance on held-out images."""


def as_stored(encoder_graphs: Mapping[str, bytes]) -> dict[str, bytes]:
    """An encoder's graphs under the names that they have in a ranker's folder."""
    return {
        _ENCODER_GRAPH if name == GRAPH else _ENCODER_PREFIX + name: graph for name, graph in encoder_graphs.items()
    }


@dataclass(frozen=True)
class Score:
    """A ranker's opinion of one still or frame. `float(score)` is its `score`.

    Attributes:
        score: From 0 to 1; higher is better.
        spread: The standard deviation of the `passes`, which is the model's doubt.
        unfamiliar: The image is blank, or unlike those that the model learned from, so its score says little.
        frame: Its index in a clip, from 0; None for a still.
        time_s: Its time in a clip, if the file states one.
        passes: The score under each dropout mask, or each bootstrap draw.
        properties: With a concept encoder, each named property, from 0 to 1.
        effects: How far each property moves the score from where its usual value would put it.
    """

    score: float
    spread: float
    unfamiliar: bool
    frame: int | None = None
    time_s: float | None = None
    passes: tuple[float, ...] = field(default=(), repr=False)
    properties: Mapping[str, float] = field(default_factory=dict, repr=False, hash=False)
    effects: Mapping[str, float] = field(default_factory=dict, repr=False, hash=False)

    def __float__(self) -> float:
        return self.score


@dataclass(frozen=True)
class Comparison:
    """Two images, compared. Every figure is None if either is unfamiliar.

    Attributes:
        p_a_better: The chance that a rater prefers A, unless they call it a tie.
        mc_dropout_share: The share of passes in which A outscores B. It is too sure to read as a chance.
        a: The `Score` of A.
        b: The `Score` of B.
        model_doubt: The standard deviation of the difference over the passes. More labels shrink it.
        rater_noise: On the same scale, the raters' own noise, with whatever they see that the model cannot.
    """

    p_a_better: float | None
    mc_dropout_share: float | None
    a: Score
    b: Score
    model_doubt: float | None = None
    rater_noise: float | None = None

    @property
    def effects(self) -> dict[str, float]:
        """How far each property puts A ahead of B."""
        return {name: effect - self.b.effects[name] for name, effect in self.a.effects.items()}


@dataclass(frozen=True, eq=False)
class Ranker:
    """A trained quality ranking, which runs offline and without torch.

    An image is a path, a Pillow image, or an array (height, width) or (height, width, RGB) of uint8, uint16 or
    floats from 0 to 1.
    """

    encoder_graphs: Mapping[str, bytes] = field(repr=False)
    head: Runtime
    preprocessing: Mapping[str, Any]
    crop: Crop | None
    masks: np.ndarray  # Of dropout; the same for every image.
    usual: Mapping[str, float]  # Each named property's mean in training.
    rater_noise: float
    doubt_weight: float
    familiar_distance: float
    beats_chance: bool = True

    @classmethod
    def load(
        cls, folder: str | PathLike[str], *, crop: str | None = None, seed: int = 0, passes: int = PASSES
    ) -> Ranker:
        """Read a model folder.

        Args:
            folder: One that `rank train` wrote, in this or an earlier release.
            crop: As for `--crop`. It takes the place of the crop that the model was trained with.
            seed: Of the passes.
            passes: How many passes give `Score.spread`.

        Raises:
            InputError: The folder holds no ranker, or a damaged or newer one.
        """
        manifest, graphs = read_model(Path(folder), KIND)
        with using_manifest(folder):
            crop = crop or manifest["preprocessing"]["crop"]
            further = {n.removeprefix(_ENCODER_PREFIX): g for n, g in graphs.items() if n.startswith(_ENCODER_PREFIX)}
            return cls(
                {GRAPH: graphs[_ENCODER_GRAPH]} | further,
                onnx_runtime(graphs[GRAPH], threads=1),
                manifest["preprocessing"],
                Crop.parse(crop) if crop else None,
                dropout_masks(manifest["dropout"]["units"], seed, passes),
                manifest["properties"],
                beats_chance=manifest["validation"]["spearman_low"] > 0,
                **{key: manifest["calibration"][key] for key in ("rater_noise", "doubt_weight", "familiar_distance")},
            )

    def announced(self) -> Ranker:
        """For a command, which says at once what Python would warn of at each score."""
        if not self.beats_chance:
            say(f"Warning: {NO_BETTER_THAN_CHANCE}")
        return self.silenced

    @cached_property
    def silenced(self) -> Ranker:
        """For the workers of a command that has `announced` it."""
        return replace(self, beats_chance=True)

    def refuse_volumes(self) -> None:
        if "mri" in self.preprocessing:
            raise UsageError("This ranker is for brain MRI; apply it with `mri check --ranker`.")

    @cached_property
    def encoder(self) -> Runtime:
        self.refuse_volumes()
        # One image at a time on one thread: a score cannot then depend on a batch or on the machine's load.
        return onnx_runtime(self.encoder_graphs[GRAPH], threads=1)

    def score(self, images: Picture | Iterable[Picture]) -> list[Score]:
        """Score stills and clips, on up to eight threads.

        Args:
            images: One image or clip, or many.

        Returns:
            A `Score` for each still and each frame, in order.

        Raises:
            InputError: A file cannot be read.
        """
        frames = (frame for image in listed(images) for frame in frames_of(image, self.crop))
        return list(in_threads(self.score_frame, frames))

    def score_frame(self, image: Picture | Frame) -> Score:
        """Score one still, such as the latest frame of a live capture.

        Args:
            image: A still. A clip is refused.
        """
        encoder = self.encoder
        frame, *more = [image] if isinstance(image, Frame) else itertools.islice(frames_of(image, self.crop), 2)
        if more:
            raise UsageError(f"{image}: this is a clip, and a still is needed; `rank best` picks its frames.")
        inputs = graph_inputs(frame.picture, self.preprocessing)
        score = self.score_features(encoder(inputs)["features"][0])
        unfamiliar = score.unfamiliar or is_blank(inputs["pixels"])
        return replace(score, unfamiliar=unfamiliar, frame=frame.index, time_s=frame.time_s)

    def score_features(self, features: np.ndarray) -> Score:
        if not self.beats_chance:
            warnings.warn(NO_BETTER_THAN_CHANCE, ChanceWarning, stacklevel=1)
        out = self.head({"features": features[None], "masks": self.masks})
        score, *passes = out["scores"][:, 0].tolist()
        effects = {}
        for index, (name, usual) in enumerate(self.usual.items()):
            changed = features[None].copy()
            changed[0, index] = usual
            effects[name] = score - self.head({"features": changed, "masks": self.masks[:1]})["scores"].item()
        properties = dict(zip(self.usual, features[: len(self.usual)].tolist(), strict=True))
        unfamiliar = bool(out["distances"][0] > self.familiar_distance)
        return Score(score, _deviation(passes), unfamiliar, None, None, tuple(passes), properties, effects)

    def correct(self, score: Score, corrections: Mapping[str, float]) -> Score:
        """Score an image again, with some properties of a concept encoder set by hand.

        Args:
            score: The image's score from this ranker.
            corrections: New values from 0 to 1, as in `{"head_in_view": 1}`.
        """
        for name, value in corrections.items():
            if name not in self.usual:
                known = ", ".join(self.usual) or "none, since its encoder is no concept model"
                raise UsageError(f"There is no property {name!r}; this ranker has {known}.")
            if not 0 <= value <= 1:
                raise UsageError(f"A property runs from 0 to 1, so {name} cannot be {value}.")
        if not corrections:
            return score
        features = np.array([corrections.get(name, score.properties[name]) for name in self.usual], np.float32)
        return replace(self.score_features(features), frame=score.frame, time_s=score.time_s)

    def compare(self, a: Picture | Score, b: Picture | Score) -> Comparison:
        """Say how likely a rater is to prefer one image to another.

        Args:
            a: A still, or its `Score` from this ranker.
            b: The other.
        """
        first, second = (side if isinstance(side, Score) else self.score_frame(side) for side in (a, b))
        if first.unfamiliar or second.unfamiliar:
            return Comparison(None, None, first, second)
        differences = np.subtract(first.passes, second.passes)
        doubt = _deviation(differences.tolist())
        odds = log_odds(first.score - second.score, self.doubt_weight * doubt, self.rater_noise)
        share = float(dropout_share(differences)) if differences.size else None
        return Comparison(1 / (1 + math.exp(-odds)), share, first, second, doubt, self.rater_noise)


def strongest(effects: Mapping[str, float], count: int = 3) -> str:
    """The largest effects as text, as in `head_angle -0.12; unshadowed +0.04`."""
    ranked = sorted(effects.items(), key=lambda item: -abs(item[1]))[:count]
    return "; ".join(f"{name} {effect:+.2f}" for name, effect in ranked if abs(effect) >= 0.005)


def _deviation(values: list[float]) -> float:
    mean = sum(values) / (len(values) or 1)
    return math.sqrt(sum((value - mean) ** 2 for value in values) / max(1, len(values) - 1))
