"""`rank scale`: a table of comparisons in, a table of scores out."""

from pathlib import Path

from scanworthy.scaling.judgements import from_pair_rows
from scanworthy.scaling.ranking import SCORE_COLUMNS, UNLISTED_SCORES, best_first, rank, say_warnings
from scanworthy.tables.reading import Row
from scanworthy.tables.sets import by_set, read_rows
from scanworthy.tables.writing import claim_table, write_table


def scale_table(table: Path, out: Path, only_set: str | None, seed: int) -> None:
    def named(row: Row, column: str) -> str:
        if not row.cells[column]:
            raise row.error(f"`{column}` is empty; fill it in or delete the row.")
        return row.cells[column]

    outputs = claim_table(out, "rank scale", UNLISTED_SCORES)
    rows = []
    for name, same_set in by_set(read_rows(table, ("better", "worse")), only_set).items():
        items, judgements = from_pair_rows(same_set, named)
        ranking = rank(len(items), judgements, seed=seed)
        say_warnings(name, ranking.warnings)
        rows += best_first([row | {"item": item, "set": name} for item, row in zip(items, ranking.rows, strict=True)])
    with outputs.writing(out.name) as path:
        write_table(path, SCORE_COLUMNS, rows)
