import itertools

import nibabel as nib
import numpy as np
import pytest

from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.prepare import WorkingGrid, magnitudes


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_map_comes_back_to_where_it_was_in_any_orientation(order):
    rng = np.random.default_rng(order)
    spacing = rng.uniform(0.7, 2.4, 3)
    affine = nib.affines.from_matvec(np.eye(3)[:, order] * spacing * rng.choice([-1, 1], 3), rng.normal(size=3))
    places = nib.affines.apply_affine(affine, np.moveaxis(np.indices((30, 34, 38)), 0, -1))
    volume = Volume((500 + places @ [1, 2, -1]).astype(np.float32), affine)
    upright = volume.upright()
    working = WorkingGrid.covering(upright, 2.0)
    for view in (working.averaged, working.sampled):
        back = working.restored(view(upright.voxels), volume.grid)
        np.testing.assert_array_equal(back.affine, affine)
        np.testing.assert_allclose(back.voxels[7:-7, 7:-7, 7:-7], volume.voxels[7:-7, 7:-7, 7:-7], atol=0.4)


@pytest.mark.parametrize("voxel_mm", [0.8, 1.0, 1.2])
def test_sampling_keeps_the_noise_that_averaging_hides(voxel_mm):
    voxels = np.random.default_rng(0).normal(1, 0.1, (60, 60, 60)).astype(np.float32)
    working = WorkingGrid.covering(Volume(voxels, np.diag([voxel_mm] * 3 + [1])), 2.0)
    assert working.sampled(voxels).std() == pytest.approx(0.1, rel=0.15)
    assert working.averaged(voxels).std() < 0.04


def test_z_scoring_is_undone(head):
    voxels = head.get_fdata(dtype=np.float32)
    scored = Volume((voxels - voxels.mean()) / voxels.std(), head.affine)
    np.testing.assert_allclose(magnitudes(scored).voxels, magnitudes(Volume(voxels, head.affine)).voxels, atol=1e-3)
