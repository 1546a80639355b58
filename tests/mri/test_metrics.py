import numpy as np
import pytest
from scipy import special

from scanworthy.mri.calibration import Calibration
from scanworthy.mri.metrics import Metrics, measure_metrics
from scanworthy.mri.training import ratings
from scanworthy.mri.training.calibration import fit_errors

RADIUS_MM = 2 * np.linalg.norm(np.moveaxis(np.indices((110, 110, 110)), 0, -1) - 55, axis=-1)
WHITE, BRAIN, HEAD = (limit > RADIUS_MM for limit in (45, 60, 72))


def metrics(halo=0.0, floor=0.004, scalp=0.4, noise=0.0, mask=True):
    air = floor + halo * (RADIUS_MM < 84)
    scan = np.select([WHITE, BRAIN, HEAD], [1, 0.7, scalp], air) + np.random.default_rng(0).normal(0, noise, HEAD.shape)
    return measure_metrics((100 * scan * mask).astype(np.float32), 1.0 * (BRAIN & ~WHITE), 1.0 * BRAIN, 2.0)


def test_the_halo_is_what_leaks_near_the_head_whatever_the_floor_or_the_coil():
    assert metrics(halo=0.02).halo == pytest.approx(0.02, rel=0.05)
    assert metrics(halo=0.02, floor=0.03).halo == pytest.approx(0.02, rel=0.05)
    assert metrics(halo=0.08, scalp=2.0).halo == pytest.approx(metrics(halo=0.04, scalp=1.0).halo, rel=0.1)
    assert metrics(halo=0.02, mask=HEAD).halo is None
    assert metrics(halo=0.02, mask=BRAIN).halo is None


def test_grain_is_white_matters_noise_over_its_contrast():
    mean_absolute_residual = 0.02 * np.sqrt(2 / np.pi * 26 / 27)
    assert metrics(noise=0.02).grain == pytest.approx(mean_absolute_residual / 0.3, rel=0.05)


def test_the_rating_fit_recovers_a_known_rule_and_trusts_its_features_only_where_they_are_familiar():
    rng = np.random.default_rng(0)
    halos, grains = np.exp(rng.normal(-4.8, 0.3, 200)), np.exp(rng.normal(-2.7, 0.1, 200))
    truths = special.expit(-8.5 - 2 * np.log(halos)) + rng.normal(0, 0.03, 200)
    features = truths[:, None] + rng.normal(0, 0.05, (200, 4))
    rated = [
        ratings.Rated(Metrics(halos[n], grains[n]), np.zeros(7), features[n], truths[n], str(n)) for n in range(200)
    ]
    fit, figures = ratings.calibrate_quality(rated, 0)
    assert fit.with_air[1:] == pytest.approx((0, -2), abs=0.2)
    assert figures["quality_spearman"] > 0.9
    usual, foreign = Metrics(0.008, 0.067), np.full(4, 5.0)
    assert fit.rating(usual, np.full(4, 0.5)) < fit.rating(usual, np.full(4, 0.9)) - 0.15
    assert fit.rating(usual, foreign) == fit.rating(usual, -foreign)
    assert fit.rating(Metrics(0.0, 0.001), foreign) == fit.rating(Metrics(halos.min(), grains.min()), foreign)
    assert fit.rating(Metrics(None, 0.067), foreign) == pytest.approx(truths.mean(), abs=0.02)
    assert ratings.calibrate_quality(rated[:20], 0) == (None, {})


def test_the_volumes_interval_holds_its_stated_share_of_new_cases_clean_or_not():
    rng = np.random.default_rng(0)
    doubts, severities = (
        rng.uniform(0.1, 0.3, 4000),
        np.eye(14, 7)[rng.integers(14, size=4000)] * rng.uniform(size=(4000, 1)),
    )
    errors = np.abs(rng.normal(0, 0.01 + 0.1 * severities[:, 2] ** 2))
    fitted = fit_errors(
        Calibration(1, 1, 0, (0, 1), (0, 1), (), 0, (), None),
        doubts[:900],
        severities[:900],
        doubts[:900] / 2,
        errors[:900],
    )
    assert fitted.shortfall(0.2, severities[0]) == pytest.approx(0.1, rel=0.01)
    held = np.array([e <= fitted.margin(d / 2, s) for e, d, s in zip(errors, doubts, severities, strict=True)])[900:]
    assert held.mean() == pytest.approx(0.94, abs=0.02)
    assert held[severities[900:, 2] > 0].mean() == pytest.approx(0.94, abs=0.08)
