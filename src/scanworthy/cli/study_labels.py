"""A study's ranking as a ranker's training labels."""

from contextlib import closing
from pathlib import Path

import numpy as np

from scanworthy.errors import InputError
from scanworthy.rank.labels import Example, percentiles_within
from scanworthy.scaling.ranking import own_scales
from scanworthy.study.export import item_name, say_finding, summaries
from scanworthy.study.pictures import best_copy
from scanworthy.study.state import StudyState
from scanworthy.study.store import Study


def study_examples(folder: Path, only_set: str | None) -> tuple[list[Example], str | None]:
    """The pictures that the raters saw, labelled by the refit, and the crop that they were cut with."""
    with closing(Study(folder)) as study:
        state, examples = StudyState(study), []
        for summary in summaries(state, only_set):
            say_finding(summary)
            ranked = [row for row in summary.rows if row["rank"]]
            percentiles = percentiles_within(np.array([row["score"] for row in ranked]), np.zeros(len(ranked)))
            view = state.view(summary.name)
            opinions = dict(zip(view.ids, own_scales(len(view.ids), view.judgements), strict=True))
            for row, percentile in zip(ranked, percentiles, strict=True):
                item = state.items[row["id"]]
                # A volume's picture holds only some of its slices.
                path = Path(item.path) if item.is_volume else best_copy(study.pictures, item.picture)
                known = opinions[item.id], Path(item_name(item)).name, item.path
                examples.append(Example(path, None, item.patient, item.set, percentile, None, *known))
    if not examples:
        raise InputError(folder, "Nobody has answered yet, so there is no ranking to learn.")
    return examples, state.settings["crop"]
