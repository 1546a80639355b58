"""The fetal model on the patients of the `test` split, on a sweep through a head, and on adult echo."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from fetal_damage import FAULTS, HARMLESS
from PIL import Image
from printing import table

from scanworthy import fetal
from scanworthy.concepts.training.outlines import read_calipers
from scanworthy.fetal.biometry import perimeter
from scanworthy.fetal.pipeline import SHIPPED_MODEL, load_model
from scanworthy.fetal.result import BIOMETRY_PLANES, PLANES
from scanworthy.stats import auc, with_interval
from scanworthy.tables.reading import read_table

SECOND_TRIMESTER_MM = 100  # The head's circumference at 14 weeks.
NEAR_THE_PLANE = range(100 - 25, 126 + 25)  # Of the sweep's frames: those that are model-labelled so, and 25 each side.

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("table", type=Path, help="from scripts/fetal_table.py")
parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
parser.add_argument("--split", default="test")
options = parser.parse_args()
model = load_model(options.model)
rows = [row for row in read_table(options.table, ("image",)) if row.cells["split"] == options.split]
heads, labelled = (
    [row for row in rows if row.file("image").parts[-3] == folder] for folder in ("hc18", "fetal-planes")
)


def check(picture):
    return max(fetal.check(picture, model=model), key=lambda result: result.score or 0)


def is_fit(result):
    return result.axes is not None and all(criterion.met for criterion in result.criteria)


def degree(result, name):
    return next((criterion.degree for criterion in result.criteria if criterion.name == name), np.nan)


results = {row.number: check(row.file("image")) for row in rows}


def figure(name, chosen, *columns, function=np.mean):
    patients, columns = np.array([row.cells["patient"] for row in chosen]), [np.array(column) for column in columns]
    value, low, high = with_interval(lambda picks: function(*(column[picks] for column in columns)), patients, 0)
    return {"figure": name, "images": len(chosen), "value": value, "value_low": low, "value_high": high}


def dice(row):
    found, true = model.read(Image.open(row.file("image"))).mask("head"), np.asarray(Image.open(row.file("mask"))) > 0
    return 2 * (found & true).sum() / (found.sum() + true.sum())


figures = [figure("plane accuracy", labelled, [results[r.number].plane == r.cells["conclusion"] for r in labelled])]
for source in sorted({row.cells["source"] for row in rows} - {"", "n/a"}):
    wrong = [row for row in rows if row.cells["source"] == source]
    refused = [results[row.number].plane not in BIOMETRY_PLANES for row in wrong]
    figures.append(figure(f"wrong views of {source} with no biometry plane", wrong, refused))
brains = [row for row in labelled if row.cells["conclusion"] == "head"]
answers = [r.cells["transthalamic"] == "true" for r in brains], [results[r.number].p_transthalamic or 0 for r in brains]
figures.append(figure("trans-thalamic AUC", brains, *answers, function=auc))
figures.append(figure("HC18 heads named head", heads, [results[row.number].plane == "head" for row in heads]))
figures.append(figure("head Dice on HC18", heads, [dice(row) for row in heads]))

stated = {row.file("image").name: row.cells for row in read_table(options.data / "hc18" / "heads.csv", ("image",))}
found = [row for row in heads if results[row.number].plane == "head"]
errors = []
for row in found:
    axes, cells = results[row.number].axes, stated[row.file("image").name]
    errors.append(perimeter(axes.long_px, axes.short_px) * float(cells["pixel_mm"]) - float(cells["hc_mm"]))
figures.append(figure("HC18: mean absolute error of HC, mm", found, np.abs(errors)))
figures.append(figure("HC18: mean error of HC, mm", found, errors))
older = [row for row in heads if float(stated[row.file("image").name]["hc_mm"]) >= SECOND_TRIMESTER_MM]
figures.append(figure("HC18 from 14 weeks: fit for biometry", older, [is_fit(results[row.number]) for row in older]))

labels = {
    r.cells["image"]: r.cells
    for r in read_table(Path(__file__).parents[1] / "scripts" / "abdomen_labels.csv", ("image",))
}
for column, criterion, meets in (("shadowed", "no shadow", "no"), ("stomach", "stomach", "yes")):
    answers = {row.number: labels.get(row.file("image").name, {}).get(column) for row in labelled}
    chosen = [r for r in labelled if answers[r.number] in ("yes", "no") and results[r.number].plane == "abdomen"]
    true, degrees = np.array([(answers[r.number] == meets, degree(results[r.number], criterion)) for r in chosen]).T
    figures.append(figure(f"{criterion}: ticked as model-labelled", chosen, (degrees >= 0.5) == true))
    if 0 < true.sum() < len(true):
        figures.append(
            {
                "figure": f"{criterion}: AUC, {int((1 - true).sum())} without",
                "images": len(chosen),
                "value": auc(true > 0, degrees),
            }
        )

calipers = read_calipers(options.data / "fetal-planes" / "calipers.csv")
for plane in BIOMETRY_PLANES:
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

kinds = {plane: [r for r in labelled if results[r.number].plane == plane] for plane in BIOMETRY_PLANES}
for name, chosen in (kinds | {"HC18 from 14 weeks": older}).items():
    missed = Counter(one.name for row in chosen for one in results[row.number].criteria if not one.met)
    print(f"{name}: {sum(is_fit(results[row.number]) for row in chosen)} of {len(chosen)} fit; missed: {dict(missed)}")

sweep = fetal.check(options.data / "ultrasound-screens" / "head-sweep-axial.mp4", model=model)
far = [result for result in sweep if result.frame not in NEAR_THE_PLANE]
print(
    f"\nThe sweep: {dict(Counter(result.plane for result in sweep))}. Best frames:",
    {plane: result.frame for plane, result in fetal.best(sweep).items()},
    f"Of {len(far)} far from the plane, {sum(degree(result, 'standard plane') >= 0.5 for result in far)} are standard,",
    f"and {sum(map(is_fit, far))} fit.\n",
)

good, rng, changes = [row for row in labelled if is_fit(results[row.number])], np.random.default_rng(0), []
for change in (*FAULTS, *HARMLESS):
    before = [results[row.number] for row in good]
    after = [check(change(Image.open(row.file("image")).convert("L"), results[row.number], rng)) for row in good]
    kept = np.array([old.plane == new.plane for old, new in zip(before, after, strict=True)])
    moved = np.array([(new.score or 0) - old.score for old, new in zip(before, after, strict=True)])[kept]
    missed = Counter(one.name for result in after for one in result.criteria if not one.met)
    changes.append(
        {
            "change": change.__name__.replace("_", " "),
            "plane kept": kept.mean(),
            "score falls": (moved < 0).mean(),
            "mean change": np.abs(moved).mean(),
            "under 0.05": (np.abs(moved) < 0.05).mean(),
            "still fit": np.mean([*map(is_fit, after)]),
            "most missed": ", ".join(f"{name} {count}" for name, count in missed.most_common(2)),
        }
    )
table(f"{len(good)} images that met every criterion", changes)
