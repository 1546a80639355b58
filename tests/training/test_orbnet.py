import math

import numpy as np
import pytest
import torch

from scanworthy.errors import InputError
from scanworthy.networks.encoder import PooledStages
from scanworthy.networks.orbnet import WIDTHS, ORBNet
from scanworthy.training.folder import claim, new_model
from scanworthy.training.rank import validation
from scanworthy.training.rank.features import Dataset
from scanworthy.training.rank.fitting import RECIPES, ordinal_loss, ranknet_loss


def test_edges_stay_in_order_and_the_offset_stays_within_a_bin():
    torch.manual_seed(0)
    logits, scores = ORBNet(8)(30 * torch.randn(50, 8), torch.ones(1, sum(WIDTHS)))
    assert (logits.diff(dim=1) < 0).all()
    offsets = scores - torch.sigmoid(logits).sum(dim=1) / 10
    assert ((offsets > 0) & (offsets < 0.1)).all()


def test_the_losses_in_closed_form():
    past, short = math.log1p(math.exp(-2)), math.log1p(math.exp(2))
    assert ordinal_loss(torch.full((1, 9), 2.0), torch.tensor([0.35])) == pytest.approx(3 * past + 6 * short)
    scores, sets = torch.tensor([0.75, 0.25, 0.0]), torch.tensor([0, 0, 1])
    assert ranknet_loss(scores, torch.tensor([0.9, 0.1, 1]), sets, 4) == pytest.approx(past)
    assert ranknet_loss(scores, torch.tensor([0.5, 0.5, 1]), sets, 4) == pytest.approx((past + short) / 2)


def test_pooling_is_adaptive_average_pooling():
    pixels = torch.randint(256, (2, 14, 11), dtype=torch.uint8)
    (features,) = PooledStages(lambda x: [x, x], [0], [1], channels_last=False)(pixels)
    overall, means, deviations = features.split([1, 9, 9], dim=1)
    torch.testing.assert_close(overall[:, 0], (pixels / 255).mean(dim=(1, 2)))
    torch.testing.assert_close(means, torch.nn.functional.adaptive_avg_pool2d(pixels / 255, 3).flatten(1))
    torch.testing.assert_close(
        deviations[:, 0], (pixels / 255)[:, :5, :4].std(dim=(1, 2), correction=0), atol=2e-3, rtol=0
    )


def patients(signal):
    """Four near-copies of each of 40 patients."""
    rng = np.random.default_rng(0)
    percentiles, looks = rng.uniform(size=40), rng.normal(size=(40, 60))
    features = (looks + signal * percentiles[:, None]).repeat(4, axis=0) + rng.normal(0, 0.01, (160, 60))
    return Dataset(features.astype(np.float32), percentiles.repeat(4), np.zeros(160, int), np.arange(40).repeat(4))


@pytest.mark.parametrize("recipe", RECIPES)
def test_validation_finds_a_real_signal_and_is_not_fooled_by_a_patients_own_look(recipe):
    for signal, low, high in ((3, 0.85, 1), (0, -1, 0.4)):
        data = patients(signal)
        assert low < validation.spearman(data, validation.cross_validate(data, RECIPES[recipe], 0)) < high


def test_calibration_recovers_a_known_slope():
    rng = np.random.default_rng(0)
    scores, zeros = rng.uniform(size=3000), np.zeros(3000, int)
    # The difference of two Gumbel draws is logistic.
    data = Dataset(zeros, 7 * scores + rng.gumbel(size=3000), zeros, np.arange(3000))
    assert validation.log_odds_per_score(data, validation.HeldOut(zeros, scores, scores)) == pytest.approx(7, rel=0.08)


def test_an_interrupted_write_leaves_the_earlier_model_whole(tmp_path):
    def write(graph, then=lambda: None):
        with new_model(tmp_path / "m", {"model.onnx": graph}, {"w": torch.ones(1)}, {"kind": "ranker"}):
            then()

    def interrupt():
        raise KeyboardInterrupt

    write(b"first")
    (tmp_path / "m" / "notes.txt").write_text("mine")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    with pytest.raises(KeyboardInterrupt):
        write(b"second", interrupt)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before
    write(b"third")
    assert [(tmp_path / "m" / name).read_bytes() for name in ("model.onnx", "notes.txt")] == [
        b"third",
        b"mine",
    ]
    claim(tmp_path / "m", "ranker")
    with pytest.raises(InputError):
        claim(tmp_path / "m", "brain-mri")
