"""Writes the shipped fetal model's training table, and its landmarks and some masks beside it."""

import argparse
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from scanworthy.concepts.training.outlines import read_calipers
from scanworthy.fetal.biometry import perimeter
from scanworthy.tables.reading import read_table
from scanworthy.tables.writing import write_table

PLANES = {"Fetal brain": "head", "Fetal abdomen": "abdomen", "Fetal femur": "femur", "Fetal thorax": "thorax"}
HEAD_PLANES = {
    "transthalamic": "Trans-thalamic",
    "transcerebellar": "Trans-cerebellum",
    "transventricular": "Trans-ventricular",
}
COLUMNS = ("image", "mask", "patient", "split", "source", "conclusion", "chest", "standard", *HEAD_PLANES)
LANDMARK_COLUMNS = ("image", "landmark", "structure", "x", "y", "radius")
# Of FETAL_PLANES_DB's abdomens. Model-labelled: by a language model that looked at each picture, and by no person.
ABDOMEN_LABELS = Path(__file__).with_name("abdomen_labels.csv")
FEMUR_END = 0.07  # Its radius, over the femur's length.


def split(patient):
    place = zlib.crc32(patient.encode()) % 100
    return "test" if place < 18 else "val" if place < 30 else "train"


def head_plane(name):
    """The head is measured in two of its planes."""
    views = {column: name == text for column, text in HEAD_PLANES.items()}
    return views | {"standard": views["transthalamic"] or views["transventricular"]}


def tight_mask(row, folder):
    """HC18's masks take in the line that was drawn, so each is drawn again to the circumference that is stated."""
    mask = np.asarray(Image.open(row.file("mask"))) > 0
    points = np.argwhere(mask)
    covariance, offsets = np.cov(points.T), np.moveaxis(np.indices(mask.shape), 0, -1) - points.mean(axis=0)
    short, long = 4 * np.sqrt(np.linalg.eigvalsh(covariance))
    scale = float(row.cells["hc_mm"]) / (perimeter(long, short) * float(row.cells["pixel_mm"]))
    # One that runs off the picture is no whole ellipse.
    if not (mask[[0, -1]].any() or mask[:, [0, -1]].any()):
        mask = ((offsets @ np.linalg.inv(covariance)) * offsets).sum(axis=-1) < (2 * scale) ** 2
    folder.mkdir(exist_ok=True)
    Image.fromarray(mask.astype(np.uint8)).save(path := folder / row.file("mask").name)
    return path


def rows(data, masks):
    for row in read_table(data / "fetal-planes" / "planes.csv", ("image", "plane")):
        plane = PLANES[row.cells["plane"]]
        views = head_plane(row.cells["brain_plane"]) if plane == "head" else {}
        yield {"image": row.file("image"), "patient": f"planes-{row.cells['patient']}", "conclusion": plane, **views}
    for row in read_table(data / "fetal-landmarks" / "heads.csv", ("image", "mask")):
        files = {name: row.file(name) for name in ("image", "mask")}
        views = head_plane("Trans-ventricular")
        yield {**files, "patient": f"planes-{row.cells['patient']}", "conclusion": "head", **views}
    # HC18's heads are standard planes, but it does not say which.
    for row in read_table(data / "hc18" / "heads.csv", ("image", "mask")):
        files = {"image": row.file("image"), "mask": tight_mask(row, masks)}
        yield {**files, "patient": f"hc18-{row.cells['subject']}", "conclusion": "head", "standard": True}
    # Two of these sources name no patients.
    for row in read_table(data / "fetal-other" / "frames.csv", ("image", "source")):
        patient = f"planes-{row.cells['patient']}" if row.given("patient") else row.file("image").stem
        yield {"image": row.file("image"), "patient": patient, "source": row.cells["source"], "conclusion": "other"}


def landmarks(data):
    for row in read_table(data / "fetal-landmarks" / "heads.csv", ("image", "mask")):
        mask = np.asarray(Image.open(row.file("mask")))
        for value, name in ((2, "cavum"), (3, "ventricle")):
            down, across = np.nonzero(mask == value)
            disc = (across.mean() + 0.5, down.mean() + 0.5, np.sqrt(down.size / np.pi)) if down.size else ()
            yield row.file("image"), name, "head", *disc
    for row in read_table(ABDOMEN_LABELS, ("image", "stomach")):
        if row.given("stomach"):
            image = data / "fetal-planes" / "images" / row.cells["image"]
            yield image, "stomach", "abdomen", *(row.cells[name] for name in LANDMARK_COLUMNS[3:])
    for image, measures in read_calipers(data / "fetal-planes" / "calipers.csv").items():
        for end in (ends := measures.get("fl", ())):
            yield image, "femur_ends", "femur", *end, FEMUR_END * np.linalg.norm(ends[1] - ends[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("out", type=Path)
    parser.add_argument("--without", action="append", default=[], help="a source of wrong views to keep for testing")
    options = parser.parse_args()
    table = [
        row | {"split": "test" if row.get("source") in options.without else split(row["patient"])}
        for row in rows(options.data.resolve(), options.out.resolve().with_name("hc18-masks"))
    ]
    write_table(options.out, COLUMNS, (row | {"chest": row["conclusion"] == "thorax"} for row in table))
    marked = (dict(zip(LANDMARK_COLUMNS, cells, strict=False)) for cells in landmarks(options.data.resolve()))
    write_table(options.out.with_name("landmarks.csv"), LANDMARK_COLUMNS, marked)
