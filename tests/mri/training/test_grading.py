import numpy as np
import pytest
from skimage import exposure

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.training.examples import Example, balanced_chances
from scanworthy.mri.training.grading import corruption, finishing
from scanworthy.mri.training.grading.samples import SIDE, draw_sample
from scanworthy.mri.training.grading.stacks import Stack, Stacks
from scanworthy.mri.training.surveying import objective
from scanworthy.mri.training.surveying.heads import WholeHeads


def example(voxels, source="", brain=None):
    return Example(voxels.astype(np.float16), brain, (2, 2, 2), "T1w", source, frozenset(), False, "")


@pytest.fixture(scope="module")
def colin_example(head):
    offsets = (np.moveaxis(np.indices(head.shape), 0, -1) - (45, 54, 44)) / (33, 42, 32)
    return example(head.get_fdata() / 90, brain=np.linalg.norm(offsets, axis=-1) < 1)


def disc():
    inside = (np.hypot(*(np.indices((160, 160)) - 80)) < 60).astype(np.float32)
    return Stack(inside[None], 0, (1, 1, 1), inside, True, "T1w")


def test_the_target_for_noise_is_the_simulators_scale_of_what_was_added():
    change = np.random.default_rng(0).normal(0, 0.36 * 0.5**1.35, (160, 160))
    severities, _ = corruption.measure(
        disc(), corruption.Corrupted(change, {"noise": change}, None), {}, np.ones((160, 160), bool)
    )
    assert severities.tolist() == [pytest.approx(0.5, abs=0.01) if name == "noise" else 0 for name in ARTEFACTS]


def test_a_fold_that_is_out_of_view_is_no_target():
    change, index = np.zeros((160, 160)), ARTEFACTS.index("wrap")
    change[:20] = 1
    folded, rows = corruption.Corrupted(change, {"wrap": change}, None), np.indices((160, 160))[0]
    assert corruption.measure(disc(), folded, {"wrap": 0.6}, rows >= 0)[0][index] == 0.6
    assert corruption.measure(disc(), folded, {"wrap": 0.6}, rows >= 20)[0][index] == 0


def test_equalising_is_like_scikit_images(colin):
    pixels = colin.get_fdata(dtype=np.float32)[:, :, 90] / 255
    ours, theirs = (
        finishing.equalised(pixels, np.random.default_rng(0)),
        exposure.equalize_adapthist(pixels, clip_limit=0.01),
    )
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.98


def test_samples_are_finite_and_follow_their_seed(colin_example):
    stacks = Stacks([colin_example, example(colin_example.voxels[45][None])], [])
    samples = [draw_sample(stacks, np.random.default_rng(seed)) for seed in range(150)]
    assert all(
        one.pixels.shape == (SIDE, SIDE) and np.isfinite([*one.pixels.flat, *one.echoes.flat]).all() for one in samples
    )
    assert (np.nanmax([one.severities for one in samples], axis=0) > 0.5).all()
    np.testing.assert_array_equal(draw_sample(stacks, np.random.default_rng(7)).pixels, samples[7].pixels)


def test_a_large_source_does_not_drown_a_small_one():
    chances = balanced_chances([example(np.ones((1, 9, 9)), source) for source in "a" * 100 + "b"])
    assert 0.15 < chances[-1] < 0.5


def test_what_the_surveyor_is_told_is_missing_has_no_signal(colin_example):
    samples = [
        objective.draw_sample(WholeHeads([colin_example], []), np.random.default_rng(seed)) for seed in range(25)
    ]
    damaged = [one for one in samples if (one.maps[1] > 0.99).any()]
    assert 3 < len(damaged) < 20
    assert all(
        np.median(one.cube[one.maps[1] > 0.99]) < 0.3 * np.median(one.cube[one.maps[0] - one.maps[1] > 0.5])
        for one in damaged
    )


def test_the_surveyor_is_told_where_the_top_and_front_went():
    marked = np.zeros((1, 3, 3, 3))
    marked[0, 1, 1, 2], marked[0, 1, 2, 1] = 1, 2
    towards = np.kron(np.eye(3), [[1], [-1]])  # Right, left, front, back, top, bottom.
    for seed in range(60):
        (turned,), directions = objective._oriented(marked, np.random.default_rng(seed))
        np.testing.assert_array_equal(directions @ towards, [np.argwhere(turned == mark)[0] - 1 for mark in (1, 2)])
