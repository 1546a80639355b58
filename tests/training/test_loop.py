import itertools
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from scanworthy.errors import InputError
from scanworthy.training.export import export_graph, verify_graph
from scanworthy.training.loop import Stage, fit, make_fabric
from scanworthy.training.objectives import BatchedObjective, each_step
from scanworthy.training.schedule import LinearDecay


def regression(network, rng, eps):
    x = torch.tensor(rng.normal(size=(16, 4)), dtype=torch.float32)
    return {"loss": (network(x) - x.flip(1)).square().mean()}


def trained(checkpoints, stage, stop_after=None):
    steps = []

    def counted(*arguments):
        if len(steps) == stop_after:
            raise KeyboardInterrupt
        steps.append(1)
        return regression(*arguments)

    torch.manual_seed(0)
    network = torch.nn.Linear(4, 4)
    return network, fit(network, replace(stage, training=counted), make_fabric("cpu"), checkpoints), len(steps)


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path):
    stage = Stage("toy", LinearDecay(250, 0.05), regression, regression, 0, "toy")
    whole, curve, _ = trained(tmp_path / "whole", stage)
    assert curve[-1]["validation_loss"] < 0.01
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "broken", stage, stop_after=130)
    resumed, resumed_curve, steps = trained(tmp_path / "broken", stage)
    assert steps == 150
    assert resumed_curve == curve
    assert torch.equal(resumed.weight, whole.weight)
    with pytest.raises(InputError, match="other scans or settings"):
        trained(tmp_path / "broken", replace(stage, identity="other"))


class Batched(BatchedObjective):
    showings = 2

    def draw(self, rng):
        return [rng.normal(size=(16, 4)).astype("float32")]

    def figures(self, network, batch):
        return {"loss": (network(x := torch.from_numpy(batch[0])) - x.flip(1)).square().mean()}


@pytest.mark.filterwarnings("ignore:.*(multi-threaded|worker processes)")
def test_a_steps_batch_is_the_same_with_workers_and_after_a_resume():
    def losses(first, cores):
        steps = each_step(Batched(), range(first, 260), np.random.default_rng, cores, cores // 2)
        return [float(step(torch.zeros_like, 0)["loss"]) for step in steps]

    whole = losses(0, cores=1)
    assert (losses(0, cores=2), losses(101, cores=1)) == (whole, whole[101:])
    assert max(Counter(whole).values()) == Batched.showings


def test_a_gradient_that_is_not_finite_costs_only_its_step(tmp_path):
    calls = itertools.count()

    def unlucky(network, rng, eps):
        return {"loss": regression(network, rng, eps)["loss"] + (0 * network.bias.sum() + (next(calls) != 3)).sqrt()}

    curve = fit(
        torch.nn.Linear(4, 4),
        Stage("toy", LinearDecay(150, 0.05), unlucky, regression, 0, ""),
        make_fabric("cpu"),
        tmp_path,
    )
    assert curve[-1]["validation_loss"] < 0.01


TWO_PROCESSES = """
import sys, pathlib, torch
from scanworthy.training.loop import Stage, fit, make_fabric
from scanworthy.training.schedule import LinearDecay

fabric, folder, drawn = make_fabric("cpu", 2), pathlib.Path(sys.argv[1]), []

def objective(network, rng, eps):
    x = torch.tensor(rng.normal(size=(16, 4)), dtype=torch.float32)
    drawn.append(x)
    return {"loss": (network(x) - x.flip(1)).square().mean()}

torch.manual_seed(fabric.global_rank)
network = torch.nn.Linear(4, 4)
fit(network, Stage("toy", LinearDecay(200, 0.05), objective, objective, 0, "toy"), fabric, folder)
torch.save([network.weight, drawn[0]], folder / f"rank{fabric.global_rank}")
"""


def test_two_processes_draw_their_own_batches_and_end_with_one_network(tmp_path):
    (tmp_path / "two.py").write_text(TWO_PROCESSES)
    done = subprocess.run([sys.executable, tmp_path / "two.py", tmp_path], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    (first, first_batch), (second, second_batch) = (torch.load(tmp_path / f"rank{rank}") for rank in (0, 1))
    assert torch.equal(first, second)
    assert not torch.equal(first_batch, second_batch)
    torch.testing.assert_close(first, torch.eye(4).flip(0), atol=0.05, rtol=0)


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
