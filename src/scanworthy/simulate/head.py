"""What artefacts need to know of the clean volume."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scanworthy.images.volumes.arrays import Array, Vector, mask_box, sparse_sample, tissue_level


@dataclass(frozen=True, eq=False)
class Head:
    """Measurements of a clean volume, each made when it is first needed."""

    clean: Array
    spacing_mm: Vector

    @cached_property
    def level(self) -> float:
        return tissue_level(self.clean)

    @cached_property
    def bounds_mm(self) -> np.ndarray:
        """(3, 2): where tissue starts and ends on each axis, from the first voxel."""
        sample, strides = sparse_sample(self.clean)
        return mask_box(sample >= self.level / 2) * np.array(strides)[:, None] * np.array(self.spacing_mm)[:, None]

    @property
    def centre_mm(self) -> np.ndarray:
        return self.bounds_mm.mean(axis=1)

    def offsets_mm(self, axis: int) -> np.ndarray:
        """Each plane's distance from the centre of the head."""
        return np.arange(self.clean.shape[axis]) * self.spacing_mm[axis] - self.centre_mm[axis]

    def frequencies_per_mm(self, axis: int) -> np.ndarray:
        """The spatial frequency of each line of k-space, in the order of `numpy.fft`: zero comes first."""
        return np.fft.fftfreq(self.clean.shape[axis], self.spacing_mm[axis])
