"""An evaluation as one page, and a CSV file for each of its tables."""

import base64
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scanworthy.outputs import Outputs, unlisted_page
from scanworthy.reports.pages import write_page
from scanworthy.tables.writing import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE = "index.html"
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
    figure: Figure | None = None
    pictures: Sequence[tuple[str, str]] = field(default=())
    show_rows: bool = True


def claim(out: Path, command: str, title: str, names: Sequence[str]) -> Outputs:
    (outputs := Outputs(out, command)).claim_page(_PAGE, title)
    # An earlier release's page links to each table that it wrote.
    page = (out / _PAGE).read_bytes() if (out / _PAGE).exists() else b""
    earlier = re.search(unlisted_page(title), page[:2000], re.DOTALL)
    for name in names:
        outputs.claim(f"{name}.csv", b"" if earlier and f'href="{name}.csv"'.encode() in page else None)
    return outputs


def write_evaluation(title: str, summary: Sequence[str], sections: Sequence[Section], outputs: Outputs) -> None:
    def cell(value: Any) -> Any:
        return (None if math.isnan(value) else round(value, 4)) if isinstance(value, float) else value

    tables = [[{name: cell(value) for name, value in row.items()} for row in section.rows] for section in sections]
    columns = [list(dict.fromkeys(name for row in rows for name in row)) for rows in tables]
    figures = [section.figure and _png_url(section.figure) for section in sections]
    parts = list(zip(sections, tables, columns, figures, strict=True))
    with outputs.writing(_PAGE) as page:
        write_page("reports/templates/evaluation.html", page, title=title, summary=summary, parts=parts)
    for section, rows, names, _ in parts:
        if rows:
            with outputs.writing(f"{section.name}.csv") as table:
                write_table(table, names, rows)
        else:
            outputs.remove(f"{section.name}.csv")


def _png_url(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
