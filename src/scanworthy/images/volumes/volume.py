"""Voxels that carry their geometry."""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
from nibabel import orientations

from scanworthy.images.volumes.arrays import Vector


@dataclass(frozen=True, eq=False)
class Grid:
    """Where voxels lie: `affine` maps an index to millimetres right, anterior and superior (RAS)."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @property
    def spacing_mm(self) -> Vector:
        x, y, z = np.linalg.norm(self.affine[:3, :3], axis=0).tolist()
        return x, y, z

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    def matches(self, other: Grid) -> bool:
        return self.shape == other.shape and np.allclose(self.affine, other.affine, atol=0.02)


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D float32 image."""

    voxels: np.ndarray
    affine: np.ndarray

    @property
    def grid(self) -> Grid:
        return Grid(self.voxels.shape, self.affine)

    def oriented_like(self, affine: np.ndarray) -> Volume:
        """A view whose axes are swapped and flipped to run as those of `affine` do. Nothing is resampled."""
        change = orientations.ornt_transform(nib.io_orientation(self.affine), nib.io_orientation(affine))
        return Volume(
            orientations.apply_orientation(self.voxels, change),
            self.affine @ orientations.inv_ornt_aff(change, self.voxels.shape),
        )

    def upright(self) -> Volume:
        """A view whose axes run as near to right, anterior and superior as they can."""
        return self.oriented_like(np.eye(4))

    def to_nifti(self) -> nib.Nifti1Image:
        image = nib.Nifti1Image(self.voxels, self.affine)
        image.set_qform(self.affine, code="aligned")
        image.header.set_xyzt_units("mm")
        return image
