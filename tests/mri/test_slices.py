import numpy as np
import pytest

from scanworthy.mri.slices import choose_slices, echoes, graded_axes


@pytest.mark.parametrize(
    ("spacing_mm", "extent_mm", "axes"),
    [
        ((1, 1, 1), (160, 200, 200), [0, 1, 2]),
        ((1.2, 0.47, 0.47), (160, 200, 200), [0, 1, 2]),
        ((0.9, 5, 0.9), (160, 200, 200), [1]),
        ((1, 1, 1), (8, 200, 200), [0]),
    ],
)
def test_thick_scans_and_slabs_are_graded_only_as_they_were_acquired(spacing_mm, extent_mm, axes):
    assert graded_axes(spacing_mm, np.array(extent_mm)) == axes


def test_slices_are_the_scans_own_pixels():
    voxels = np.random.default_rng(0).uniform(size=(400, 400, 30)).astype(np.float32)
    (group,) = choose_slices((0.5, 0.5, 5), np.array([[100, 300], [50, 350], [2, 28]]), [2])
    assert group.pixel_mm == (1, 1)
    np.testing.assert_array_equal(
        group.cut(voxels)[0], np.pad(voxels[28:373:2, ::2, group.indices[0]], ((0, 0), (11, 12)))
    )


def test_a_ghost_is_an_echo_at_its_own_distance_and_along_its_own_axis():
    clean = 0.05 * np.random.default_rng(0).normal(size=(1, 150, 200))
    ghosted = clean + 0.2 * np.roll(clean, 45, axis=2)
    rises = (echoes(ghosted) - echoes(clean))[0, -4:]  # The highest peak at lags from 6, 14, 30 and 60.
    assert rises.argmax() == 2
    assert rises[2] > 1.5
    assert (echoes(ghosted.swapaxes(1, 2)) - echoes(clean.swapaxes(1, 2)))[0, -2] < 0.5
