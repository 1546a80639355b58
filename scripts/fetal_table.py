"""Writes the shipped fetal model's training table, from FETAL_PLANES_DB and HC18."""

import argparse
import zlib
from pathlib import Path

from scanworthy.tables.reading import read_table
from scanworthy.tables.writing import write_table

PLANES = {"Fetal brain": "head", "Fetal abdomen": "abdomen", "Fetal femur": "femur", "Fetal thorax": "thorax"}
HEAD_PLANES = {
    "transthalamic": "Trans-thalamic",
    "transcerebellar": "Trans-cerebellum",
    "transventricular": "Trans-ventricular",
}
COLUMNS = ("image", "mask", "patient", "split", "conclusion", "chest", *HEAD_PLANES)


def split(patient):
    place = zlib.crc32(patient.encode()) % 100
    return "test" if place < 18 else "val" if place < 30 else "train"


def rows(data):
    for row in read_table(data / "fetal-planes" / "planes.csv", ("image", "plane")):
        plane = PLANES[row.cells["plane"]]
        views = {name: row.cells["brain_plane"] == text for name, text in HEAD_PLANES.items() if plane == "head"}
        yield {"image": row.file("image"), "patient": f"planes-{row.cells['patient']}", "conclusion": plane, **views}
    # HC18's heads are standard planes, but it does not say which.
    for row in read_table(data / "hc18" / "heads.csv", ("image", "mask")):
        files = {name: row.file(name) for name in ("image", "mask")}
        yield {**files, "patient": f"hc18-{row.cells['subject']}", "conclusion": "head"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds fetal-planes and hc18")
    parser.add_argument("out", type=Path)
    parser.add_argument("--without", choices=PLANES.values(), help="leave this plane out")
    options = parser.parse_args()
    kept = (row for row in rows(options.data.resolve()) if row["conclusion"] != options.without)
    extended = (row | {"split": split(row["patient"]), "chest": row["conclusion"] == "thorax"} for row in kept)
    write_table(options.out, COLUMNS, extended)
