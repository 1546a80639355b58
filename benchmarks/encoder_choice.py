"""`--encoder auto` beside each encoder that it chooses from, on labels that suit one and labels that suit the other."""

import argparse
from pathlib import Path

from printing import table

from scanworthy.cli.encoders import load_encoders
from scanworthy.rank.labels import Example, read_labels
from scanworthy.rank.training import validation
from scanworthy.rank.training.features import encode
from scanworthy.rank.training.methods import DEFAULT
from scanworthy.stats import spearman
from scanworthy.tables.reading import read_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("table", type=Path, help="from scripts/fetal_table.py")
options = parser.parse_args()
# Only heads that the fetal model was not trained on.
heads = [
    Example(row.file("image"), None, row.cells["patient"], "", 0.75 if row.cells["transthalamic"] == "true" else 0.25)
    for row in read_table(options.table, ("image",))
    if row.given("transthalamic") and not row.given("mask") and row.cells["split"] != "train"
]
rows = []
for name, examples in (("trans-thalamic or not", heads), ("CAMUS", read_labels(options.data / "camus" / "grades.csv"))):
    data = encode([(examples, None)], load_encoders("auto", examples[0].path))[0]
    choices = {"general": data.block(0), "fetal": data.block(1), "auto": data}
    scores = {choice: validation.cross_validate(own, DEFAULT, 0).scores for choice, own in choices.items()}
    rows.append({"labels": name, "images": len(data)} | {c: spearman(data.percentiles, s) for c, s in scores.items()})
table("Spearman on held-out patients", rows)
