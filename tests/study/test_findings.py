from contextlib import closing

import numpy as np
import pytest
from studies import best_first, make_study

from scanworthy.study.export import status_lines
from scanworthy.study.session import Session


@pytest.mark.parametrize(
    ("habits", "finding"),
    [
        (["true", "true"], "The ranking is usable. The raters agree"),
        (["true", "idle"], "It is one rater's view, and nothing shows whether others would agree. b should go on."),
        (["idle"], "The ranking is not usable yet. a should go on."),
        (["true", "coin", "opposite", "true"], "consistent than guesses, and c ranks the opposite way"),
        (["true", "opposite"], "a and b rank in opposite ways"),
        (["true", "opposite", "true"], "Do not use this ranking yet: b ranks the opposite way"),
    ],
)
def test_a_study_opens_with_what_to_do(tmp_path, habits, finding):
    raters, rng = dict(zip("abcd", habits, strict=False)), np.random.default_rng(0)
    with closing(Session(study := make_study(tmp_path, 24, strategy="mergesort", raters=list(raters)))) as session:
        for rater, habit in raters.items():
            screen = session.screen(rater)
            while screen.pictures and habit != "idle":
                order = best_first(study, screen.pictures)[:: -1 if habit == "opposite" else 1]
                screen = session.answer(
                    rater, screen.question, "order", rng.permutation(order) if habit == "coin" else order, "", 1
                )
    assert finding in next(status_lines(study))
