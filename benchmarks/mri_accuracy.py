"""What `mri evaluate` does not show: another simulator, other scanners, the maps, and MRIQC's metrics."""

import argparse
from functools import cache, partial
from pathlib import Path

import numpy as np
from printing import table

from scanworthy import mri, simulate
from scanworthy.artefacts import ARTEFACTS
from scanworthy.batch.workers import Workers
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.sources import find_sources
from scanworthy.images.volumes.volume import Volume
from scanworthy.models.folder import GRAPH, read_model
from scanworthy.models.runtime import onnx_runtime
from scanworthy.mri.calibration import SeverityScale
from scanworthy.mri.cohort.demo import SAMPLE
from scanworthy.mri.evaluation import findings
from scanworthy.mri.model import GRADER_GRAPH, KIND, SHIPPED_MODEL, SURVEYOR_GRAPH
from scanworthy.mri.ratings import GOOD, POOR, read_ratings
from scanworthy.mri.summarise import dice
from scanworthy.mri.verdict import VISIBLE
from scanworthy.stats import auc, spearman
from scanworthy.tables.patients import patient_of, read_with_patients
from scanworthy.tables.reading import read_table

OUTSIDE = ("motion", "noise", "blur", "spike", "bias", "ghosting", "wrap")
load_model = cache(mri.Model.load)


def folded(volume, rng):
    """A true fold-over: the field of view ends 15 to 30 mm inside the head on both sides, and the grid shrinks."""
    axis = int(rng.integers(2))
    voxels = np.moveaxis(volume.voxels, axis, 0)
    area = (voxels > voxels.mean()).sum(axis=(1, 2))
    first, last = np.flatnonzero(area > 0.03 * area.max())[[0, -1]]
    margin = round(rng.uniform(15, 30) / volume.grid.spacing_mm[axis])
    out = np.zeros((last - first - 2 * margin, *voxels.shape[1:]), np.float32)
    np.add.at(out, (np.arange(len(voxels)) - first - margin) % len(out), voxels)
    return np.moveaxis(out, 0, axis)


def outside_artefact(volume, name, seed):
    """TorchIO's defaults, but for noise and blur: those run from zero, and noise assumes values near 1."""
    import torch
    import torchio

    if name == "wrap":
        return folded(volume, np.random.default_rng(seed))
    torch.manual_seed(seed)
    level = float(volume.voxels[volume.voxels > volume.voxels.mean()].mean())
    transforms = {
        "motion": torchio.RandomMotion(),
        "noise": torchio.RandomNoise(std=(0.06 * level, 0.25 * level)),
        "blur": torchio.RandomBlur(std=(1, 2.5)),
        "spike": torchio.RandomSpike(),
        "bias": torchio.RandomBiasField(),
        "ghosting": torchio.RandomGhosting(),
    }
    return transforms[name](
        torchio.ScalarImage(tensor=torch.tensor(volume.voxels.copy())[None], affine=volume.affine)
    ).numpy()[0]


def outside_cases(model, task):
    seed, scan = task
    volume = read_volume(scan).upright()
    rows = [mri.check(volume, model=load_model(model)).row() | {"test": "clean", "added": "none"}]
    for index, name in enumerate(OUTSIDE):
        result = mri.check(
            Volume(outside_artefact(volume, name, 10 * seed + index), volume.affine), model=load_model(model)
        )
        rows.append(result.row() | {"test": "single", "added": name})
    return [row | {"patient": str(scan)} for row in rows]


def map_cases(model, task):
    """Harm is a voxel that was segmented rightly until the artefact came."""
    seed, row = task
    volume, labels, rng = (
        read_volume(row.file("image")),
        read_volume(row.file("label")).voxels,
        np.random.default_rng(seed),
    )
    clean, brain, figures = mri.check(volume, model=load_model(model)), labels > 0, {}
    was_right = (clean.maps["GM"].get_fdata() > 0.5) == (labels == 2)
    for name in ARTEFACTS:
        voxels = simulate.corrupt(volume.voxels, {name: rng.uniform(0.3, 1)}, spacing_mm=(2, 2, 2), seed=seed)
        if maps := mri.check(Volume(voxels, volume.affine), model=load_model(model)).maps:
            harm = (was_right & ((maps["GM"].get_fdata() > 0.5) != (labels == 2)))[brain][::5]
            figures[name] = [auc(harm, doubt.get_fdata()[brain][::5]) for doubt in (maps[name], clean.maps["task"])]
    return figures


def as_scanned(model, task):
    source, label = task
    volume = read_volume(source)
    result = mri.check(volume, model=load_model(model))
    row = {"scan": source.stem} | {
        k: getattr(result, k)
        for k in ("verdict", "main_artefact", "quality", "bias", "gm_ml", "gm_ml_low", "gm_ml_high")
    }
    if label:
        truth = read_volume(label).voxels == 2
        row |= {
            "dice": dice(result.maps["GM"].get_fdata() > 0.5, truth),
            "label's ml": truth.sum() * volume.grid.voxel_ml,
        }
    if max(volume.grid.spacing_mm) < 1.3:
        even = volume.voxels[tuple(slice(size // 2 * 2) for size in volume.voxels.shape)]
        means = even.reshape([n for size in even.shape for n in (size // 2, 2)]).mean(axis=(1, 3, 5))
        for name, voxels in (("averaged", means), ("sampled", even[::2, ::2, ::2])):
            coarse = mri.check(Volume(voxels, volume.affine @ np.diag([2, 2, 2, 1])), model=load_model(model))
            row[f"{name} to 2 mm"] = f"{coarse.gm_ml / result.gm_ml - 1:+.1%}, {coarse.verdict}"
    return row


def rated_views(model, rated_rows):
    from scanworthy.mri.training.calibration import ratings
    from scanworthy.mri.training.calibration.trials import Bench

    manifest, graphs = read_model(model or SHIPPED_MODEL, KIND)
    networks = (onnx_runtime(graphs[name]) for name in (SURVEYOR_GRAPH, GRADER_GRAPH, GRAPH))
    bench, scale = (
        Bench(*networks, manifest["preprocessing"]["spacing_mm"]),
        SeverityScale(**manifest["calibration"]["scale"]),
    )
    return [ratings.Rated(ratings.view(bench, scale, row), rating, patient_of(row)) for row, rating in rated_rows]


def against_mriqc(rated, metrics):
    """Every method on the same ten folds, in three deals."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from scanworthy.mri.training.calibration import ratings

    truth, deals = np.array([scan.rating for scan in rated]), [ratings.deal(rated, 10, seed) for seed in range(3)]
    peers = {
        "MRIQC's metrics, ridge": make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 4, 9))),
        "MRIQC's metrics, forest": RandomForestRegressor(100, max_features=0.33, random_state=0),
    }
    ours = np.array([ratings.cross_validate(rated, folds, 0) for folds in deals])
    views = ("quality", "quality, air zeroed", "quality, stripped")
    said = dict(zip(views, np.moveaxis(ours, 2, 0), strict=True))
    said |= {
        name: [cross_val_predict(peer, metrics, truth, cv=PredefinedSplit(f)) for f in deals]
        for name, peer in peers.items()
    }
    cases, rows = findings.Cases([{"patient": scan.patient} for scan in rated]), []

    def mean_spearman(labels, scores):
        return np.mean([spearman(labels, deal) for deal in scores.T])

    def lead(labels, ours, theirs):
        return mean_spearman(labels, ours) - mean_spearman(labels, theirs)

    for name, scores in said.items():
        row = {"method": name} | cases.figure("spearman", mean_spearman, truth, np.transpose(scores))
        row |= cases.figure("our lead", lead, truth, np.transpose(said["quality"]), np.transpose(scores))
        rows.append(row | cases.figure("AUC under 2.5", auc, truth < POOR, -np.mean(scores, axis=0)))
    table(f"Ratings of {len(rated)} scans, cross-validated", rows)
    limit, rows = float(np.quantile(ours[0][truth >= GOOD - 1e-9], ratings.GOOD_SCANS_REVIEWED)), []
    for index, name in enumerate(views):
        passing = (ours[:, :, index] >= limit) & np.array(
            [scan.views[index].severities.max() < VISIBLE for scan in rated]
        )
        groups = {"3 or more": truth >= GOOD - 1e-9, "under 3": truth < GOOD - 1e-9, "under 2.5": truth < POOR}
        rows.append({"scans": name} | {f"{k} ({g.sum()})": float(passing[:, g].mean()) for k, g in groups.items()})
    table("The share that pass, by their rating", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", default=["scanners", "fine", "ixi", "thick", "maps", "ratings"])
    options = parser.parse_args()
    data, ixi = options.data, read_with_patients(options.data / "ixi" / "scans.csv", ("image",))
    held_out = [row for row in ixi if row.cells["split"] == "val"]
    malc = sorted((data / "malc" / "images").iterdir())
    fine = [*malc, SAMPLE, data / "mri-files" / "philips-mprage-dicom"]

    def run(work, tasks):
        done = {id(task): result for task, result in Workers().run(partial(work, options.model), tasks)}
        return [done[id(task)] for task in tasks]

    if "scanners" in options.only:
        sources = find_sources([*fine, data / "mri-files" / "siemens-enhanced"])
        labels = [data / "malc" / "labels" / s.path.name if s.path in malc else None for s in sources]
        table("Other scanners, as scanned", run(as_scanned, list(zip(sources, labels, strict=True))))
    thick = [data / "mri-files" / "thick-oblique-FLAIR.nii.gz", data / "more-heads" / "ljubljana-01_T2w.nii.gz"]
    for part, scans in (("fine", fine * 3), ("thick", thick * 6), ("ixi", [row.file("image") for row in held_out])):
        if part in options.only:
            cases = findings.Cases([row for rows in run(outside_cases, list(enumerate(scans))) for row in rows])
            table(f"TorchIO and a true fold-over: {part}, {len(scans)} of each", findings.detection(cases, OUTSIDE))
            table("Named as", findings.confusion(cases))
    if "maps" in options.only:
        found = run(map_cases, list(enumerate(held_out[:12])))
        means = {name: np.mean([figures[name] for figures in found if name in figures], axis=0) for name in ARTEFACTS}
        table(
            "AUC for harmed voxels",
            [{"map": kind} | {n: means[n][i] for n in ARTEFACTS} for i, kind in enumerate(("own", "clean task"))],
        )
    if "ratings" in options.only:
        metrics = {row.cells["image"]: row.cells for row in read_table(data / "ixi" / "mriqc.csv", ("image",))}
        values = [
            [float(cell or 0) for name, cell in metrics[row.cells["image"]].items() if name != "image"] for row in ixi
        ]
        rated = read_ratings(ixi)
        against_mriqc([scan for half in run(rated_views, [rated[:58], rated[58:]]) for scan in half], np.array(values))


if __name__ == "__main__":
    main()
