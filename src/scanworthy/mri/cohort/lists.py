"""What a review gives: the decisions, the scans to keep and to exclude, and ratings to learn from."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mean

from scanworthy.files import real_path
from scanworthy.mri.cohort.decisions import COLUMNS, Decision
from scanworthy.mri.cohort.layout import DECISIONS, EXCLUDE, KEEP, RATINGS, UNSETTLED, Layout
from scanworthy.mri.cohort.sites import Row
from scanworthy.tables.writing import write_table

Decisions = Mapping[str, Mapping[str, Decision]]
Places = Callable[[Row], Iterable[Path]]
_LISTED = ("path", "series", "scan_id", "verdict", "decision", "best_run")
_LIST_OF = {"accept": KEEP, "pass": KEEP, "reject": EXCLUDE, "fail": EXCLUDE}
_RATING_OF = {"reject": 1, "unsure": 2.5, "accept": 4}


def write_lists(layout: Layout, rows: Sequence[Row], decisions: Decisions, places: Places) -> None:
    def write(name: str, columns: Sequence[str], listed: Iterable[Row]) -> None:
        with layout.outputs.writing(name) as path:
            write_table(path, columns, listed)

    paths = {row["scan_id"]: row["path"] for row in reversed(rows)}
    made = (vars(one) | {"path": paths.get(id, one.path)} for id, own in decisions.items() for one in own.values())
    write(DECISIONS, COLUMNS, sorted(made, key=lambda one: (one["path"], one["reviewer"])))
    for name in (KEEP, EXCLUDE, UNSETTLED):
        write(
            name, _LISTED, (row for row in rows if _LIST_OF.get(row["decision"] or row["verdict"], UNSETTLED) == name)
        )
    ratings = _ratings(rows, decisions, places, (layout.root / RATINGS).parent)
    write(RATINGS, ("image", "patient", "mean_rating", "score"), ratings)


def _ratings(rows: Sequence[Row], decisions: Decisions, places: Places, folder: Path) -> Iterator[Row]:
    """Of the decided scans that were judged. A table cannot name one of several series in a folder."""
    series_in, done = Counter(row["path"] for row in rows), set()
    for row in rows:
        if (
            row["decision"]
            and row["quality"] is not None
            and series_in[row["path"]] == 1
            and row["scan_id"] not in done
        ):
            done.add(row["scan_id"])
            within = real_path(next(filter(Path.exists, places(row)), Path(row["about"]["file"])).parent)
            image = within if row["about"]["is_folder"] else within / Path(row["about"]["file"]).name
            rating = round(mean(_RATING_OF[one.decision] for one in decisions[row["scan_id"]].values()), 3)
            yield {
                "image": os.path.relpath(image, real_path(folder)) if image.drive == folder.drive else image,
                "patient": row["about"]["participant"] or row["scan_id"],
                "mean_rating": rating,
                "score": rating,
            }
