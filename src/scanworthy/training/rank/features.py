"""Labelled images as rows of features."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csgraph

from scanworthy.errors import InputError
from scanworthy.images.clips import EvenSample, read_frames
from scanworthy.images.frame import Crop
from scanworthy.progress import track
from scanworthy.rank.labels import Example
from scanworthy.rank.pixels import encoder_input
from scanworthy.training.rank.encoders import Encoder

_FRAMES_PER_CLIP = 8


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each picture. `sets` and `groups` are numbered; no split may part a group."""

    features: np.ndarray
    percentiles: np.ndarray
    sets: np.ndarray
    groups: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Dataset":
        return Dataset(self.features[rows], self.percentiles[rows], self.sets[rows], self.groups[rows])


def encode(examples: Sequence[Example], encoder: Encoder, crop: Crop | None) -> Dataset:
    by_file = defaultdict(list)
    for example in examples:
        by_file[example.path].append(example)
    rows = [
        (example, encoder.features(pixels))
        for same_file in track(list(by_file.values()), "Encoding")
        for example, pixels in _pictures(same_file, encoder.input_size, crop)
    ]
    # A patient, a clip, and copies of one picture each stay on one side of every split.
    ties = [(e.patient, str(e.path), hashlib.sha256(features.tobytes()).hexdigest()) for e, features in rows]
    keys = np.unique(ties, return_inverse=True)[1].reshape(-1, 3)
    links = coo_array((np.ones(keys.size), (keys[:, 0].repeat(3), keys.ravel())), shape=(keys.max() + 1,) * 2)
    components = csgraph.connected_components(links, directed=False)[1][keys[:, 0]]
    first_rows = {component: row for row, component in reversed(list(enumerate(components)))}
    return Dataset(
        features=np.stack([features for _, features in rows]),
        percentiles=np.array([example.percentile for example, _ in rows]),
        sets=np.unique([example.set for example, _ in rows], return_inverse=True)[1],
        # Numbered by the table's order, so that the folds do not depend on where the files lie.
        groups=np.unique([first_rows[component] for component in components], return_inverse=True)[1],
    )


def _pictures(same_file: list[Example], size: int, crop: Crop | None) -> Iterator[tuple[Example, np.ndarray]]:
    """A label on a whole clip goes to 4 to 8 frames, evenly spread."""
    by_frame = {example.frame: example for example in same_file}
    whole = by_frame.pop(None, None)
    sample: EvenSample[tuple[Example, np.ndarray]] = EvenSample(_FRAMES_PER_CLIP)
    try:
        for frame in read_frames(same_file[0].path, crop):
            index = frame.index or 0
            if index in by_frame:
                yield by_frame.pop(index), encoder_input(frame.picture, size)
            if whole and sample.wants(index):
                sample.add((whole, encoder_input(frame.picture, size)))
    except InputError as error:
        raise _located(error, same_file[0]) from error
    for missing in by_frame.values():
        raise _located(InputError(missing.path, f"There is no frame {missing.frame}; frames count from 0."), missing)
    yield from sample.kept


def _located(error: InputError, example: Example) -> InputError:
    return example.where.error(str(error)) if example.where else error
