"""All that a ranker knows of what turns its images into features."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL import Image


class _Stored(Protocol):
    """What a ranker's folder keeps of its encoder."""

    @property
    def name(self) -> str: ...

    @property
    def preprocessing(self) -> dict[str, Any]: ...

    @property
    def graphs(self) -> Mapping[str, bytes]:
        """By their names in a model folder."""

    @property
    def properties(self) -> tuple[str, ...]:
        """The names of the features, if they have any."""


class PictureEncoder(_Stored, Protocol):
    def features(self, picture: Image.Image) -> np.ndarray: ...


@runtime_checkable
class VolumeEncoder(_Stored, Protocol):
    def scan_features(self, scan: Path) -> np.ndarray: ...


type Encoder = PictureEncoder | VolumeEncoder
