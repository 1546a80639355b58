"""The fetal model on the patients of the `test` split, and on adult echo."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from printing import table

from scanworthy import fetal
from scanworthy.concepts.training.outlines import read_calipers
from scanworthy.fetal.pipeline import PLANES, SHIPPED_MODEL, load_model
from scanworthy.stats import auc, with_interval
from scanworthy.tables.reading import read_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("table", type=Path, help="from scripts/fetal_table.py")
parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
parser.add_argument("--split", default="test")
options = parser.parse_args()
model = load_model(options.model)
rows = [row for row in read_table(options.table, ("image",)) if row.cells["split"] == options.split]
heads, labelled = ([row for row in rows if row.cells["patient"].startswith(source)] for source in ("hc18", "planes"))
results = dict(
    zip((row.number for row in rows), fetal.check([row.file("image") for row in rows], model=model), strict=True)
)


def figure(name, chosen, *columns, function=np.mean):
    patients, columns = np.array([row.cells["patient"] for row in chosen]), [np.array(column) for column in columns]
    value, low, high = with_interval(lambda picks: function(*(column[picks] for column in columns)), patients, 0)
    return {"figure": name, "images": len(chosen), "value": value, "value_low": low, "value_high": high}


def zoomed_out(picture):
    canvas = Image.new("L", picture.size)
    canvas.paste(picture.resize((picture.width // 2, picture.height // 2)), (picture.width // 4, picture.height // 4))
    return canvas


def shadowed(picture):
    pixels = np.array(picture)
    pixels[:, round(0.4 * picture.width) : round(0.6 * picture.width)] //= 5
    return pixels


def dice(row):
    found, true = model.read(Image.open(row.file("image"))).mask("head"), np.asarray(Image.open(row.file("mask"))) > 0
    return 2 * (found & true).sum() / (found.sum() + true.sum())


known = [row for row in labelled if row.cells["conclusion"] in model.schema.conclusions]
figures = [figure("plane accuracy", known, [results[row.number].plane == row.cells["conclusion"] for row in known])]
# A plane that was left out of training is unseen in every split.
if unknown := [
    row for row in read_table(options.table, ("image",)) if row.cells["conclusion"] not in model.schema.conclusions
]:
    results |= {row.number: fetal.check(row.file("image"), model=model)[0] for row in unknown}
    figures.append(
        figure("an untrained plane as other", unknown, [results[r.number].plane == "other" for r in unknown])
    )
brains = [row for row in labelled if row.cells["conclusion"] == "head"]
answers = [r.cells["transthalamic"] == "true" for r in brains], [results[r.number].p_transthalamic or 0 for r in brains]
figures.append(figure("trans-thalamic AUC", brains, *answers, function=auc))
figures.append(figure("HC18 heads named head", heads, [results[row.number].plane == "head" for row in heads]))
figures.append(figure("head Dice on HC18", heads, [dice(row) for row in heads]))

calipers = read_calipers(options.data / "fetal-planes" / "calipers.csv")
for plane in PLANES[:3]:
    measured, close = (
        [r for r in labelled if r.cells["conclusion"] == plane and r.file("image").resolve() in calipers],
        [],
    )
    for row in measured:
        true = sorted((np.linalg.norm(b - a) for a, b in calipers[row.file("image").resolve()].values()), reverse=True)
        result = results[row.number]
        found = (result.long_axis_px or 0, result.short_axis_px or 0)
        close.append(result.plane == plane and all(abs(f / t - 1) <= 0.1 for f, t in zip(found, true, strict=False)))
    figures.append(figure(f"{plane}: every axis within 10%", measured, close))

echo = read_table(options.data / "camus" / "grades.csv", ("image",))
# What counts as `other` was designed while looking at the patients whose number is a multiple of 8.
echo = [row for row in echo if int(row.cells["patient"][-4:]) % 8][::3]
figures.append(
    figure(
        "adult echo as other",
        echo,
        [r.plane == "other" for r in fetal.check([r.file("image") for r in echo], model=model)],
    )
)
table("Figures", figures)
planes = [(row.cells["conclusion"], results[row.number].plane) for row in labelled]
table("Planes", [{"true": a} | {b: planes.count((a, b)) for b in (*PLANES, "other")} for a in PLANES])

good = [row for row in known if results[row.number].axes and all(c.met for c in results[row.number].criteria)]
damages = {
    "zoomed out to half": zoomed_out,
    "shifted by 40%": lambda picture: picture.rotate(0, translate=(round(0.4 * picture.width), 0)),
    "shadowed over a fifth": shadowed,
}
falls = []
for name, damage in damages.items():
    after = fetal.check([damage(Image.open(row.file("image")).convert("L")) for row in good], model=model)
    pairs = [
        (results[row.number].score, new.score) for row, new in zip(good, after, strict=True) if new.score is not None
    ]
    before, now = np.transpose(pairs)
    scores = {"score falls": float(np.mean(now < before)), "mean before": before.mean(), "mean after": now.mean()}
    falls.append({"damage": name, "now other": len(good) - len(pairs), **scores})
table(f"{len(good)} images that met every criterion", falls)
