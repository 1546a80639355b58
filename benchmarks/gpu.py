"""Every path that can use a GPU, in under ten minutes: `pack DATA PACK` anywhere, and then `run PACK OUT` on it."""

import argparse
import json
import shutil
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from lightning_fabric import Fabric
from printing import table
from timing import SCANWORTHY, measure

from scanworthy import mri, simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.gpu_runtime import load_on_device
from scanworthy.mri.model import SHIPPED_MODEL
from scanworthy.mri.segment import padded
from scanworthy.mri.summarise import dice
from scanworthy.mri.training.recipes import RECIPES
from scanworthy.mri.training.samples import Sampler
from scanworthy.mri.training.scans import load_scans
from scanworthy.mri.training.stages import Heads, Run
from scanworthy.tables.reading import read_table
from scanworthy.tables.writing import write_table
from scanworthy.training import loop
from scanworthy.training.pretrained import DEFAULT_BACKBONE, pretrained

SPLITS = ["train"] * 10 + ["val"] * 2 + ["test"] * 4
PICTURES = 120
STAGES = {"task": 1, "teacher": len(ARTEFACTS), "student": 1}  # And how many networks each trains.


def pack(data, out):
    from timm.models._hub import save_for_hf

    def copied(row, *columns):
        return {c: Path(shutil.copyfile(row.file(c), out / f"{c}-{row.file(c).name}")).name for c in columns}

    out.mkdir()
    scans = zip(read_table(data / "ixi" / "scans.csv", ("image",)), SPLITS, strict=False)
    rows = [copied(row, "image", "label") | {"split": split} for row, split in scans]
    write_table(out / "scans.csv", list(rows[0]), rows)
    # The head's size stands in for a quality label, since only the time is measured.
    heads = read_table(data / "hc18" / "heads.csv", ("image",))[:PICTURES]
    rows = [copied(r, "image", "mask") | {"patient": r.cells["subject"], "score": r.cells["hc_mm"]} for r in heads]
    write_table(out / "heads.csv", list(rows[0]), rows)
    save_for_hf(pretrained(DEFAULT_BACKBONE), out / "encoder", safe_serialization=True)


def commands(options):
    packed, on_device = options.pack.resolve(), ["--device", options.device]
    steps, encoder = ["--steps", options.steps, *on_device], ["--encoder", packed / "encoder"]
    jobs = {
        f"mri train --only {part}": ["mri", "train", packed / "scans.csv", "--only", part, *steps]
        for part in ("grader", "surveyor")
    }
    jobs["concepts train"] = ["concepts", "train", packed / "heads.csv", *encoder, *steps]
    jobs["rank train, which uses no GPU"] = ["rank", "train", packed / "heads.csv", *encoder]
    for device in dict.fromkeys(("cpu", options.device)):
        jobs[f"mri check --device {device}"] = ["mri", "check", *packed.glob("image-*.nii.gz"), "--device", device]
    return [{"command": name} | vars(measure([*SCANWORTHY, *job, "--out", "out"], 1)) for name, job in jobs.items()]


def verdicts(options):
    """Of each test scan as it is, and with each artefact."""
    models, pairs = (mri.Model.load(), load_on_device(SHIPPED_MODEL, options.device)), []
    for seed, row in enumerate(split_rows(options)["test"][: options.steps]):
        scan = read_volume(row.file("image"))
        for severities in ({}, *({name: 0.4} for name in ARTEFACTS)):
            voxels = simulate.corrupt(scan.voxels, severities, spacing_mm=scan.grid.spacing_mm, seed=seed)
            pairs.append([mri.check(Volume(voxels, scan.affine), model=model).row() for model in models])
    row = {"scans": len(pairs), "same verdict": sum(a["verdict"] == b["verdict"] for a, b in pairs)}
    columns = {"severity": ARTEFACTS, "quality": ["quality"], "gm_ml": ["gm_ml"]}
    for label, names in columns.items():
        row[f"largest change in {label}"] = float(max(abs((a[n] or 0) - (b[n] or 0)) for a, b in pairs for n in names))
    return [row]


def split_rows(options):
    rows = read_table(options.pack / "scans.csv", ("image",))
    return {split: [row for row in rows if row.cells["split"] == split] for split in SPLITS}


def segmenter_run(options, recipe, folder):
    """Both recipes work at 2 mm here, which is the scans' own size."""
    rows, fabric = split_rows(options), Fabric(accelerator=options.device, devices=1, precision="bf16-mixed")
    recipe = replace(recipe, patch_size=options.patch or recipe.patch_size)
    return Run(load_scans(rows["train"], rows["val"], [2], 2.0), Heads(), Heads(), recipe, 0, fabric, folder)


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def step_costs(options):
    """Each stage's median seconds for a step, and the simulator's share of all steps."""
    rows = []
    for name in ("default", "paper"):
        shutil.rmtree(trial := options.out / f"{name}-trial", ignore_errors=True)
        seconds, simulating = timed_steps(segmenter_run(options, RECIPES[name].with_steps(options.trial_steps), trial))
        rows.append({"recipe": name} | {stage: float(np.median(own)) for stage, own in seconds.items()})
        rows[-1]["simulator's share"] = sum(simulating) / sum(map(sum, seconds.values()))
    return rows


def timed_steps(run):
    seconds, simulating = {stage: [] for stage in STAGES}, []

    def timed(function):
        def call(*arguments, **options):
            start, result = now(), function(*arguments, **options)
            simulating.append(now() - start)
            return result

        return call

    def timing_each(steps, label):
        for step in steps:
            start = now()
            yield step
            seconds[label.partition("-")[0]].append(now() - start)

    with (
        mock.patch.multiple(simulate, replay=timed(simulate.replay), corrupt=timed(simulate.corrupt)),
        mock.patch.multiple(loop, track=timing_each, _validate=lambda *_: {"validation_loss": 0.0}),
    ):
        run.student()
    return seconds, simulating


def recipes(options):
    """Each recipe with all its stages shortened alike, to fit the budget."""
    rows, tested = [], split_rows(options)["test"]
    unseen = load_scans(tested, [], [2], 2.0).training
    for costs in remembered(step_costs, options):
        recipe = RECIPES[name := costs["recipe"]]
        share = options.budget / sum(count * getattr(recipe, s).steps * costs[s] for s, count in STAGES.items())
        recipe = replace(recipe, **{stage: shortened(getattr(recipe, stage), share) for stage in STAGES})
        run = segmenter_run(options, recipe, options.out / f"{name}.checkpoints")
        with mock.patch.object(loop, "_VALIDATION_BATCHES", 1):
            student = run.student()
        row = {"recipe": name} | {f"{stage} steps": getattr(recipe, stage).steps for stage in STAGES}
        for label, cases in (("clean", [{}]), ("corrupted", [{artefact: 0.6} for artefact in ARTEFACTS])):
            samplers = [Sampler([scan], 2.0, run.fabric.device, varied=False) for scan in unseen[: options.steps]]
            rng = np.random.default_rng(0)
            samples = (one.for_segmenting(case, rng) for one in samplers for case in cases[: options.steps])
            row[f"Dice, {label}"] = float(np.mean([dice_of(student, sample) for sample in samples]))
        rows.append(row)
    return rows


def shortened(stage, share):
    lengths = {name: getattr(stage, name) for name in ("steps", "norm_steps") if name in vars(stage)}
    return replace(stage, **{name: int(np.ceil(length * share)) for name, length in lengths.items()})


def dice_of(student, sample):
    image, truth = (padded(volume.cpu().numpy()) for volume in (sample.show(), sample.targets[0]))
    logits = student(torch.from_numpy(image).to(sample.clean.device)[None, None])[0]
    return dice(logits[0, 0].cpu().numpy() > 0, truth > 0.5)


def through_float32(convolve):
    """With the types that mixed precision gives. Many processors take minutes over one step in bfloat16 itself."""

    def call(x, weight, bias=None, *arguments, **options):
        if not torch.is_autocast_enabled("cpu"):
            return convolve(x, weight, bias, *arguments, **options)
        with torch.autocast("cpu", enabled=False):
            return convolve(x.bfloat16().float(), weight.bfloat16().float(), bias, *arguments, **options).bfloat16()

    return call


def remembered(part, options):
    if not (path := options.out / f"{part.__name__}.json").exists():
        path.write_text(json.dumps(part(options)))
    return json.loads(path.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["pack", "run"])
    parser.add_argument("pack", type=Path, metavar="DATA|PACK")
    parser.add_argument("out", type=Path, metavar="PACK|OUT")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="`cpu` is a dry run, of one step")
    parser.add_argument("--budget", type=float, default=90, help="seconds of training steps for each recipe")
    options = parser.parse_args()
    if options.action == "pack":
        return pack(options.pack, options.out)
    options.out.mkdir(exist_ok=True)
    options.steps, options.trial_steps, options.patch = (200, 12, None) if options.device == "cuda" else (1, 1, 32)
    options.budget *= 1 if options.device == "cuda" else 1e-3
    for name in ("conv3d", "conv_transpose3d") * (options.device == "cpu"):
        setattr(torch.nn.functional, name, through_float32(getattr(torch.nn.functional, name)))
    table(f"Whole commands, with {options.steps} steps for each network", remembered(commands, options))
    table(f"`mri check` in torch on {options.device}, against ONNX on the CPU", remembered(verdicts, options))
    table("Seconds for a step of the segmenter", remembered(step_costs, options))
    table(f"Both recipes, at {options.budget:g} s each", remembered(recipes, options))


if __name__ == "__main__":
    main()
