"""Each artefact against its closed form, or against the same thing done with a full 3D FFT."""

import numpy as np
import pytest
from scipy import ndimage, stats

from scanworthy import simulate
from scanworthy.simulate import Bias, Blur, DroppedLines, FoldOver, Ghosting, Motion, Noise, Spike, Tremor

SPACING = (1.0, 1.5, 2.0)
STILL = (0.0,) * 6


@pytest.fixture(params=[(32, 24, 20), (31, 23, 19)], ids=["even", "odd"])
def volume(request):
    box = np.zeros(request.param, np.float32)
    box[8:-8, 6:-6, 5:-5] = np.random.default_rng(0).uniform(0.8, 1.2, box[8:-8, 6:-6, 5:-5].shape)
    return box


def applied(volume, artefact, spacing=SPACING):
    return simulate.replay(volume, {"artefact": artefact}, spacing_mm=spacing)


def frequencies(volume, axis):
    shape = [-1 if other == axis else 1 for other in range(3)]
    return np.fft.fftfreq(volume.shape[axis], SPACING[axis]).reshape(shape)


@pytest.mark.parametrize("axis", range(3))
def test_a_translation_is_a_phase_ramp_on_the_lines_after_it(volume, axis):
    moved = applied(volume, Motion(axis, (0.1,), (0, 1), (STILL, (0, 0, 0, 2, -3, 4))))
    ramp = np.exp(-2j * np.pi * sum(frequencies(volume, a) * mm for a, mm in enumerate((2, -3, 4))))
    kspace = np.fft.fftn(volume) * np.where(frequencies(volume, axis) > 0.1, ramp, 1)
    np.testing.assert_allclose(moved, np.abs(np.fft.ifftn(kspace)), atol=1e-4)


@pytest.mark.parametrize("axis", range(3))
def test_tremor_shifts_each_line_by_its_own_amount_and_none_at_the_centre(volume, axis):
    tremor = Tremor(axis, (0.5, 1, 2), 0.03, seed=1)
    along = frequencies(volume, axis)
    shifts = tremor.shifts_mm(along.ravel())
    cycles = sum(frequencies(volume, a) * shifts[:, a].reshape(along.shape) for a in range(3))
    expected = np.abs(np.fft.ifftn(np.fft.fftn(volume) * np.exp(-2j * np.pi * cycles)))
    np.testing.assert_allclose(applied(volume, tremor), expected, atol=1e-4)
    assert not shifts[0].any()
    np.testing.assert_allclose(tremor.shifts_mm(np.arange(-66, 67) * 0.03).std(axis=0), (0.5, 1, 2), rtol=0.25)


def test_a_pose_held_throughout_is_a_right_handed_turn():
    cube = np.zeros((21, 21, 21), np.float32)
    cube[4:17, 4:17, 4:17] = np.random.default_rng(0).uniform(0.9, 1.1, (13, 13, 13))
    turned = applied(cube, Motion(0, (), (0,), ((0, 0, 90, 0, 0, 0),)), (1, 1, 1))
    np.testing.assert_allclose(turned, np.rot90(cube), atol=1e-4)


def test_a_constant_pose_is_no_motion_once_centred(volume):
    pose = (3, -2, 5, 4, 1, -6)
    np.testing.assert_allclose(applied(volume, Motion(1, (0.02,), (0, 1), (pose, pose)).centred()), volume, atol=1e-5)


def test_motion_leaves_the_head_where_its_labels_are(head):
    clean = np.pad(head.get_fdata(dtype=np.float32), 6)
    shifts_mm = []
    for seed in range(10):
        moved = simulate.corrupt(clean, {"motion": 0.8}, spacing_mm=(2, 2, 2), seed=seed)
        assert np.abs(moved - clean).mean() > 0.05 * clean.mean()
        centres = [ndimage.center_of_mass(x * (x > 40)) for x in (clean, moved)]
        shifts_mm.append(2 * np.linalg.norm(np.subtract(*centres)))
    # The poses themselves are 4 to 15 mm apart.
    assert np.median(shifts_mm) < 1
    assert max(shifts_mm) < 2


@pytest.mark.parametrize("coils", [1, 4])
def test_noise_is_non_central_chi(coils):
    volume = np.zeros((40, 40, 40), np.float32)
    volume[:20] = 100
    noisy = applied(volume, Noise(sigma=0.3, seed=1, coils=coils)) / 30
    assert stats.kstest(noisy[20:].ravel(), stats.chi(2 * coils).cdf).pvalue > 0.01
    assert stats.kstest(noisy[:20].ravel() ** 2, stats.ncx2(2 * coils, (100 / 30) ** 2).cdf).pvalue > 0.01


def test_noise_can_fall_towards_the_periphery():
    noisy = applied(np.full((48, 48, 48), 100, np.float32), Noise(0.05, 0, periphery=0.4), (8, 8, 8))
    assert noisy[21:27, 21:27, 21:27].std() == pytest.approx(5, rel=0.15)
    assert noisy[:8, :8, :8].std() == pytest.approx(2, rel=0.15)


def test_tapering_is_a_gaussian_of_the_stated_width(volume):
    sigmas = np.array([4, 0, 8]) / np.sqrt(8 * np.log(2)) / SPACING
    expected = ndimage.gaussian_filter(volume, sigmas, mode="wrap", truncate=6)
    np.testing.assert_allclose(applied(volume, Blur((4, 0, 8))), expected, atol=1e-4)


def test_truncation_overshoots_an_edge_by_the_gibbs_constant():
    step = np.ones((512, 2, 2), np.float32)
    step[128:384] = 2
    assert applied(step, Blur((12, 0, 0), truncated=True)).max() - 2 == pytest.approx(0.0895, abs=0.003)


def test_fold_over_is_what_a_smaller_field_of_view_measures(volume):
    period = volume.shape[0] - 16 - 1 - 3
    lines = np.exp(-2j * np.pi * np.outer(np.arange(period), np.arange(volume.shape[0]) - 10) / period)
    measured = np.abs(np.fft.ifft(np.tensordot(lines, volume, 1), axis=0))
    np.testing.assert_allclose(applied(volume, FoldOver(0, 3))[10 : 10 + period], measured, atol=1e-4)


def test_dropping_alternate_lines_adds_a_copy_half_a_field_away():
    volume = np.random.default_rng(0).uniform(size=(6, 20, 5)).astype(np.float32)
    np.testing.assert_allclose(applied(volume, DroppedLines(1, 0)), (volume + np.roll(volume, 10, 1)) / 2, atol=1e-5)


def test_random_dropping_spares_the_central_band(volume):
    lifted = volume + 10
    before, after = (np.fft.fft(x, axis=0) for x in (lifted, applied(lifted, DroppedLines(0, 0.1, seed=0))))
    central = np.abs(frequencies(volume, 0).ravel()) <= 0.1
    np.testing.assert_allclose(after[central], before[central], atol=0.05)
    assert np.abs(after[~central]).sum() < 0.8 * np.abs(before[~central]).sum()


def test_a_spike_is_one_bright_point_in_k_space(volume):
    volume = (volume > 0).astype(np.float32) * 50
    kspace = np.fft.fftn(volume)
    kspace[3, -5, 2] += 0.4 * 50 * volume.size * np.exp(1j * np.radians(70))
    spike = Spike((tuple(np.divide((3, -5, 2), volume.shape)),), (0.4,), (70,))
    np.testing.assert_allclose(applied(volume, spike), np.abs(np.fft.ifftn(kspace)), atol=1e-3)


def test_bias_multiplies_by_the_stated_field(volume):
    coefficients = np.random.default_rng(0).normal(size=(4, 4, 4))
    offsets = [(np.arange(n) - (n - 1) / 2) * mm for n, mm in zip(volume.shape, SPACING, strict=True)]
    field = np.polynomial.polynomial.polygrid3d(*(np.tanh(o / 130) for o in offsets), coefficients)
    np.testing.assert_allclose(applied(volume, Bias(coefficients.tolist())), volume * np.exp(field), rtol=1e-4)


def test_a_cosine_modulation_makes_two_ghosts_and_spares_the_centre():
    volume = 5 + np.random.default_rng(0).uniform(size=(5, 24, 6)).astype(np.float32)
    ghosts = 0.1 * (np.roll(volume, 6, 1) + np.roll(volume, -6, 1))
    expected = volume + ghosts - ghosts.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(applied(volume, Ghosting(1, (0.2, 0, -0.2, 0))), expected, atol=1e-4)


def test_a_local_ghost_stays_in_line_with_its_source(volume):
    change = np.abs(applied(volume, Ghosting(1, (1, -1), source_mm=(-4, 0, 0), source_sigma_mm=2)) - volume)
    assert change[9:14].max() > 0.3
    assert change[22:].max() < 1e-3
