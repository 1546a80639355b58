"""A concept model trained on the masks of half of CAMUS, as the encoder for the other half's grades."""

import argparse
import tempfile
from pathlib import Path

from printing import table

from scanworthy.cli.encoders import load_encoder
from scanworthy.concepts.training.dataset import Labels
from scanworthy.concepts.training.train import train
from scanworthy.rank.evaluation import findings
from scanworthy.rank.labels import read_labels
from scanworthy.rank.training import validation
from scanworthy.rank.training.features import encode
from scanworthy.rank.training.methods import DEFAULT
from scanworthy.tables.writing import write_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--steps", type=int, default=300)
options = parser.parse_args()
examples = read_labels(options.data / "camus" / "grades.csv")
outlined, graded = ([example for example in examples if int(example.patient[-4:]) % 2 == half] for half in (0, 1))

with tempfile.TemporaryDirectory() as scratch:
    masks = [
        {"image": e.path, "mask": e.path.parents[1] / "masks" / e.path.name, "patient": e.patient} for e in outlined
    ]
    write_table(Path(scratch, "masks.csv"), list(masks[0]), masks)
    structures = ["cavity=1", "myocardium=2", "atrium=3"]
    train(Path(scratch, "masks.csv"), Path(scratch, "concepts"), Labels(structures=structures), steps=options.steps)
    rows = []
    for name, encoder in (("concepts", load_encoder(f"{scratch}/concepts")), ("general", load_encoder(None))):
        data = encode([(graded, None)], [encoder])[0]
        scores = validation.cross_validate(data, DEFAULT, 0).scores
        rows.append(
            {"encoder": name, "features": data.features.shape[1]} | findings.measured("spearman", data, scores, 0)
        )
table(f"{len(graded)} frames, in five folds by patient", rows)
