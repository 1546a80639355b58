import pytest
import torch
from skimage.metrics import structural_similarity

from scanworthy.mri.training import losses
from scanworthy.training.schedule import HalvingOnPlateau, LinearDecay


def test_the_uncertainty_loss_is_least_where_summed_variance_is_twice_the_error():
    variances = torch.tensor([0.25, 0.5]).reshape(1, 2, 1, 1, 1).requires_grad_()
    loss = losses.uncertainty_loss(torch.full((1, 1, 1, 1, 1), 0.4), variances, eps=0.05)
    loss.backward()
    assert loss.item() == pytest.approx(0.5 + 0.5 * torch.tensor(0.8).log().item())
    assert variances.grad.abs().max() < 1e-6


def test_ssim_is_scikit_images():
    a, b = torch.rand(2, 1, 1, 9, 10, 11, generator=torch.Generator().manual_seed(0))
    pair = a[0, 0].numpy(), (a + b)[0, 0].numpy() / 2
    oracle = structural_similarity(*pair, win_size=3, data_range=1, use_sample_covariance=False)
    assert losses.ssim(a, (a + b) / 2).item() == pytest.approx(oracle, abs=1e-4)


def test_consistency_adds_level_slope_and_structure():
    target = torch.rand(1, 1, 5, 5, 5, generator=torch.Generator().manual_seed(0))
    tilted = target + 0.1 * torch.arange(5)
    assert losses.consistency_loss(target, target).item() == pytest.approx(0, abs=1e-6)
    assert losses.consistency_loss(tilted, target) == pytest.approx(0.2 + 0.1 + 0.1 * (1 - losses.ssim(tilted, target)))


def test_the_published_schedule_halves_rate_and_eps_at_each_plateau_until_eps_is_small():
    schedule = HalvingOnPlateau(30_000, 1e-4).rate_and_eps
    assert schedule(0, [3, 2, 1, 0]) == (1e-4, 0.05)
    assert schedule(0, [3, 2, 2, 2, 2]) == (5e-5, 0.025)
    assert 5e-4 < schedule(0, [1] * 100)[1] < 1e-3


def test_the_default_schedule_also_takes_eps_all_the_way():
    schedule = LinearDecay(1000, 1e-3).rate_and_eps
    assert schedule(0, [])[1] == 0.05
    assert 5e-4 < schedule(999, [])[1] < 1e-3
