"""The page of many brain MRIs."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.cohort.sites import Row, is_flagged, notice
from scanworthy.mri.protocol import PROTOCOL
from scanworthy.mri.standard_metrics import STANDARD_METRICS
from scanworthy.mri.verdict import SEVERE, VISIBLE, worst_scans_first
from scanworthy.reports.pages import script, write_page

if TYPE_CHECKING:
    from scanworthy.mri.cohort.table import CohortTable

_MOST_GROUPS = 60
_ROWS_PER_PAGE = 100


def write_index(table: CohortTable, path: Path) -> None:
    order = worst_scans_first(table.rows)
    rows, place = [table.rows[index] for index in order], {index: place for place, index in enumerate(order)}
    ranked = ["ranker_score"] if "ranker_score" in table.columns else []
    numbers = ["quality", *ranked, *ARTEFACTS, "expected_dice", "gm_ml"]
    shown = ["path", "series", "verdict", "decision", *numbers, "gm_ml_low", "gm_ml_high", *STANDARD_METRICS]
    notices = _notices(table)
    data = {
        "columns": {name: [row.get(name) for row in rows] for name in shown},
        "groups": {name: [_label(row.get(name)) for row in rows] for name in _groupings(table)},
        "notices": [[place[index] for index in one["scans"]] for one in notices],
        "plotted": {"scores": numbers[:-2], "metrics": [*STANDARD_METRICS, "expected_dice"]},
        "site": table.site,
        "artefacts": ARTEFACTS,
        "visible": VISIBLE,
        "perPage": _ROWS_PER_PAGE,
    }
    write_page(
        "mri/cohort/templates/index.html",
        path,
        rows=[(row, row["report"] and quote(row["report"], errors="surrogateescape")) for row in rows],
        counts=Counter(row["verdict"] for row in rows),
        decided=Counter(filter(None, (row["decision"] for row in rows))),
        notices=notices,
        total=table.total,
        data=data,
        numbers=numbers,
        script=script("mri/cohort/templates/cohort-plots.js", "mri/cohort/templates/cohort-table.js"),
        artefacts=ARTEFACTS,
        visible=VISIBLE,
        severe=SEVERE,
    )


def _groupings(table: CohortTable) -> list[str]:
    """The site, and any other column that sorts the scans into a few groups."""
    names = dict.fromkeys([table.site, *table.metadata, "session", "contrast", *PROTOCOL])
    values = {name: {_label(row.get(name)) for row in table.rows} - {"n/a"} for name in filter(None, names)}
    return [name for name, found in values.items() if name == table.site or 1 < len(found) <= _MOST_GROUPS]


def _label(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value or "n/a")


def _notices(table: CohortTable) -> list[Row]:
    undecided = [(n, row) for n, row in enumerate(table.rows) if not row["decision"]]
    unsettled = [n for n, row in enumerate(table.rows) if row["decision"] in ("disputed", "unsure")]
    counted = [
        notice([n for n, row in undecided if row["verdict"] == "error"], "cannot be read", "cannot be read"),
        notice([n for n, row in undecided if is_flagged(row)], "is", "are", "flagged and undecided"),
        notice(unsettled, "is", "are", "disputed, or left unsure"),
    ]
    return [one for one in (*table.notices, *counted) if one["scans"]]
