"""The MRI check on real motion, on unrated scans of other scanners, and on heads with parts taken away."""

import argparse
from functools import cache, partial
from pathlib import Path

import numpy as np
from printing import table
from scipy import ndimage

from scanworthy import mri
from scanworthy.artefacts import ARTEFACTS
from scanworthy.batch.workers import Workers
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.sources import find_sources
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.cohort.demo import SAMPLE
from scanworthy.mri.verdict import VISIBLE
from scanworthy.stats import auc
from scanworthy.tables.reading import read_table

load_model = cache(mri.Model.load)
SHOWN = ("verdict", "contrast", "processing", "quality", "main_artefact")


def checked(model, source):
    return mri.check(source, model=load_model(model)).row()


def faults(voxels, brain, spacing_mm):
    """Each with what its reason must hold; or None if it does no harm, and must be taken for no fault."""
    centre = ndimage.center_of_mass(brain)
    x, y, z = np.ix_(*((np.arange(n) - at) * mm for n, at, mm in zip(brain.shape, centre, spacing_mm, strict=True)))
    forwards, height = (np.broadcast_to(along, brain.shape) for along in ((y - 0.8 * z) / 1.28, z))
    level, rng = np.median(voxels[brain]), np.random.default_rng(0)
    hole = np.sqrt((x + 25) ** 2 + (y + 30) ** 2 + (z - 20) ** 2) < 25
    signal = (ndimage.gaussian_filter(voxels, 0.7) > 0.15 * level) | brain
    return {
        "as scanned": (voxels, None),
        "defaced": (voxels * (forwards < forwards[brain].max() + 3), None),
        "air zeroed": (voxels * (voxels > 0.1 * level), None),
        "stripped": (voxels * ndimage.binary_dilation(brain), None),
        "MP2RAGE's air": (np.where(signal, voxels, rng.uniform(0, 1.4 * level, voxels.shape)), None),
        "defaced 20 mm into the brain": (voxels * (forwards < forwards[brain].max() - 20), "coverage"),
        "the top 20 mm zeroed": (voxels * (height < height[brain].max() - 20), "coverage"),
        "a 5 cm void": (voxels * ~hole, "coverage"),
        "a 5 cm void with noise": (np.where(hole, rng.rayleigh(0.03 * level, voxels.shape), voxels), "coverage"),
        "4 mm of blank slices": (voxels * (np.abs(y - 0.1) > 2), "coverage"),
        "upside down": (voxels[:, :, ::-1], "orientation"),
        "back to front": (voxels[:, ::-1], "orientation"),
    }


def spoiled(model, path):
    volume, model = read_volume(path).upright(), load_model(model)
    survey = (intact := mri.check(volume, model=model)).assessment.evidence.survey
    brain, rows = survey.resampled(survey.brain, [np.arange(n) for n in volume.voxels.shape]) > 0.5, []
    for name, (voxels, word) in faults(volume.voxels, brain, volume.grid.spacing_mm).items():
        result = mri.check(Volume(voxels.astype(np.float32), volume.affine), model=model)
        right = word in result.reason if word else result.verdict == intact.verdict
        rows.append({"fault": name, "right": right, "change": (result.quality or 0) - intact.quality} | result.row())
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", type=Path, help="from scripts/mri_table.py; only its `test` rows are used")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", default=["motion", "unrated", "faults"])
    options = parser.parse_args()
    data, files = options.data, options.data / "mri-files"

    def run(work, tasks):
        done = {id(task): result for task, result in Workers().run(partial(work, options.model), tasks)}
        return [done[id(task)] for task in tasks]

    if "motion" in options.only:
        tested = [row for row in read_table(options.table, ("image",)) if row.cells["split"] == "test"]
        rows = run(checked, [row.file("image") for row in tested])
        slabs = [
            (row, own.cells["condition"] == "moved")
            for row, own in zip(rows, tested, strict=True)
            if "slabs" in row["path"]
        ]
        moved, scores = np.array([flag for _, flag in slabs]), np.array([row["motion"] or 0 for row, _ in slabs])
        named = np.array([row["main_artefact"] == "motion" for row, _ in slabs])
        figures = {
            "AUC": auc(moved, scores),
            "moved, named": named[moved].mean(),
            "still, under 0.25": (scores[~moved] < VISIBLE).mean(),
        }
        table(f"Real motion in the slabs of {moved.sum()} people", [figures])
        table(
            "Each scan",
            [{"scan": Path(row["path"]).name} | {k: row[k] for k in (*SHOWN, "motion", "bias")} for row in rows],
        )
    if "unrated" in options.only:
        rows = run(
            checked,
            find_sources([data / "malc" / "images", SAMPLE, files, data / "more-heads" / "ljubljana-01_T2w.nii.gz"]),
        )
        table(
            "Unrated",
            [{"scan": Path(row["path"]).name} | {k: row[k] for k in (*SHOWN, *ARTEFACTS, "reason")} for row in rows],
        )
    if "faults" in options.only:
        ixi = [
            row.file("image")
            for row in read_table(data / "ixi" / "scans.csv", ("image",))
            if row.cells["split"] == "val"
        ]
        heads = [SAMPLE, files / "philips-mprage-dicom", data / "real-motion" / "heads" / "988653_standard.nii.gz"]
        heads += [files / "thick-oblique-FLAIR.nii.gz", data / "more-heads" / "ljubljana-01_T2w.nii.gz", *ixi[:5]]
        table(
            f"Faults in {len(heads)} heads",
            [
                {"fault": same[0]["fault"], "right": sum(row["right"] for row in same)}
                | {"largest change in quality": max((row["change"] for row in same), key=abs)}
                | {
                    verdict: sum(row["verdict"] == verdict for row in same)
                    for verdict in ("pass", "review", "fail", "unsupported")
                }
                | {"processing": ", ".join(row["processing"] or "-" for row in same)}
                for same in zip(*run(spoiled, heads), strict=True)
            ],
        )


if __name__ == "__main__":
    main()
