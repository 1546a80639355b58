"""The brain MRI model on scans kept out of training and calibration, through `scanworthy.mri.check`."""

import argparse
import itertools
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import nibabel as nib
import numpy as np
import torch
import torchio
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from scanworthy import mri, simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.images.read import read_volume
from scanworthy.mri.verdict import VISIBLE
from scanworthy.tables import read_table
from scanworthy.workflows.demo import SAMPLE

SWEEP = (0.3, 0.5, 0.7, 1.0)
# TorchIO's defaults, but for noise and blur: those run from zero, and noise assumes values near 1.
TORCHIO = {
    "motion": lambda level: torchio.RandomMotion(),
    "noise": lambda level: torchio.RandomNoise(std=(0.06 * level, 0.25 * level)),
    "blur": lambda level: torchio.RandomBlur(std=(1, 2.5)),
    "spike": lambda level: torchio.RandomSpike(),
    "bias": lambda level: torchio.RandomBiasField(),
    "ghosting": lambda level: torchio.RandomGhosting(),
}
load_model = cache(mri.Model.load)


def cases(index, voxels, image, full):
    """(test, severities, voxels) for one scan, the clean scan first."""
    rng = np.random.default_rng(index)

    def ours(severities, seed):
        return simulate.corrupt(
            torch.tensor(voxels), severities, spacing_mm=image.header.get_zooms(), seed=seed
        ).numpy()

    yield "clean", {}, voxels
    for name in ARTEFACTS:
        severities = {name: rng.uniform(0.3, 1)}
        yield "ours", severities, ours(severities, rng.integers(2**32))
    for name, transform in TORCHIO.items():
        torch.manual_seed(rng.integers(2**32))
        source = torchio.ScalarImage(tensor=torch.tensor(voxels)[None], affine=image.affine)
        yield "torchio", {name: 1}, transform(voxels[voxels > voxels.mean()].mean().item())(source).numpy()[0]
    if full:
        pairs = list(itertools.combinations(ARTEFACTS, 2))
        for pair in (pairs[2 * index % len(pairs)], pairs[(2 * index + 1) % len(pairs)]):
            severities = {name: rng.uniform(0.4, 0.8) for name in pair}
            yield "pair", severities, ours(severities, rng.integers(2**32))
        name = ARTEFACTS[index % len(ARTEFACTS)]
        for severity in SWEEP:
            yield "sweep", {name: severity}, ours({name: severity}, index)


def blocks(volume):
    """Sums over cubes of 8 voxels."""
    x, y, z = (size // 8 for size in volume.shape)
    return volume[: 8 * x, : 8 * y, : 8 * z].reshape(x, 8, y, 8, z, 8).sum(axis=(1, 3, 5)).ravel()


def run_scan(index, scan, label, model, full):
    image = read_volume(scan).to_nifti()
    labels = read_volume(label).voxels if label else None
    records = []
    for test, severities, voxels in cases(index, image.get_fdata(dtype=np.float32), image, full):
        result = mri.check(nib.Nifti1Image(voxels, image.affine), model=load_model(model))
        record = result.row() | {"test": test, "true": severities, "scan": index, "name": scan.name}
        records.append(record)
        if labels is None or not result.maps or test not in ("clean", "ours"):
            continue
        truth, found = labels == 2, result.maps["GM"].get_fdata() > 0.5
        record["dice"] = 2 * (truth & found).sum() / (truth.sum() + found.sum())
        record["true_ml"] = truth.sum() * np.prod(image.header.get_zooms()) / 1000
        if test == "clean":
            was_right, clean_doubt = found == truth, result.maps["task"].get_fdata()
        elif full:
            # Harm: voxels that were segmented rightly until the artefact came.
            harm, brain = was_right & (found != truth), labels > 0
            inside = blocks(brain) > 256
            for key, doubt in (
                ("map", result.maps[next(iter(severities))].get_fdata()),
                ("base", clean_doubt),
            ):
                record[f"{key}_auc"] = roc_auc_score(harm[brain][::5], doubt[brain][::5])
                record[f"{key}_rho"] = np.nan_to_num(spearmanr(blocks(doubt)[inside], blocks(harm)[inside])[0])
    return records


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in row)} |")


def select(records, *tests, having=None):
    return [r for r in records if r["test"] in tests and (having is None or having in r["true"])]


def column(records, key):
    """A scan that was refused scores 0, and so counts as a miss."""
    return np.array([record.get(key) or 0.0 for record in records], dtype=float)


def detection(records, test, names, title):
    pool, rows = select(records, "clean", test), []
    for name in names:
        own = select(records, test, having=name)
        auc = roc_auc_score([name in r["true"] for r in pool], column(pool, name))
        misses = Counter(r["main_artefact"] or "unsupported" for r in own if r["main_artefact"] != name)
        rows.append(
            [
                name,
                float(auc),
                1 - misses.total() / len(own),
                ", ".join(f"{k} {n}" for k, n in misses.items()),
            ]
        )
    rows.append(["mean", *np.mean([row[1:3] for row in rows], axis=0).tolist(), ""])
    table(title, ["artefact", "AUC", "named", "named instead"], rows)


def report_segmentation(records):
    rows = []
    for test in ("clean", "ours"):
        judged = [r for r in select(records, test) if "dice" in r]
        dice, expected = column(judged, "dice"), column(judged, "expected_dice")
        covered = np.mean([r["gm_ml_low"] <= r["true_ml"] <= r["gm_ml_high"] for r in judged])
        rows.append([test, len(judged), dice.mean(), dice.min(), np.abs(dice - expected).mean(), covered])
    table("Grey matter", ["scans", "judged", "Dice", "lowest", "error of expected_dice", "interval holds"], rows)


def report_ixi(records, ratings):
    report_segmentation(records)
    detection(records, "ours", ARTEFACTS, "Our simulator")
    detection(records, "torchio", TORCHIO, "TorchIO")
    rows = []
    for name in ARTEFACTS:
        scores = column(select(records, "sweep", having=name), name).reshape(-1, len(SWEEP))
        rows.append([name, *scores.mean(axis=0), f"{(np.diff(scores) > 0).sum()} of {np.diff(scores).size}"])
    table("Mean score by severity", ["artefact", *map(str, SWEEP), "steps that rise"], rows)

    pairs = select(records, "pair")
    shown = [{name for name in ARTEFACTS if (r[name] or 0) >= VISIBLE} for r in pairs]
    both = np.mean([s >= set(r["true"]) for s, r in zip(shown, pairs, strict=True)])
    quiet = np.mean([s <= set(r["true"]) for s, r in zip(shown, pairs, strict=True)])
    table("Two artefacts", ["cases", "both visible", "the other five all quiet"], [[len(pairs), both, quiet]])

    keys, rows = ("map_auc", "base_auc", "map_rho", "base_rho"), []
    for name in ARTEFACTS:
        own = [r for r in select(records, "ours", having=name) if "dice" in r]
        rows.append([name, *(column(own, key).mean() for key in keys)])
    table(
        "Maps against harm",
        ["artefact", "voxel AUC", "clean task map", "regional Spearman", "clean task map"],
        rows,
    )

    clean = select(records, "clean")
    print(f"\nAs scanned: {dict(Counter((r['verdict'], r['main_artefact']) for r in clean))}")
    print(f"Spearman of quality with the raters' mean: {spearmanr(column(clean, 'quality'), ratings)[0]:.3f}")
    print(
        f"Verdicts of those rated under 2.5: {[r['verdict'] for r, mean in zip(clean, ratings, strict=True) if mean < 2.5]}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    ixi = [row for row in read_table(options.data / "ixi" / "scans.csv", ("image",)) if row.cells["split"] == "val"]
    malc = sorted((options.data / "malc" / "images").iterdir())
    fine = [*malc, SAMPLE, options.data / "mri-files" / "philips-mprage-dicom"]
    fine_labels = [options.data / "malc" / "labels" / scan.name for scan in malc] + [None, None]

    with ProcessPoolExecutor(2) as pool:

        def run(scans, labels, full):
            work = partial(run_scan, model=options.model, full=full)
            return list(itertools.chain(*pool.map(work, itertools.count(), scans, labels)))

        records = run([row.file("image") for row in ixi], [row.file("label") for row in ixi], True)
        print(f"# {len(ixi)} IXI scans, 2 mm")
        report_ixi(records, [float(row.cells["mean_rating"]) for row in ixi])
        records = run(fine, fine_labels, False)
    print(f"\n# {len(fine)} scans from other scanners, 1 mm")
    keys = ["name", "verdict", "main_artefact", "quality", "dice"]
    table("As scanned", keys, [[r.get(key, "") for key in keys] for r in select(records, "clean")])
    report_segmentation(records)
    detection(records, "ours", ARTEFACTS, "Our simulator")
    detection(records, "torchio", TORCHIO, "TorchIO")


if __name__ == "__main__":
    main()
