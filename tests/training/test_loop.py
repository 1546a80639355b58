from dataclasses import replace

import pytest
import torch

from scanworthy.errors import InputError
from scanworthy.training.export import export_graph, verify_graph
from scanworthy.training.loop import Stage, fit, make_fabric
from scanworthy.training.schedule import Optimisation


def regression(network, rng, eps):
    x = torch.tensor(rng.normal(size=(16, 4)), dtype=torch.float32)
    return {"loss": (network(x) - x.flip(1)).square().mean()}


def trained(checkpoint, stage, on_curve=lambda curve: None):
    torch.manual_seed(0)
    network = torch.nn.Linear(4, 4)
    return network, fit(network, stage, make_fabric("cpu"), checkpoint, on_curve)


def interrupt(curve):
    raise KeyboardInterrupt


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path):
    stage = Stage("toy", Optimisation(250, 0.05), regression, regression, 0, "toy")
    whole, curve = trained(tmp_path / "whole.pt", stage)
    assert curve[-1]["validation_loss"] < 0.01
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "broken.pt", stage, interrupt)
    lengths = []
    resumed, resumed_curve = trained(tmp_path / "broken.pt", stage, lambda curve: lengths.append(len(curve)))
    assert lengths == [2, 3]
    assert resumed_curve == curve
    assert torch.equal(resumed.weight, whole.weight)
    with pytest.raises(InputError, match="other scans or settings"):
        trained(tmp_path / "broken.pt", replace(stage, identity="other"))


class Scale(torch.nn.Module):
    factor = 2

    def forward(self, x):
        return (self.factor * x,)


def test_export_refuses_a_graph_that_differs():
    network, inputs = Scale(), {"x": torch.ones(3).numpy()}
    graph = export_graph(network, inputs, {"x": None}, ["y"])
    verify_graph(graph, network, inputs)
    network.factor = 2.1
    with pytest.raises(RuntimeError, match="differs"):
        verify_graph(graph, network, inputs)
