"""A model folder of format 2, with a graph of that format's inputs and outputs."""

import hashlib
import json

import numpy as np
import pytest
import torch

from scanworthy import mri
from scanworthy.mri.whole_volume.spectra import LINE_BINS, line_profiles
from scanworthy.training.export import export_graph


class Threshold(torch.nn.Module):
    def forward(self, averaged):
        brain = (averaged > 0.5).float()
        probabilities = torch.stack([brain * (averaged < 0.95), brain])
        return (
            probabilities,
            0.01 * brain.expand(8, -1, -1, -1),
            torch.eye(7)[2] * 0.4 + 0 * brain.max(),
            0 * brain[0, 0, :2],
        )


def test_it_opens_and_judges_by_its_own_calibration(tmp_path, head):
    sides = dict.fromkeys(range(3), torch.export.Dim.DYNAMIC)
    outputs = ("probabilities", "variances", "severities", "contrasts")
    graph = export_graph(Threshold(), {"averaged": np.ones((32, 48, 64), np.float32)}, {"averaged": sides}, outputs)
    errors = {"dice_scale": 1, "dice_power": 1, "dice_per_severity": [0] * 7, "volume_per_severity": [0] * 7}
    limits = {"labelled_ml_range": [1000, 4000], "foreground_share_range": [0.2, 0.7], "ratings": None}
    manifest = {
        "format_version": 2,
        "kind": "brain-mri",
        "preprocessing": {"spacing_mm": 2.0},
        "calibration": errors | limits | {"volume_floor": 0.1, "volume_margin": 0},
        "sha256": {"model.onnx": hashlib.sha256(graph).hexdigest()},
    }
    (tmp_path / "model.onnx").write_bytes(graph)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    result = mri.check(head, model=tmp_path)
    assert (result.main_artefact, result.blur, result.quality, result.contrast) == ("blur", 0.4, 0.6, None)
    assert result.gm_ml == pytest.approx(result.maps["GM"].get_fdata().sum() * 0.008, rel=0.01)
    assert result.gm_ml_high / result.gm_ml == pytest.approx(np.exp(0.1), rel=0.001)
    assert "4 mm thick" in mri.check(head.slicer[:, :, ::2], model=tmp_path).reason


@pytest.mark.parametrize("voxel_mm", [0.7, 1.0, 2.0])
def test_stripes_show_at_their_own_frequency_whatever_the_voxel_size(voxel_mm):
    along = np.arange(round(200 / voxel_mm)) * voxel_mm
    volume = (
        np.random.default_rng(0).uniform(size=(len(along), 20, 20)) + np.cos(2 * np.pi * 0.2 * along)[:, None, None]
    )
    profiles, bins = line_profiles(volume, (voxel_mm, 1, 1))[0], np.linspace(0, 0.72, LINE_BINS)
    assert bins[5 + profiles[0, 5:].argmax()] == pytest.approx(0.2, abs=0.006)
    assert bins[profiles[4] > 0].max() == pytest.approx(0.5 / voxel_mm, abs=0.01)
