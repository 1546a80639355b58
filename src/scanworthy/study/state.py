"""What a study's log adds up to."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds

from scanworthy.scaling.judgements import Judgement
from scanworthy.study.mergesort import Replay, merge_sort
from scanworthy.study.store import Entry, Study

_FEATURE_COMPONENTS = 32


@dataclass(frozen=True, eq=False)
class SetView:
    """A set ready for scaling: judgements and features index `ids`, its items that are not excluded."""

    ids: list[int]
    judgements: list[Judgement]
    features: np.ndarray | None


class StudyState:
    """The entries that still stand: each rater's `history`, their `answers` by set, and the `exclusions`.

    A rater and the owner can both exclude an item. `exclusions` has the later of their entries.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        self._components: dict[str, tuple[list[str], np.ndarray]] = {}
        self.reload()

    def reload(self) -> None:
        self.history: dict[str, list[Entry]] = defaultdict(list)
        self.answers: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self.exclusions: dict[int, Entry] = {}
        self.excluding: dict[int, list[Entry]] = defaultdict(list)
        self._by_id: dict[int, Entry] = {}
        self._last_id = 0
        self.reload_items()
        self.catch_up()

    def reload_items(self) -> None:
        self.settings, self.items = self.study.settings(), self.study.items()
        self.raters = list(self.study.tokens())
        self._sets: dict[str, list[int]] | None = None

    def catch_up(self) -> None:
        for entry in self.study.log(self._last_id):
            self._last_id = entry.id
            if entry.action == "undo":
                self._withdraw(self._by_id.pop(entry.undoes or 0))
                continue
            if max(entry.items) >= len(self.items):
                self.reload_items()
            self._by_id[entry.id] = entry
            self.history[entry.rater].append(entry)
            if entry.action == "exclude":
                self.excluding[entry.items[0]].append(entry)
                self.exclusions[entry.items[0]], self._sets = entry, None
            else:
                self.answers[entry.rater, self.items[entry.items[0]].set].append(entry)

    def _withdraw(self, entry: Entry) -> None:
        if entry.action == "exclude":
            (others := self.excluding[id := entry.items[0]]).remove(entry)
            del self.exclusions[id]
            self.exclusions |= {id: others[-1]} if others else {}
            self.history[entry.rater].remove(entry)
            self._sets = None
        else:  # Only a rater's latest answer can be undone.
            self.history[entry.rater].pop()
            self.answers[entry.rater, self.items[entry.items[0]].set].pop()

    @property
    def sets(self) -> dict[str, list[int]]:
        """The ids of each set's items that are not excluded."""
        if self._sets is None:
            self._sets = {}
            for item in self.items:
                if item.id not in self.exclusions:
                    self._sets.setdefault(item.set, []).append(item.id)
        return self._sets

    def standing(self) -> list[Entry]:
        """Every answer that was not undone, in the order given, of the raters who were not removed."""
        raters = set(self.raters)
        return [entry for entry in self._by_id.values() if entry.action != "exclude" and entry.rater in raters]

    def answered(self, rater: str) -> int:
        return sum(len(self.answers[rater, name]) for name in self.sets)

    def view(self, set_name: str) -> SetView:
        ids = self.sets.get(set_name, [])
        places = {id: place for place, id in enumerate(ids)}
        judgements = [
            Judgement(order, entry.rater, entry.action == "tie")
            for entry in self.standing()
            if len(order := tuple(places[id] for id in entry.items if id in places)) > 1
        ]
        guided = self.settings["encoder"] and len(ids) > 2 * _FEATURE_COMPONENTS
        return SetView(ids, judgements, self._features(set_name, ids) if guided else None)

    def _features(self, set_name: str, ids: list[int]) -> np.ndarray:
        """Kept between refits, which they would outweigh. A new crop renames the pictures."""
        pictures = [self.settings.get("features_version", ""), *(self.items[id].picture for id in ids)]
        if set_name not in self._components or self._components[set_name][0] != pictures:
            self._components[set_name] = pictures, _leading_components(self.study.features(ids))
        return self._components[set_name][1]

    def sort(self, rater: str, set_name: str) -> Replay:
        """The rater's merge sort of a set, as far as they have got. Each rater starts from an order of their own."""
        batches = defaultdict(list)
        for item in self.items:
            if item.set == set_name:
                batches[item.batch].append(item.id)
        shuffled = [
            np.random.default_rng([self.settings["seed"], batch, *rater.encode()]).permutation(ids).tolist()
            for batch, ids in sorted(batches.items())
        ]
        excluded = frozenset(self.exclusions)
        answers = [entry.items for entry in self.answers[rater, set_name] if not entry.kind]
        return Replay(merge_sort(shuffled, self.settings["group_size"], excluded), answers, excluded)


def _leading_components(features: np.ndarray) -> np.ndarray:
    """Hundreds of raw features would be more than a study's answers can weigh."""
    standardised = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    components = standardised
    if standardised.shape[1] > _FEATURE_COMPONENTS and standardised.any():
        components = svds(standardised, _FEATURE_COMPONENTS, v0=np.cos(np.arange(min(standardised.shape))))[0]
    return components / (components.std(axis=0) + 1e-6)
