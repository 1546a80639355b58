"""What raters said, and pair tables that hold it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array, csgraph

from scanworthy.tables.reading import Row

MAX_GROUP = 12
_TIES = {"": False, "0": False, "no": False, "false": False, "1": True, "yes": True, "true": True}


@dataclass(frozen=True)
class Judgement:
    """Items by index, best first. Only a pair can be a tie."""

    order: tuple[int, ...]
    rater: str = ""
    tie: bool = False


def from_pair_rows[Key: Hashable](
    rows: Sequence[Row], identify: Callable[[Row, str], Key]
) -> tuple[list[Key], list[Judgement]]:
    """The items, as `identify` names the cell of a row, and the judgements between them.

    Consecutive rows with one `ordering` are a chain, A over B and B over C, and make one ordered group.
    """
    index: dict[Key, int] = {}
    judgements: list[Judgement] = []
    last_ordering = ""
    for row in rows:
        better, worse = (index.setdefault(identify(row, column), len(index)) for column in ("better", "worse"))
        if (tie := _TIES.get(row.cells.get("tie", "").lower())) is None:
            raise row.error(f"`tie` must be true or false, not {row.cells['tie']!r}.")
        if better == worse:
            raise row.error("it compares an image with itself.")
        if (ordering := row.cells.get("ordering", "")) and ordering == last_ordering:
            chain = judgements[-1]
            if chain.order[-1] != better or worse in chain.order or tie or chain.tie or len(chain.order) == MAX_GROUP:
                raise row.error(f"it does not continue the ordering {ordering}, a chain of up to {MAX_GROUP} items.")
            judgements[-1] = replace(chain, order=(*chain.order, worse))
        else:
            judgements.append(Judgement((better, worse), row.cells.get("rater", ""), tie))
        last_ordering = ordering
    return list(index), judgements


def components(count: int, judgements: Sequence[Judgement]) -> np.ndarray:
    """For each item, the number of the group that comparisons connect it to."""
    links = np.array([(j.order[0], other) for j in judgements for other in j.order[1:]], dtype=int).reshape(-1, 2)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]
