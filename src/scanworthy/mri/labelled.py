"""A table's scan with its label map."""

from collections.abc import Sequence

import numpy as np

from scanworthy.images.volumes.read import first_file_digest, read_volume
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.prepare import magnitudes
from scanworthy.tables.reading import Row


def fingerprint(row: Row, column: str = "image") -> str:
    """A few characters that know a scan's file again, so that an evaluation can say what the model has seen."""
    return first_file_digest(row.file(column))[:8]


def read_pair(row: Row, foreground: Sequence[int]) -> tuple[Volume, Volume]:
    """The scan as the model takes it, and its labels, which are checked against it."""
    image, labels = magnitudes(read_volume(row.file("image"))), read_volume(row.file("label")).upright()
    _check_fit(row, image, labels, foreground)
    return image, labels


def _check_fit(row: Row, image: Volume, labels: Volume, foreground: Sequence[int]) -> None:
    problem = ""
    if labels.grid.shape != image.grid.shape:
        problem = f"it has {labels.grid.shape} voxels and the image {image.grid.shape}; resample it to the image"
    elif not labels.grid.matches(image.grid):
        problem = "its voxels have another size or position; resample it to the image"
    elif not np.allclose(labels.voxels, labels.voxels.round(), atol=0.01):
        problem = "its values are not whole numbers; resample labels by nearest neighbour"
    elif not (chosen := np.isin(labels.voxels.round(), foreground)).any():
        problem = f"it has no voxel labelled {' or '.join(map(str, foreground))}; set --foreground"
    elif (image.voxels[chosen] < 0.2).mean() > 0.1:
        problem = "much of its foreground lies in the air; check that the two belong together"
    if problem:
        raise row.error(f"the label map {row.file('label')} does not fit {row.file('image')}: {problem}.")
