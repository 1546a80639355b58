"""The evaluations' figures, each drawn from the rows of its table."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scanworthy.reports.evaluation import Table


def _panels(count: int, width: float, height: float, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(figure.subplots(rows, count, squeeze=False).flat)


def _grouped(rows: Table, column: str) -> Iterator[tuple[str, Table]]:
    for name in dict.fromkeys(row[column] for row in rows):
        yield name, [row for row in rows if row[column] == name]


def _column(rows: Table, name: str) -> np.ndarray:
    return np.array([row.get(name) for row in rows], dtype=float)


def curves(rows: Table, by: str, x: str, y: str, diagonal: bool = False) -> Figure:
    """A line for each value of `by`, with the interval of `y` where the rows have one."""
    figure, (axes,) = _panels(1, 7.5, 4.2)
    for name, own in _grouped(rows, by):
        (line,) = axes.plot(_column(own, x), _column(own, y), "o-", markersize=4, label=name)
        low, high = _column(own, f"{y}_low"), _column(own, f"{y}_high")
        axes.fill_between(_column(own, x), low, high, color=line.get_color(), alpha=0.12)
    if diagonal:
        axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def scatters(rows: Table, xs: Sequence[str], y: str, by: str) -> Figure:
    figure, panels = _panels(len(xs), 1.8 + 3.5 * len(xs), 3.7)
    for axes, x in zip(panels, xs, strict=True):
        for name, own in _grouped(rows, by):
            axes.plot(_column(own, x), _column(own, y), ".", markersize=5, label=name if x == xs[0] else None)
        axes.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def anchors(rows: Table) -> Figure:
    """The ranking paper's figure 4, with the calibrated chance under the share of dropout passes."""
    by_anchor, columns = list(_grouped(rows, "anchor_place")), ("orbnet_mc_dropout_share", "p_a_better")
    figure, panels = _panels(len(by_anchor), 12.3, 4.2, rows=2)
    for axes, (column, (place, own)) in zip(panels, itertools.product(columns, by_anchor), strict=True):
        dots = axes.scatter(_column(own, "query_place"), _column(own, column), 12, _column(own, "predicted_place"))
        axes.axvline(float(place), linestyle=":")
        axes.set(ylim=(-0.05, 1.05), ylabel="dropout share, ORBNet" if column == columns[0] else "p_a_better, default")
        axes.label_outer()
    figure.supxlabel("the query's place by its label, 1 is best; the dotted line is the anchor's", fontsize=10)
    figure.colorbar(dots, ax=panels, label="the query's predicted place", pad=0.01)
    return figure
