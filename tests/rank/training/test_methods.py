import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage, special, stats
from sklearn.linear_model import Ridge

from scanworthy.cli.rank_training import Method
from scanworthy.rank import metrics
from scanworthy.rank.evaluation import findings
from scanworthy.rank.preference import log_odds
from scanworthy.rank.training import kernels, losses, sorter, validation
from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.methods import DEFAULT, METHODS, PUBLISHED
from scanworthy.rank.training.networks.orbnet import WIDTHS, ORBNet
from scanworthy.rank.training.networks.pooling import PooledStages
from scanworthy.stats import spearman


def test_edges_stay_in_order_and_the_offset_stays_within_a_bin():
    torch.manual_seed(0)
    logits, scores = ORBNet(8)(30 * torch.randn(50, 8), torch.ones(1, sum(WIDTHS)))
    assert (logits.diff(dim=1) < 0).all()
    offsets = scores - torch.sigmoid(logits).sum(dim=1) / 10
    assert ((offsets > 0) & (offsets < 0.1)).all()


def test_the_losses_in_closed_form():
    past, short = math.log1p(math.exp(-2)), math.log1p(math.exp(2))
    assert losses.ordinal(torch.full((1, 9), 2.0), torch.tensor([0.35])) == pytest.approx(3 * past + 6 * short)
    scores, sets = torch.tensor([3.0, 1, 0]), torch.tensor([0, 0, 1])
    assert losses.ranknet(scores, torch.tensor([0.9, 0.1, 1]), sets) == pytest.approx(past)
    assert losses.ranknet(scores, torch.tensor([0.5, 0.5, 1]), sets) == pytest.approx((past + short) / 2)
    assert losses.hinge(scores, torch.tensor([0.9, 0.1, 0.5])) == pytest.approx((0 + 0 + 2) / 3)
    close = torch.tensor([0.52, 0.51, 0.5])
    wanted = special.softmax([3, 1.5, 0])
    assert losses.listnet_local(scores, close) == pytest.approx(-wanted @ special.log_softmax([3, 1, 0]), rel=1e-5)
    assert losses.listnet_global(scores, close) > 1.5 * losses.listnet_local(scores, close)


def test_the_sorter_ranks_lists_that_it_never_saw():
    lists = np.random.default_rng(0).gamma(4, size=(50, sorter.LENGTH))
    ranks = sorter.trained_sorter()(torch.tensor(lists).float()).numpy()
    assert np.abs(ranks - (stats.rankdata(lists, axis=1) - 1) / (sorter.LENGTH - 1)).mean() < 0.055


def test_pooling_is_a_gaussian_window():
    pixels = torch.randint(256, (1, 44, 44), dtype=torch.uint8)
    (features,) = PooledStages(lambda x: [x, x], [0], [1], channels_last=False)(pixels)
    overall, means, log_deviations = features[0].split([1, 16, 16])
    picture = pixels[0].numpy() / 255

    def windowed(values):
        sums, weights = (
            ndimage.gaussian_filter(x, 0.17 * 44, mode="constant", truncate=9) for x in (values, 1 + 0 * values)
        )
        return (sums / weights)[5::11, 5::11].ravel()

    assert overall == pytest.approx(picture.mean(), abs=1e-5)
    np.testing.assert_allclose(means, windowed(picture), atol=1e-4)
    np.testing.assert_allclose(log_deviations.exp(), np.sqrt(windowed(picture**2) - windowed(picture) ** 2), atol=2e-3)


def patients(signal, count=40):
    """Four near-copies of each patient."""
    rng = np.random.default_rng(0)
    percentiles, looks = rng.uniform(size=count), rng.normal(size=(count, 60))
    features = (looks + signal * percentiles[:, None]).repeat(4, axis=0) + rng.normal(0, 0.01, (4 * count, 60))
    return Dataset.of(features.astype(np.float32), percentiles.repeat(4), np.arange(count).repeat(4))


def test_the_command_offers_every_method():
    assert [method.value for method in Method] == list(METHODS)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_a_ranking_with_scores_from_0_to_1(method):
    data = patients(3, 60)
    unseen = data[data.groups >= 40]
    held_out = validation.predict(METHODS[method](data[data.groups < 40], 0), unseen, 0)
    assert spearman(unseen.percentiles, held_out.scores) > 0.8
    assert 0 < held_out.passes.min() <= held_out.passes.max() < 1
    assert held_out.passes.std(axis=1).min() > 0


@pytest.mark.parametrize("method", [DEFAULT, PUBLISHED])
def test_validation_is_not_fooled_by_a_patients_own_look(method):
    data = patients(0)
    assert spearman(data.percentiles, validation.cross_validate(data, method, 0).scores) < 0.4


def test_rankiqa_learns_from_distortions_where_labels_say_nothing():
    rng = np.random.default_rng(0)
    features, harm = rng.normal(size=(40, 8)).astype(np.float32), np.eye(8, dtype=np.float32)[0]
    ladders = np.fromiter((row + np.arange(4, dtype=np.float32)[:, None] * harm for row in features), object)
    data = replace(Dataset.of(features, 0.5 + rng.normal(0, 1e-3, 40), np.arange(40)), ladders=ladders)
    scorer = METHODS["rankiqa"](data, 0)
    steps = [scorer(torch.tensor(ladder), torch.ones(1, sum(WIDTHS)))[0].diff().sum() for ladder in ladders]
    assert np.mean(np.array(steps) < 0) > 0.8


def test_ridge_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(kernels, "_PENALTIES", [2.0])
    data = patients(1)
    scorer = METHODS["ridge"](data, 0)
    x = np.column_stack([scorer.standardiser(torch.tensor(data.features)) / 60**0.5, np.ones(len(data))])
    expected = Ridge(2.0, fit_intercept=False).fit(x, (data.percentiles - 0.5) * 12**0.5).predict(x)
    np.testing.assert_allclose(special.logit(validation.predict(scorer, data, 0).scores) / 1.4, expected, atol=2e-3)


def test_a_large_set_is_fitted_in_parts(monkeypatch):
    data = patients(2, 90)
    whole = validation.predict(METHODS[DEFAULT](data, 0), data, 0).scores
    monkeypatch.setattr(kernels, "_MOST_ROWS", 130)
    in_parts = validation.predict(METHODS[DEFAULT](data, 0), data, 0).scores
    assert 0.9 < spearman(whole, in_parts) < 1


def test_calibration_recovers_a_known_slope():
    rng = np.random.default_rng(0)
    scores, zeros = rng.uniform(size=3000), np.zeros(3000, int)
    # The difference of two Gumbel draws is logistic.
    data = Dataset.of(zeros, 7 * scores + rng.gumbel(size=3000), np.arange(3000))
    better, worse = validation.preferences(data, zeros)
    noise = validation.fit_rater_noise(scores[better] - scores[worse], 0.1 + zeros[better], 3000)
    assert log_odds(1.0, 0.1, noise) == pytest.approx(7, rel=0.08)


def rated(noise, count):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(count, 10)).astype(np.float32)
    opinions = features[:, :1] + rng.normal(0, noise, (count, 3))
    data = Dataset.of(features, stats.rankdata(opinions.mean(axis=1)) / (count + 1), np.arange(count))
    return replace(data, opinions=opinions)


def doubts(data):
    held_out = validation.cross_validate(data, DEFAULT, 0)
    return findings.calibration(data, {DEFAULT: held_out}, held_out.folds)[0][0]


def test_the_two_sources_of_doubt_follow_simulated_raters_and_the_number_of_labels():
    rows = [doubts(rated(noise, 400)) for noise in (0.3, 0.7, 1.4)]
    assert rows[0]["rater_noise"] < 0.8 * rows[1]["rater_noise"] < 0.64 * rows[2]["rater_noise"]
    assert max(row["calibration_error"] for row in rows) < 0.03
    assert doubts(rated(0.7, 60))["model_doubt"] > 1.3 * rows[1]["model_doubt"]
    for noise in (0.3, 1.4):
        between, _, measured = findings.raters(rated(noise, 400), 0)
        assert measured["value"] == pytest.approx(noise, rel=0.15)
        assert between["value_low"] < 6 / np.pi * np.arcsin(0.5 / (1 + noise**2)) < between["value_high"]


@pytest.mark.parametrize("useful", [0, 1])
def test_the_encoder_is_chosen_within_the_folds(useful):
    data, noise = patients(1.5), patients(0).features[::-1]
    both = np.hstack([data.features, noise][:: -1 if useful else 1])
    held_out = validation.cross_validate(replace(data, features=both, blocks=(slice(60), slice(60, None))), DEFAULT, 0)
    assert set(held_out.blocks) == {useful}
    np.testing.assert_allclose(held_out.scores, validation.cross_validate(data, DEFAULT, 0).scores, atol=1e-5)


def test_calibrated_shares_in_float32_have_no_error():
    shares = np.repeat(np.float32([0.6, 0.4, 0.7, 0.3]), [6, 4, 7, 3])
    assert metrics.calibration_error(shares) == pytest.approx(0, abs=1e-6)
