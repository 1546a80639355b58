"""An evaluation as one page, and a CSV file for each of its tables."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scanworthy.files import PAGE_MARK, refuse_foreign
from scanworthy.reports.pages import write_page
from scanworthy.tables.writing import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Section:
    """`rows` go to `name`.csv. On the page, a column `x` takes in its interval, `x_low` to `x_high`.

    `pictures` are each an address and a caption.
    """

    name: str
    title: str
    note: str
    rows: Table
    figure: "Figure | None" = None
    pictures: Sequence[tuple[str, str]] = field(default=())
    show_rows: bool = True


def claim(out: Path, names: Sequence[str]) -> None:
    """Beside an earlier evaluation's page, its tables may be replaced. Nobody else's may."""
    refuse_foreign(out / "index.html", PAGE_MARK + b" evaluation")
    for name in () if (out / "index.html").exists() else names:
        refuse_foreign(out / f"{name}.csv", b"\0")


def write_evaluation(title: str, summary: Sequence[str], sections: Sequence[Section], out: Path) -> None:
    def cell(value: Any) -> Any:
        return (None if math.isnan(value) else round(value, 4)) if isinstance(value, float) else value

    tables = [[{name: cell(value) for name, value in row.items()} for row in section.rows] for section in sections]
    columns = [list(dict.fromkeys(name for row in rows for name in row)) for rows in tables]
    figures = [section.figure and _png_url(section.figure) for section in sections]
    parts = list(zip(sections, tables, columns, figures, strict=True))
    write_page("reports/templates/evaluation.html", out / "index.html", title=title, summary=summary, parts=parts)
    for section, rows, names, _ in parts:
        if rows:
            write_table(out / f"{section.name}.csv", names, rows)
        else:
            (out / f"{section.name}.csv").unlink(missing_ok=True)


def _png_url(figure: "Figure") -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
