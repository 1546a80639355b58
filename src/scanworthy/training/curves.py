"""Learning curves, as a table and a picture."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from scanworthy.files import replacing
from scanworthy.tables.writing import write_table

type Point = dict[str, float]


def write_curves(curves: Mapping[str, list[Point]], stem: Path) -> None:
    """Write `stem`.csv and `stem`.png, with a panel for each stage."""
    rows = [
        {"stage": stage} | {name: round(value, 6) for name, value in point.items()}
        for stage, curve in curves.items()
        for point in curve
    ]
    with replacing(stem.with_suffix(".csv")) as scratch:
        write_table(scratch, list(dict.fromkeys(name for row in rows for name in row)), rows)

    columns = min(5, len(curves))
    lines = -(-len(curves) // columns)
    figure = Figure(figsize=(3.6 * columns, 3 * lines), layout="constrained")
    for place, (stage, curve) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(lines, columns, place, title=stage, xlabel="step")
        for name in curve[0]:
            if name == "training_loss" or name.startswith("validation_"):
                steps, values = [point["step"] for point in curve], [point[name] for point in curve]
                axes.plot(steps, values, ".-", label=name.replace("_", " "))
        axes.legend(fontsize=7)
    with replacing(stem.with_suffix(".png")) as scratch:
        figure.savefig(scratch, dpi=80)
