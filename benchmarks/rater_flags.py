"""How often simulated raters are flagged, in studies where the first guesses, ranks the opposite way, or is honest."""

import argparse

import numpy as np
from annotation_effort import Panel
from printing import table

from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.posterior import scale
from scanworthy.study import adaptive, probes
from scanworthy.study.conduct import assess
from scanworthy.study.mergesort import Replay, merge_sort
from scanworthy.study.store import Entry

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--items", type=int, default=30)
parser.add_argument("--seeds", type=int, default=100)
parser.add_argument("--first-seed", type=int, default=1000)
options = parser.parse_args()
items = range(options.items)


def study(seed, raters, first, strategy):
    panel = Panel(seed, raters, len(items))
    panel.own["0"] *= {"honest": 1, "guesses": 0, "opposite": -1}[first]
    logs, judgements = {rater: [] for rater in panel.own}, []

    def ask(rater, usual):
        kind, asked = probes.probe(logs[rater], items, seed) or ("", usual())
        judgements.append(Judgement(order := panel.judge(rater, asked).order, rater))
        logs[rater].append(Entry("", rater, "order", order, kind))
        return () if kind else (order,)

    if strategy == "mergesort":
        for rater in logs:
            replay = Replay(merge_sort([panel.rng.permutation(items).tolist()], 6), [])
            while replay.question:
                replay.learn(*ask(rater, lambda replay=replay: replay.question))
    else:
        batch = 2 * adaptive.answers_between_fits(len(items))  # As when a plan is late.
        for answered in range(adaptive.usual_answers(len(items))):
            if answered % batch == 0:
                fitted = scale(len(items), judgements, seed=answered, rough=True)
                queues = {rater: adaptive.informative_pairs(fitted, rater, batch, panel.rng)[::-1] for rater in logs}
            for rater in logs:
                ask(rater, queues[rater].pop)
    flagged = assess(logs, list(logs), items).flagged
    return [rater in flagged for rater in logs]


rows = []
for strategy in ("adaptive", "mergesort"):
    for raters, first in ((2, "honest"), (2, "guesses"), (2, "opposite"), (3, "opposite")):
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        flags = np.array([study(seed, raters, first, strategy) for seed in seeds])
        shares = {"the first is flagged": flags[:, 0].mean(), "each other is": flags[:, 1:].mean()}
        rows.append({"strategy": strategy, "raters": raters, "the first": first} | shares)
table(f"{options.seeds} studies of {len(items)} images", rows)
