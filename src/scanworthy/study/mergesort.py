"""The ranking paper's strategy: order small groups, then merge them by picking the better of two."""

import itertools
import math
from collections import defaultdict
from collections.abc import Generator, Sequence, Set

type Question = tuple[int, ...]
# Yields items to put in order, is sent them best first, and returns all the items best first.
type Sort = Generator[Question, Sequence[int], list[int]]


def merge_sort(batches: Sequence[Sequence[int]], group_size: int, excluded: Set[int] = frozenset()) -> Sort:
    """Each batch is sorted and then merged with those before it, so adding one repeats no question.

    Groups are cut before `excluded` items leave them, so an exclusion disturbs no other group.
    """
    ranking: list[int] = []
    for batch in batches:
        runs = []
        for start in range(0, len(batch), group_size):
            group = tuple(item for item in batch[start : start + group_size] if item not in excluded)
            runs.append(list((yield group) if len(group) > 1 else group))
        ranking = yield from _merge(ranking, (yield from _merge_all(runs)))
    return ranking


def _merge_all(runs: list[list[int]]) -> Sort:
    if len(runs) < 2:
        return runs[0] if runs else []
    left = yield from _merge_all(runs[: len(runs) // 2])
    return (yield from _merge(left, (yield from _merge_all(runs[len(runs) // 2 :]))))


def _merge(left: list[int], right: list[int]) -> Sort:
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        merged.append((yield (left[i], right[j]))[0])
        i, j = (i + 1, j) if merged[-1] == left[i] else (i, j + 1)
    return merged + left[i:] + right[j:]


class Replay:
    """A sort carried forward by one rater's answers. `question` is None once `ranking` is complete."""

    def __init__(self, sort: Sort, answers: Sequence[Sequence[int]], excluded: Set[int] = frozenset()) -> None:
        self._sort, self._excluded = sort, excluded
        self._known: dict[frozenset[int], Sequence[int]] = {}
        self._beaten: dict[int, set[int]] = defaultdict(set)
        self.question: Question | None = None
        self.ranking: list[int] = []
        self._resume(None)
        self.learn(*answers)

    def learn(self, *orders: Sequence[int]) -> None:
        for order in orders:
            kept = [item for item in order if item not in self._excluded]
            self._known[frozenset(kept)] = kept
            for better, worse in itertools.pairwise(order):
                self._beaten[better].add(worse)
        while self.question and (known := self._known.get(frozenset(self.question)) or self._implied(self.question)):
            self._resume(known)

    def _implied(self, question: Question) -> Sequence[int] | None:
        """A over B, if A was put over an item that has since been excluded, and that one over B."""
        for better, worse in (question, question[::-1]) if self._excluded and len(question) == 2 else ():
            reached, newest = {better}, {better}
            while newest := set().union(*(self._beaten[item] for item in newest)) - reached:
                reached |= newest
            if worse in reached:
                return better, worse
        return None

    def _resume(self, order: Sequence[int] | None) -> None:
        try:
            self.question = next(self._sort) if order is None else self._sort.send(order)
        except StopIteration as end:
            self.question, self.ranking = None, end.value


def usual_questions(count: int, group_size: int) -> int:
    groups = math.ceil(count / group_size)
    return groups + round(0.97 * count * math.log2(max(1, groups)))
