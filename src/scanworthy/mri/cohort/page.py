"""The page of many brain MRIs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.verdict import SEVERE, VISIBLE
from scanworthy.reports.pages import script, write_page

_WORST_FIRST = ("fail", "review", "error", "unsupported", "pass")
_MOST_GROUPS = 60
_ROWS_PER_PAGE = 100


def write_index(rows: Sequence[Mapping[str, Any]], metadata: Sequence[str], total: int, path: Path) -> None:
    """`rows` are those of `scans.tsv` so far, of `total` scans, with an `id` and a `session`."""
    ordered = sorted(rows, key=lambda row: (_WORST_FIRST.index(row["verdict"]), row["quality"] or 0))
    values = {name: {row.get(name) or "" for row in rows} for name in (*metadata, "session", "contrast")}
    groupings = [name for name, found in values.items() if found != {""} and len(found) <= _MOST_GROUPS]
    groupings = [name for name in groupings if name != "contrast" or len(values[name] - {""}) > 1]
    groupings.sort(key=lambda name: name not in ("site", "scanner"))
    ranked = ["ranker_score"] if any("ranker_unfamiliar" in row for row in rows) else []
    numbers = ["quality", *ranked, *ARTEFACTS, "expected_dice", "gm_ml"]
    shown = ["id", "path", "series", "verdict", "reason", *numbers, "gm_ml_low", "gm_ml_high"]
    data = {
        "columns": {name: [row.get(name) for row in ordered] for name in shown},
        "groups": {name: [row.get(name) or "n/a" for row in ordered] for name in groupings},
        "plotted": numbers[:-2],
        "artefacts": ARTEFACTS,
        "visible": VISIBLE,
        "perPage": _ROWS_PER_PAGE,
    }
    write_page(
        "mri/cohort/templates/index.html",
        path,
        rows=[(row, row["report"] and quote(row["report"], errors="surrogateescape")) for row in ordered],
        counts=Counter(row["verdict"] for row in ordered),
        total=total,
        data=data,
        numbers=numbers,
        script=script(
            "mri/cohort/templates/cohort-plots.js",
            "mri/cohort/templates/cohort-review.js",
            "mri/cohort/templates/cohort-table.js",
        ),
        artefacts=ARTEFACTS,
        visible=VISIBLE,
        severe=SEVERE,
    )
