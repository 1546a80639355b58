"""Whatever a Python caller may give as a picture: a path, an array or a Pillow image."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from scanworthy.images.frames.frame import AUTO, Crop, Frame, Stored, check_size
from scanworthy.images.frames.read import read_frames, required_sector
from scanworthy.images.frames.stills import as_viewed, from_array

type Picture = str | PathLike[str] | np.ndarray | Image.Image


def listed(images: Picture | Iterable[Picture]) -> Iterable[Picture]:
    """One picture, or many. An array is a stack of them unless its last axis can be colours."""
    if isinstance(images, np.ndarray) and images.ndim > 2 and (images.ndim == 4 or images.shape[2] > 4):
        return list(images)
    return [images] if isinstance(images, str | PathLike | np.ndarray | Image.Image) else images


def frames_of(image: Picture, crop: Crop | None) -> Iterator[Frame]:
    if isinstance(image, str | PathLike):
        return read_frames(Path(image), crop)
    picture = as_viewed(image) if isinstance(image, Image.Image) else from_array(np.asarray(image))
    check_size(*picture.size, "The image")
    frame = Stored(picture).shown(crop, "The image")
    return iter([frame.within(required_sector([picture], "The image")) if crop == AUTO else frame])
