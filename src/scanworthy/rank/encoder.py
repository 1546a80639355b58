"""All that a ranker knows of what turns its images into features."""

from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from PIL import Image


class _Stored(Protocol):
    """What a ranker's folder keeps of its encoder."""

    @property
    def name(self) -> str: ...

    @property
    def preprocessing(self) -> dict[str, Any]: ...

    @property
    def graph(self) -> bytes: ...

    @property
    def properties(self) -> tuple[str, ...]:
        """The names of the features, if they have any."""


class PictureEncoder(_Stored, Protocol):
    def features(self, picture: Image.Image) -> np.ndarray: ...


@runtime_checkable
class VolumeEncoder(_Stored, Protocol):
    def scan_features(self, scan: Path) -> np.ndarray: ...


Encoder: TypeAlias = PictureEncoder | VolumeEncoder
