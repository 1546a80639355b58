"""The owner's pages of a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scanworthy.reports.pages import render
from scanworthy.study.results import summarise
from scanworthy.study.state import StudyState

_PER_PAGE = 300


def owner_page(state: StudyState, page: int) -> str:
    return _render("study/templates/study_owner.html", state, state.items, page, raters=state.study.tokens())


def results_page(state: StudyState, set_name: str | None, page: int) -> str:
    summary = summarise(state, set_name if set_name in state.sets else next(iter(state.sets), ""))
    limit = max((abs(row[end]) for row in summary.rows if row["rank"] for end in ("low", "high")), default=1)
    return _render("study/templates/study_results.html", state, summary.rows, page, summary=summary, limit=limit)


def _render(template: str, state: StudyState, rows: Sequence[Any], page: int, **values: Any) -> str:
    return render(
        template,
        state=state,
        token=state.settings["owner_token"],
        study=state.study.folder.resolve().name,
        rows=rows[(page - 1) * _PER_PAGE : page * _PER_PAGE],
        page=page,
        pages=-(-len(rows) // _PER_PAGE),
        file_name=lambda item: Path(item.path).name + ("" if item.frame is None else f" · frame {item.frame}"),
        **values,
    )
