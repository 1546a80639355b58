import choix
import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr

from scanworthy.scaling.conjugate_gradients import solve
from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.posterior import scale
from scanworthy.study import adaptive, probes, results


def simulated(raters, count=80, each=600, size=2, seed=0):
    """`raters` maps a name to (taste, noise)."""
    rng = np.random.default_rng(seed)
    quality, judgements = rng.normal(size=count), []
    for name, (taste, noise) in raters.items():
        own = quality + rng.normal(0, taste, count)
        for _ in range(each):
            items = rng.choice(count, size, replace=False)
            judgements.append(
                Judgement(tuple(items[np.argsort(-own[items] - rng.normal(0, noise, size))].tolist()), name)
            )
    return quality - quality.mean(), judgements


def test_the_solver_agrees_with_a_dense_one():
    root = sparse.random_array((90, 30), density=0.2, rng=0)
    matrix, right = (root.T @ root + sparse.eye_array(30)).tocsr(), np.random.default_rng(0).normal(size=(30, 4))
    np.testing.assert_allclose(solve(matrix, right), np.linalg.solve(matrix.toarray(), right), atol=5e-3)
    with pytest.raises(ArithmeticError, match="converge"):
        solve(matrix, right * np.nan)


@pytest.mark.parametrize("size", [2, 6])
def test_with_ample_data_it_agrees_with_choix(size):
    judgements = simulated({"a": (0, 1)}, count=15, each=1500, size=size)[1]
    oracle = choix.ilsr_rankings(15, [judgement.order for judgement in judgements])
    fitted = scale(15, judgements)
    np.testing.assert_allclose(fitted.quality.mean * fitted.raters["a"].slope, oracle, rtol=0.04, atol=0.02)


def test_a_tie_draws_two_items_together():
    wins = [Judgement((0, 1)), Judgement((1, 2)), Judgement((0, 2))] * 2
    apart, tied = (scale(3, wins + [Judgement((0, 1), tie=True)] * ties).quality.mean for ties in (0, 20))
    assert 0 < tied[0] - tied[1] < (apart[0] - apart[1]) / 2


def test_each_raters_noise_and_taste_are_told_apart_and_intervals_cover():
    raters = {"a": (0.3, 0.4), "b": (0.3, 0.4), "noisy": (0.3, 1.5), "odd": (1.3, 0.4)}
    quality, judgements = simulated(raters, count=150, each=1500)
    fitted = scale(150, judgements)
    assert fitted.raters["noisy"].noise > 2 * fitted.raters["a"].noise
    assert fitted.raters["odd"].taste > 1.8 * fitted.raters["a"].taste
    low, high = fitted.quality.interval
    assert 0.82 < np.mean((low < quality) & (quality < high)) < 0.97


def test_features_help_when_answers_are_few():
    quality, judgements = simulated({"a": (0, 0.5)}, count=200, each=200)
    features = np.random.default_rng(1).normal(size=(200, 8))
    features[:, 0] = 0.8 * quality + 0.6 * features[:, 0]
    plain, guided = (spearmanr(scale(200, judgements, f).quality.mean, quality)[0] for f in (None, features))
    assert guided > plain + 0.1


def test_disconnected_and_uncompared_items_are_reported():
    ranking = results.rank(5, [Judgement((0, 1)), Judgement((2, 3))])
    assert [row["component"] for row in ranking.rows] == [1, 1, 2, 2, ""]
    assert ranking.rows[4]["rank"] == ""
    assert ["not been compared" in ranking.warnings[0], "disconnected" in ranking.warnings[1]] == [True, True]


def test_adaptive_pairs_are_close_calls_and_the_work_left_shrinks():
    judgements = simulated({"a": (0, 0.4)}, each=1500)[1]
    early, late = scale(80, judgements[:200]), scale(80, judgements)
    a, b = np.array(adaptive.informative_pairs(late, "a", 20, np.random.default_rng(0))).T
    assert len({*a, *b}) == 40
    assert np.abs(late.chance("a", a, b) - 0.5).mean() < 0.15
    assert adaptive.answers_left(early, "a", 200) > adaptive.answers_left(late, "a", 1500) == 0


def test_agreement_counts_repeats_and_shared_pairs():
    said = [((0, 1), "a"), ((0, 1), "b"), ((2, 3), "a"), ((3, 2), "b"), ((1, 0), "a"), ((4, 5), "b")]
    found = probes.agreements([Judgement(order, rater) for order, rater in said])
    assert {raters: (a.pairs, a.share) for raters, a in found.items()} == {("a", "a"): (1, 0), ("a", "b"): (2, 0.5)}
