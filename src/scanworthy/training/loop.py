"""One network's training: resumable, seeded by step, and logged."""

import time
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn

from scanworthy.cores import allowed_cores
from scanworthy.errors import InputError, UsageError
from scanworthy.files import replacing
from scanworthy.progress import say, track
from scanworthy.training.curves import Point, write_curves
from scanworthy.training.objectives import Objective, each_step
from scanworthy.training.schedule import EPS_START, Optimisation

_CHECKPOINT_SECONDS = 60
_VALIDATION_BATCHES = 12
_MOST_WORKERS = 16


@dataclass(frozen=True)
class Stage:
    """`identity` is everything that decides the result, so that a checkpoint of other work is refused."""

    name: str
    optimisation: Optimisation
    training: Objective
    validation: Objective
    seed: int
    identity: str


def make_fabric(device: str, devices: int = 1, mixed_on_cpu: bool = True) -> Fabric:
    """On `cpu`, `cuda` or `auto`, in mixed precision where the hardware has bfloat16."""
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("torch finds no CUDA device; use --device cpu.")
    if device != "cpu" and torch.cuda.is_available():
        device, mixed = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, mixed = "cpu", mixed_on_cpu and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    if device == "cuda" and devices > torch.cuda.device_count():
        raise UsageError(f"--devices is {devices}, and torch finds {torch.cuda.device_count()} CUDA devices.")
    strategy, precision = "ddp" if devices > 1 else "auto", "bf16-mixed" if mixed else "32-true"
    fabric = Fabric(accelerator=device, strategy=strategy, devices=devices, precision=precision)  # type: ignore[arg-type]
    if devices > 1:
        fabric.launch()  # Starts this same command once more for each further device.
    return fabric


def fit(network: nn.Module, stage: Stage, fabric: Fabric, checkpoints: Path) -> list[Point]:
    """Train `network` in place, from its checkpoint if there is one. Returns its learning curve.

    With several devices, each draws a batch of its own, and the first writes the files.
    """
    checkpoint, leading = checkpoints / f"{stage.name}.pt", fabric.is_global_zero
    optimisers = stage.optimisation.optimisers(network.to(fabric.device))
    first, curve = _restore(checkpoint, stage, network, optimisers)
    model, *wrapped = fabric.setup(network, *optimisers)
    steps = stage.optimisation.steps
    interval = max(min(steps, 100), steps // stage.optimisation.validations)
    if leading and 0 < first < steps:
        say(f"{stage.name}: resuming at step {first} of {steps}")
    recent: list[dict[str, Tensor]] = []
    started = saved = time.monotonic()
    cores = allowed_cores() // fabric.world_size
    objectives = each_step(
        stage.training,
        range(first, steps),
        lambda n: _generator(stage, "training", n * fabric.world_size + fabric.global_rank),
        cores,
        min(_MOST_WORKERS, cores // 2 if fabric.device.type == "cpu" else max(0, cores - 1)),
    )
    for step in track(range(first, steps), stage.name) if leading else range(first, steps):
        rate, eps = stage.optimisation.rate_and_eps(step, [point["validation_loss"] for point in curve])
        model.train(step < stage.optimisation.norm_steps)  # No network here has dropout.
        figures = next(objectives)(model, eps)
        if not torch.isfinite(figures["loss"]):
            raise FloatingPointError(f"The loss of {stage.name} is not finite at step {step}.")
        fabric.backward(figures["loss"])
        norm = nn.utils.clip_grad_norm_(network.parameters(), stage.optimisation.largest_gradient)
        if not (usable := bool(torch.isfinite(norm))):  # Rare in mixed precision, and it would ruin every weight.
            say(f"{stage.name}: step {step} is skipped, as its gradient is not finite.")
        for optimiser in wrapped:
            for group in optimiser.param_groups:
                group["lr"] = rate
            if usable:
                optimiser.step()
            optimiser.zero_grad()
        recent.append({name: value.detach() for name, value in figures.items()})

        done = step + 1
        if validating := done % interval == 0 or done == steps:
            validation = _validate(model, stage)
            curve.append({"step": done, "rate": rate, "eps": eps} | _means(recent, "training") | validation)
            recent = []
            minutes_left = (time.monotonic() - started) / (done - first) * (steps - done) / 60
            shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in validation.items())
        if validating and leading:
            say(f"{stage.name}: step {done} of {steps}, {shown}; {minutes_left:.0f} min left")
        if leading and (validating or time.monotonic() - saved > _CHECKPOINT_SECONDS):
            state = {"network": network.state_dict(), "optimisers": [o.state_dict() for o in optimisers]}
            with replacing(checkpoint) as scratch:
                torch.save(state | {"identity": stage.identity, "step": done, "curve": curve}, scratch)
            saved = time.monotonic()
        if validating and leading:
            write_curves({stage.name: curve}, checkpoints / stage.name)
    objectives.close()
    network.eval().requires_grad_(False)
    return curve


def _restore(
    checkpoint: Path, stage: Stage, network: nn.Module, optimisers: list[torch.optim.Optimizer]
) -> tuple[int, list[Point]]:
    if not checkpoint.exists():
        return 0, []
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if state["identity"] != stage.identity:
        raise InputError(
            checkpoint, "This checkpoint is of other scans or settings; delete it, or choose another --out."
        )
    network.load_state_dict(state["network"])
    for optimiser, stored in zip(optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(stored)
    return state["step"], state["curve"]


def _generator(stage: Stage, purpose: str, step: int) -> np.random.Generator:
    return np.random.default_rng([stage.seed, zlib.crc32(f"{stage.name} {purpose}".encode()), step])


@torch.no_grad()
def _validate(model: nn.Module, stage: Stage) -> Point:
    # The same samples and eps every time, so that only the network changes.
    batches = range(min(_VALIDATION_BATCHES, stage.optimisation.steps))
    model.eval()
    return _means(
        [stage.validation(model, _generator(stage, "validation", n), EPS_START) for n in batches],
        "validation",
    )


def _means(batches: list[dict[str, Tensor]], prefix: str) -> Point:
    values = defaultdict(list)
    for figures in batches:
        for name, value in figures.items():
            values[f"{prefix}_{name}"].append(float(value))
    return {name: float(np.mean(series)) for name, series in values.items()}
