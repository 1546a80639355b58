"""Labelled images as rows of features."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.sparse import coo_array, csgraph

from scanworthy.errors import InputError
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import EvenSample, read_frames
from scanworthy.progress import track
from scanworthy.rank.encoder import Encoder, VolumeEncoder
from scanworthy.rank.labels import Example
from scanworthy.rank.training import distortions
from scanworthy.rank.training.dataset import Dataset

_FRAMES_PER_CLIP = 8
_LADDERS = 100
_Row = tuple[Example, np.ndarray, np.ndarray | None]


def check_labels(examples: Sequence[Example], source: Path, folds: int) -> None:
    if len({example.percentile for example in examples}) < 2:
        raise InputError(source, "The labels are all equal, so there is no ranking to learn.")
    check_patients(len({example.patient for example in examples}), source, folds)


def check_patients(count: int, source: Path, folds: int) -> None:
    if count < folds:
        raise InputError(
            source,
            f"There are {count} separate patients, and at least {folds} are needed for the folds. "
            "Patients who share a picture count as one.",
        )


def encode(
    parts: Sequence[tuple[Sequence[Example], Crop | None]], encoders: Sequence[Encoder], with_ladders: bool = False
) -> tuple[Dataset, list[tuple[int, Example]]]:
    """The rows of all the parts; and for each row its part, and its example with the frame that was taken."""
    by_file = defaultdict(list)
    for part, (examples, _) in enumerate(parts):
        for example in examples:
            by_file[part, example.path].append(example)
    rng, ladder_share = np.random.default_rng(0), with_ladders * _LADDERS / len(parts[0][0])

    widths: dict[int, int] = {}

    def features_of(picture: Image.Image) -> np.ndarray:
        each = [encoder.features(picture) for encoder in encoders if not isinstance(encoder, VolumeEncoder)]
        widths.update(enumerate(map(len, each)))
        return np.concatenate(each)

    def rows_of(same_file: list[Example], crop: Crop | None) -> Iterator[_Row]:
        if isinstance(encoders[0], VolumeEncoder):
            yield same_file[0], encoders[0].scan_features(same_file[0].path), None
            return
        for example, picture in _pictures(same_file, crop):
            steps = distortions.ladder(picture, rng) if rng.uniform() < ladder_share else []
            yield example, features_of(picture), np.stack([*map(features_of, steps)]) if steps else None

    rows: list[_Row] = []
    owners: list[int] = []
    for (part, _), same_file in track(list(by_file.items()), "Encoding"):
        try:
            rows += rows_of(same_file, parts[part][1])
            owners += [part] * (len(rows) - len(owners))
        except InputError as error:
            where = same_file[0].where
            raise (where.error(str(error)) if where and error.source != where.table else error) from None
    taken, features, ladders = zip(*rows, strict=True)
    opinions = [example.opinions or {"": example.percentile} for example in taken]
    raters = sorted({rater for opinion in opinions for rater in opinion})
    data = Dataset(
        features=np.stack(features),
        percentiles=np.array([example.percentile for example in taken]),
        sets=np.unique([example.set for example in taken], return_inverse=True)[1],
        groups=_groups(taken, features),
        opinions=np.array([[opinion.get(rater, np.nan) for rater in raters] for opinion in opinions]),
        ladders=np.fromiter(ladders, object),
        blocks=tuple(
            itertools.starmap(slice, itertools.pairwise(np.cumsum([0, *(widths.values() or [len(features[0])])])))
        ),
    )
    return data, list(zip(owners, taken, strict=True))


def _groups(examples: Sequence[Example], features: Sequence[np.ndarray]) -> np.ndarray:
    """A patient, a clip, and copies of one picture each stay on one side of every split."""
    contents = (hashlib.sha256(row.tobytes()).hexdigest() if row.any() else str(n) for n, row in enumerate(features))
    ties = [(e.patient, str(e.path), content) for e, content in zip(examples, contents, strict=True)]
    keys = np.unique([(a, b, f"content {c}") for a, b, c in ties], return_inverse=True)[1].reshape(-1, 3)
    links = coo_array((np.ones(keys.size), (keys[:, 0].repeat(3), keys.ravel())), shape=(keys.max() + 1,) * 2)
    components = csgraph.connected_components(links, directed=False)[1][keys[:, 0]]
    # Numbered by the table's order, so that the folds do not depend on where the files lie.
    first_rows = {component: row for row, component in reversed(list(enumerate(components)))}
    return np.unique([first_rows[component] for component in components], return_inverse=True)[1]


def _pictures(same_file: list[Example], crop: Crop | None) -> Iterator[tuple[Example, Image.Image]]:
    """A label on a whole clip goes to 4 to 8 frames, evenly spread."""
    by_frame = {example.frame: example for example in same_file}
    whole = by_frame.pop(None, None)
    sample: EvenSample[tuple[Example, Image.Image]] = EvenSample(_FRAMES_PER_CLIP)
    for frame in read_frames(same_file[0].path, crop):
        index = frame.index or 0
        if index in by_frame:
            yield replace(by_frame.pop(index), frame=frame.index), frame.picture
        if whole and sample.wants(index):
            sample.add((replace(whole, frame=frame.index), frame.picture))
    for missing in by_frame.values():
        error = InputError(missing.path, f"There is no frame {missing.frame}; frames count from 0.")
        raise missing.where.error(str(error)) if missing.where else error
    yield from sample.kept
