import itertools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import ndcg_score, roc_auc_score

from scanworthy.rank import metrics
from scanworthy.stats import auc, with_interval


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), min_size=3, max_size=25))
def test_each_metric_is_its_oracles_with_ties(pairs):
    labels, scores = np.array(pairs, dtype=float).T
    assume(np.ptp(labels) and np.ptp(scores))
    ordered = [(np.sign(a[1] - b[1]) + 1) / 2 for a, b in itertools.permutations(pairs, 2) if a[0] > b[0]]
    concordance = np.sign(labels[:, None] - labels), np.sign(scores[:, None] - scores)
    expected = {
        "spearman": stats.spearmanr(labels, scores).statistic,
        "pair_accuracy": np.mean(ordered),
        "pearson": stats.pearsonr(labels, scores).statistic,
        "kendall": np.sum(np.multiply(*concordance)) / np.sqrt(np.prod(np.count_nonzero(concordance, axis=(1, 2)))),
        "ndcg_3": ndcg_score([labels], [scores], k=3),
        "ndcg_5": ndcg_score([labels], [scores], k=5),
    }
    assert {name: metric(labels, scores) for name, metric in metrics.METRICS.items()} == pytest.approx(expected)
    assert auc(labels == labels.max(), scores) == pytest.approx(roc_auc_score(labels == labels.max(), scores))


def test_constant_labels_have_no_figure_and_constant_scores_say_nothing():
    varied, constant = np.arange(4.0), np.ones(4)
    assert all(np.isnan(metric(constant, varied)) for metric in metrics.METRICS.values())
    assert (metrics.spearman(varied, constant), metrics.pair_accuracy(varied, constant)) == (0, 0.5)


def test_sets_are_never_compared_with_each_other():
    labels, scores = np.array([1, 2, 3, 11, 12, 13.0]), np.array([3, 2, 1, 13, 12, 11.0])
    assert metrics.within(metrics.spearman, labels, scores, np.repeat([0, 1], 3)) == pytest.approx(-1)


def test_calibration_error_in_closed_form():
    said_90_and_right_in_70 = np.repeat([0.9, 0.1], [7, 3])
    assert metrics.calibration_error(said_90_and_right_in_70) == pytest.approx(0.2)
    assert metrics.log_loss(said_90_and_right_in_70) == pytest.approx(-0.7 * np.log(0.9) - 0.3 * np.log(0.1))


def test_the_bootstrap_counts_patients_and_not_their_images():
    values = np.random.default_rng(0).normal(size=100).repeat(16)
    _, low, high = with_interval(lambda rows: values[rows].mean(), np.arange(100).repeat(16), 0)
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.15)
