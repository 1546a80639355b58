"""The two strategies, as a running study uses them."""

from collections import Counter
from typing import Protocol

import numpy as np

from scanworthy.study import adaptive, mergesort
from scanworthy.study.planner import Plan, Planner
from scanworthy.study.state import StudyState


class Strategy(Protocol):
    def next_items(self, rater: str, set_name: str) -> tuple[int, ...]:
        """What to ask now. Empty if the set is finished."""

    def left(self, rater: str, set_name: str) -> int:
        """About how many more answers are needed; 0 once more would change little or nothing."""

    def forget(self, rater: str | None = None) -> None:
        """The items changed, or a rater took an answer back."""

    def close(self) -> None: ...


class MergeSort:
    def __init__(self, state: StudyState) -> None:
        self._state = state
        self._sorts: dict[tuple[str, str], tuple[mergesort.Replay, int]] = {}

    def next_items(self, rater: str, set_name: str) -> tuple[int, ...]:
        answers = self._state.answers[rater, set_name]
        replay, learnt = self._sorts.get((rater, set_name)) or (
            self._state.sort(rater, set_name),
            len(answers),
        )
        for entry in answers[learnt:]:
            if not entry.kind:
                replay.learn(entry.items)
        self._sorts[rater, set_name] = replay, len(answers)
        return replay.question or ()

    def left(self, rater: str, set_name: str) -> int:
        usual = mergesort.usual_questions(len(self._state.sets[set_name]), self._state.settings["group_size"])
        return max(1, usual - len(self._state.answers[rater, set_name])) if self.next_items(rater, set_name) else 0

    def forget(self, rater: str | None = None) -> None:
        self._sorts = {key: sort for key, sort in self._sorts.items() if rater not in (None, key[0])}

    def close(self) -> None:
        pass


class Adaptive:
    def __init__(self, state: StudyState) -> None:
        self._state, self._planner = state, Planner(state.study.folder)
        self._plans: dict[str, dict[str, Plan]] = {}
        self._outdated: set[str] = set()
        for set_name in state.sets:
            self._planner.request(set_name)

    def next_items(self, rater: str, set_name: str) -> tuple[int, ...]:
        ids, answers = self._state.sets[set_name], self._state.answers[rater, set_name]
        plan = self._plan(rater, set_name)
        stale = not plan.pairs or len(answers) - plan.answered >= adaptive.answers_between_fits(len(ids))
        if stale or set_name in self._outdated:
            self._outdated.discard(set_name)
            self._planner.request(set_name)
        # Answers that came while the plan was being made are not in it.
        since = {frozenset(entry.items) for entry in answers[max(0, min(plan.answered, len(answers) - 1)) :]}
        while plan.pairs:
            pair = plan.pairs.pop(0)
            if frozenset(pair) not in since and self._state.exclusions.keys().isdisjoint(pair):
                return pair
        # Until a plan is ready, the two that this rater has seen least.
        seen = Counter(id for entry in answers[-len(ids) :] for id in entry.items)
        rng = np.random.default_rng([self._state.settings["seed"], len(answers), *rater.encode()])
        counts = np.array([seen.get(id, 0) for id in ids]) + rng.uniform(size=len(ids))
        return tuple(ids[index] for index in np.argpartition(counts, 1)[:2])

    def left(self, rater: str, set_name: str) -> int:
        return max(0, self._plan(rater, set_name).needed - len(self._state.answers[rater, set_name]))

    def _plan(self, rater: str, set_name: str) -> Plan:
        self._plans |= self._planner.collect()
        usual = adaptive.usual_answers(len(self._state.sets[set_name]))
        return self._plans.get(set_name, {}).get(rater) or Plan([], 0, usual)

    def forget(self, rater: str | None = None) -> None:
        self._outdated = set(self._state.sets)

    def close(self) -> None:
        self._planner.close()
