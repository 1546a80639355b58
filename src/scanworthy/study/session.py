"""A running study: what each rater is asked, and taking each answer exactly once."""

import random
import secrets
import statistics
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scanworthy.errors import UsageError
from scanworthy.study import probes
from scanworthy.study.state import StudyState
from scanworthy.study.store import OWNER, Entry, Question, Study
from scanworthy.study.strategies import Adaptive, MergeSort, Strategy
from scanworthy.web.tokens import new_token

_ANSWERS_PER_TURN = 25  # Sets take turns, so that each has a usable ranking early.
_USUAL_SECONDS = 3.0
_LONGEST_SECONDS = 60.0


class ConflictError(Exception):
    """The question was answered another way, or is no longer the one being asked."""


@dataclass(frozen=True)
class Screen:
    """All that a rater's page is told: nothing of files, of other raters, or of which questions are hidden."""

    rater: str
    question: str
    pictures: list[str]
    set: str
    criteria: str
    answered: int
    left: int
    seconds_left: float
    can_undo: bool


class Session:
    """Safe to call from many threads. It must be the only one that logs answers."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._study, self._lock = folder, Study(folder), threading.RLock()
        self._version, self._state = self._study.version(), StudyState(self._study)
        adaptive = self._state.settings["strategy"] == "adaptive"
        self._strategy: Strategy = Adaptive(self._state) if adaptive else MergeSort(self._state)
        self._index()

    def _index(self) -> None:
        self._names = {token: name for name, token in self._study.tokens().items()}
        self._names[self._state.settings["owner_token"]] = OWNER
        self._by_picture = {item.picture: item.id for item in self._state.items}

    def close(self) -> None:
        self._strategy.close()
        self._study.close()

    @contextmanager
    def _current(self) -> Iterator[None]:
        with self._lock:
            # Another `rank annotate` may have added images or raters.
            if (version := self._study.version()) != self._version:
                self._version = version
                self._state.catch_up()
                self._reload_items()
            yield

    def _reload_items(self) -> None:
        self._state.reload_items()
        self._strategy.forget()
        self._index()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._study.transaction():
                yield
        except BaseException:
            # Memory may be ahead of a disk that refused the write.
            self._state.reload()
            self._strategy.forget()
            raise

    def holder(self, token: str) -> str | None:
        """The rater whose token this is, or OWNER, or None."""
        with self._current():
            return next(
                (n for t, n in self._names.items() if secrets.compare_digest(t.encode(), token.encode())),
                None,
            )

    def picture(self, name: str, viewer: str) -> Path | None:
        with self._current():
            id = self._by_picture.get(name)
            hidden = id is None or (id in self._state.exclusions and viewer != OWNER)
            return None if hidden else self._study.pictures / name

    def screen(self, rater: str) -> Screen:
        """The same question until it is answered, whatever the tab and across restarts."""
        with self._current():
            question = self._study.pending(rater)
            if question is None or not question.items or not self._state.exclusions.keys().isdisjoint(question.items):
                new = self._next_question(rater)
                if question is None or question.items or new.items:
                    with self._writing():
                        self._study.ask(rater, question := new)
            return self._screen(rater, question)

    def answer(self, rater: str, key: str, action: str, pictures: Sequence[str], reason: str, seconds: float) -> Screen:
        """Store an answer and the next question together. A repeat of a stored answer changes nothing."""
        with self._current():
            items = tuple(self._by_picture.get(picture, -1) for picture in pictures)
            if (stored := self._study.answer_to(key, rater)) == (action, items):
                return self.screen(rater)
            question = self._study.pending(rater)
            # A picture is unknown once it has been cropped again.
            if stored or question is None or question.key != key or -1 in items:
                raise ConflictError
            undone = self._check(rater, question, action, items, reason)
            seconds = min(seconds, _LONGEST_SECONDS)
            with self._writing():
                self._append(
                    Entry(key, rater, action, items, question.kind, reason, undone.id if undone else None, seconds)
                )
                if undone and undone.action != "exclude" and self._state.exclusions.keys().isdisjoint(undone.items):
                    question = self._shuffled(rater, undone.items, undone.kind)
                else:
                    question = self._next_question(rater)
                self._study.ask(rater, question)
            return self._screen(rater, question)

    def _check(self, rater: str, question: Question, action: str, items: tuple[int, ...], reason: str) -> Entry | None:
        """Returns the entry that an undo takes back."""
        if action == "undo" and not items and self._state.history[rater]:
            return self._state.history[rater][-1]
        if action == "exclude" and len(items) == 1 and items[0] in question.items and reason.strip():
            if items[0] in self._state.exclusions:
                raise ConflictError
            return None
        whole = bool(items) and sorted(items) == sorted(question.items)
        if whole and (action == "order" or (action == "tie" and len(items) == 2)):
            return None
        raise UsageError("That is not an answer to this question.")

    def set_excluded(self, picture: str, reason: str | None) -> None:
        """As the owner: exclude an item or, with no reason, bring it back."""
        with self._current():
            if (id := self._by_picture.get(picture)) is None:
                raise UsageError("There is no such picture.")
            earlier = list(self._state.excluding[id])
            with self._writing():
                if reason and all(entry.rater != OWNER for entry in earlier):
                    self._append(Entry(new_token(), OWNER, "exclude", (id,), reason=reason))
                for entry in () if reason else earlier:
                    self._append(Entry(new_token(), OWNER, "undo", undoes=entry.id))

    def add_rater(self, name: str) -> None:
        with self._current():
            self._study.add_rater(name)
            self._reload_items()

    def remove_rater(self, name: str) -> None:
        with self._current():
            self._study.remove_rater(name)
            self._reload_items()

    def _append(self, entry: Entry) -> None:
        exclusions = len(self._state.exclusions)
        self._study.append(entry)
        self._state.catch_up()
        if len(self._state.exclusions) != exclusions:
            self._strategy.forget()
        elif entry.action == "undo":
            self._strategy.forget(entry.rater)

    def _left(self, rater: str) -> dict[str, int]:
        return {name: self._strategy.left(rater, name) for name, ids in self._state.sets.items() if len(ids) > 1}

    def _next_question(self, rater: str) -> Question:
        state, left = self._state, self._left(rater)

        def progress(name: str) -> tuple[bool, float]:
            return not left[name], len(state.answers[rater, name]) // _ANSWERS_PER_TURN / len(state.sets[name])

        for name in sorted(left, key=progress):
            answers = state.answers[rater, name]
            finished = state.settings["strategy"] == "mergesort" and not left[name]
            if not finished and (hidden := probes.probe(answers, state.sets[name], state.settings["seed"])):
                return self._shuffled(rater, hidden[1], hidden[0])
            if items := self._strategy.next_items(rater, name):
                return self._shuffled(rater, items, "")
        return Question(new_token(), ())

    def _shuffled(self, rater: str, items: Sequence[int], kind: str) -> Question:
        sides = random.Random(f"{self._state.settings['seed']} {rater} {len(self._state.history[rater])}")
        return Question(new_token(), tuple(sides.sample(sorted(items), len(items))), kind)

    def _screen(self, rater: str, question: Question) -> Screen:
        state, left = self._state, sum(self._left(rater).values())
        recent = [entry.seconds for entry in state.history[rater][-30:] if len(entry.items) == 2]
        return Screen(
            rater=rater,
            question=question.key,
            pictures=[state.items[id].picture for id in question.items],
            set=state.items[question.items[0]].set if question.items else "",
            criteria=state.settings["criteria"],
            answered=state.answered(rater),
            left=left,
            seconds_left=left * statistics.median([*recent, _USUAL_SECONDS]),
            can_undo=bool(state.history[rater]),
        )
