"""The owner's pages of a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scanworthy.rank.ledger import Ledger
from scanworthy.rank.results import summarise
from scanworthy.reports.pages import render

_PER_PAGE = 300


def owner_page(ledger: Ledger, page: int) -> str:
    return _render("study_owner.html", ledger, ledger.items, page, raters=ledger.study.tokens())


def results_page(ledger: Ledger, set_name: str | None, page: int) -> str:
    summary = summarise(ledger, set_name if set_name in ledger.sets else next(iter(ledger.sets), ""))
    limit = max((abs(row[end]) for row in summary.rows if row["rank"] for end in ("low", "high")), default=1)
    return _render("study_results.html", ledger, summary.rows, page, summary=summary, limit=limit)


def _render(template: str, ledger: Ledger, rows: Sequence[Any], page: int, **values: Any) -> str:
    return render(
        template,
        ledger=ledger,
        token=ledger.settings["owner_token"],
        study=ledger.study.folder.resolve().name,
        rows=rows[(page - 1) * _PER_PAGE : page * _PER_PAGE],
        page=page,
        pages=-(-len(rows) // _PER_PAGE),
        file_name=lambda item: Path(item.path).name + ("" if item.frame is None else f" · frame {item.frame}"),
        **values,
    )
