import numpy as np
import pytest
from scipy import special

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.calibration import SeverityScale
from scanworthy.mri.grade import Grades, pooled
from scanworthy.mri.metrics import Metrics
from scanworthy.mri.training.calibration import ratings
from scanworthy.mri.training.calibration.errors import Case, fit_errors
from scanworthy.mri.training.calibration.grades import fit_curve

NONE = np.zeros(7)


def grades(features, pixel_mm=2.0, noisy_air=0.0):
    return Grades((), NONE, "T1w", {"noisy_air": noisy_air}, np.asarray(features, float), np.zeros(2), pixel_mm)


@pytest.fixture(scope="module")
def fitted():
    """Ratings follow the halo closely, and the features loosely."""
    rng, rated = np.random.default_rng(0), []
    for index, truth in enumerate(rng.normal(1, 0.6, 100)):
        halo, (grain, edge_noise) = np.exp(-4.3 - truth / 2 + rng.normal(0, 0.05)), np.exp(rng.normal(-2.5, 0.1, 2))
        seen = grades(truth + rng.normal(0, 1.2, 6))
        views = [ratings.View(seen, NONE, Metrics(air, grain, edge_noise)) for air in (halo, None)]
        rated.append(ratings.Rated(views, special.expit(truth), str(index)))
    return rated, *ratings.calibrate_quality(rated, 0)


def test_the_rating_fit_recovers_a_known_rule(fitted):
    _, model, figures = fitted
    assert figures["quality_spearman"] > 0.95 > figures["masked_spearman"] > 0.6
    assert model.quality(NONE, grades(np.ones(6)), Metrics(np.exp(-4.3), 0.08, 0.08)) == pytest.approx(0.5, abs=0.05)


def test_masking_does_not_draw_scans_towards_the_mean(fitted):
    rated, model, _ = fitted
    whole, masked = np.transpose([[model.quality(NONE, v.grades, v.metrics) for v in scan.views] for scan in rated])
    assert masked.std() == pytest.approx(whole.std(), rel=0.15)


def test_an_unfamiliar_scanner_is_rated_by_its_severities_alone(fitted):
    model, foreign = fitted[1], grades(np.full(6, 40))
    assert {model.quality(NONE, foreign, Metrics(halo, 0.08, 0.08)) for halo in (0.001, 0.1, None)} == {model.best}
    falling = [model.quality(np.eye(7)[0] * severity, foreign, None) for severity in (0.1, 0.24, 0.5, 0.7, 1)]
    assert falling == sorted(falling, reverse=True)
    assert falling[1] > model.limits[1] > falling[2]
    assert falling[3] < model.limits[0]


def test_the_fit_suits_only_the_rated_pixel_size_and_real_air(fitted):
    assert fitted[1].suits(grades(np.ones(6), pixel_mm=2.2))
    assert not fitted[1].suits(grades(np.ones(6), pixel_mm=1))
    assert not fitted[1].suits(grades(np.ones(6), noisy_air=1))
    assert not ratings.UNRATED.suits(grades(np.ones(6)))


def test_a_plain_artefact_does_not_lift_a_poor_scan_by_making_it_unfamiliar(fitted):
    model, poor = fitted[1], Metrics(np.exp(-3.7), 0.08, 0.08)
    assert model.quality(NONE, grades(np.zeros(6)), poor) < model.limits[0]
    moved, noisy = (model.quality(0.3 * np.eye(7)[index], grades(np.full(6, -40)), poor) for index in (0, 1))
    assert moved < model.limits[0] < noisy < np.mean(model.limits)


def test_another_artefacts_leak_is_taken_off_motion_and_real_motion_stays():
    curves = dict.fromkeys(ARTEFACTS, ([0, 1], [0, 1])) | {"motion": ([0, 0.05, 1], [0, 0.25, 1])}
    scale, (motion, noise) = SeverityScale(curves, [0, 0.03, 0, 0, 0, 0, 0]), np.eye(7)[:2]
    assert scale.severities(0.06 * motion)[0] > 0.25
    assert scale.severities(0.06 * motion + 0.4 * noise)[:2] == pytest.approx([0.15, 0.4])
    assert scale.severities(0.3 * motion + 0.4 * noise)[0] > 0.4


def test_bias_must_show_in_most_slices_of_one_plane_and_blur_in_only_some():
    axes, bias, blur = np.repeat([0, 1, 2], 6), ARTEFACTS.index("bias"), ARTEFACTS.index("blur")
    two_of_each, all_of_one = (np.outer(shown, np.full(7, 0.5)) for shown in (np.arange(18) % 6 < 2, axes == 1))
    assert pooled(two_of_each, axes)[[0, bias, blur]].tolist() == [0, 0, 0.5]
    assert pooled(all_of_one, axes)[[0, bias, blur]].tolist() == [0, 0.5, 0.5]


def test_too_few_ratings_are_not_fitted(fitted):
    assert ratings.calibrate_quality(fitted[0][:20], 0) == (ratings.UNRATED, {})


def cases(count, seed, offset=0.0):
    rng = np.random.default_rng(seed)
    risks, severities = (
        rng.uniform(0.1, 0.3, count),
        np.eye(14, 7)[rng.integers(14, size=count)] * rng.uniform(size=(count, 1)),
    )
    errors = offset + np.abs(rng.normal(0, 0.01 + 0.1 * severities[:, 2] ** 2))
    return [Case(n % 8, "", risks[n], severities[n], risks[n] / 2, errors[n], 0.3, NONE) for n in range(count)]


def test_the_volumes_interval_holds_for_90_percent_of_new_cases_and_widens_for_other_scanners():
    errors = fit_errors(cases(400, 0), cases(30, 1, offset=0.1))
    assert errors.shortfall(0.2, NONE) == pytest.approx(0.1, rel=0.01)
    for new, familiar in ((cases(3000, 2), True), (cases(3000, 3, offset=0.1), False)):
        held = [case.volume_error <= errors.margin(case.shortfall, case.severities, familiar) for case in new]
        assert np.mean(held) == pytest.approx(0.9, abs=0.05)
    assert fit_errors(cases(100, 0), []).margin(0.1, NONE, familiar=False) is None


def test_visible_lies_above_clean_scans_and_below_real_cases():
    clean, just_visible, plain, none = np.linspace(0, 0.1, 21), np.linspace(0.35, 0.45, 9), np.full(9, 0.7), np.zeros(0)

    def severity(output, *kinds):
        return np.interp(output, *fit_curve(*kinds))

    assert severity(0.3, clean, just_visible, plain, none) < 0.25 < severity(0.35, clean, just_visible, plain, none)
    assert severity(0.7, clean, just_visible, plain, none) == pytest.approx(0.6)
    assert (
        severity(0.1, clean, just_visible, plain, np.full(5, 0.3))
        < 0.25
        < severity(0.3, clean, just_visible, plain, np.full(5, 0.3))
    )
    assert severity(0.45, 5 * clean, just_visible, plain, none) < 0.25


def test_an_artefact_leaves_a_scanner_familiar_and_a_small_shift_elsewhere_does_not():
    rng, (artefact, scanner) = np.random.default_rng(0), np.split(np.repeat(np.eye(2), 20, axis=1), 2)
    known = ratings.fit_familiarity(rng.normal(0, 0.1, (200, 40)) + rng.normal(0, 5, (200, 1)) * artefact, 1)
    assert known.distance(20 * artefact[0]) < known.furthest < known.distance(scanner[0])
