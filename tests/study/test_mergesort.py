import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scanworthy.study.mergesort import Replay, merge_sort


def finish(replay):
    answers = []
    while replay.question:
        answers.append(sorted(replay.question))
        replay.learn(answers[-1])
    return answers


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 40).flatmap(lambda n: st.permutations(range(n))), st.integers(2, 9), st.integers(0, 40))
def test_true_answers_sort_anything_and_additions_and_exclusions_repeat_nothing(items, size, cut):
    first = finish(Replay(merge_sort([items[:cut]], size), []))
    gone = frozenset(items[:1])
    replay = Replay(merge_sort([items[:cut], items[cut:]], size, gone), first, gone)
    assert not any(answer in first for answer in finish(replay))
    assert replay.ranking == sorted(items[1:])


def test_it_costs_what_the_paper_says():
    answers = finish(Replay(merge_sort([np.random.default_rng(0).permutation(300).tolist()], 6), []))
    assert [len(answer) for answer in answers[:51]] == [6] * 50 + [2]
    assert abs(sum(math.log2(math.factorial(len(answer))) for answer in answers) - 2070) < 50
