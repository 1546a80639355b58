"""The tables of an evaluation, from held-out scores."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special, stats

from scanworthy.rank import metrics
from scanworthy.rank.preference import dropout_share, log_odds
from scanworthy.rank.training import validation
from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.validation import HeldOut
from scanworthy.stats import ends, pearson, resamples, spearman, with_interval

Row = dict[str, Any]
_FEWEST_SHARED = 8
_QUERIES, _ANCHORS = 60, 7


def named(name: str, figures: Sequence[float]) -> Row:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))


def measured(name: str, data: Dataset, scores: np.ndarray, seed: int) -> Row:
    """One of the metrics, with its interval."""
    return named(name, validation.measure(metrics.METRICS[name], data, scores, seed))


def gain(data: Dataset, halves: Sequence[HeldOut], wholes: Sequence[HeldOut], seed: int) -> tuple[float, float, float]:
    """What the last doubling of labels added to Spearman, over several deals, with its 95% interval.

    That takes in both which patients there are, and which of them a half happens to hold.
    """

    def gains(rows: np.ndarray) -> np.ndarray:
        figures = [
            metrics.within(spearman, data.percentiles[rows], h.scores[rows], data.sets[rows])
            for h in (*halves, *wholes)
        ]
        return np.subtract(figures[len(halves) :], figures[: len(halves)])

    each = gains(np.arange(len(data)))
    by_patients = np.nanstd([gains(rows).mean() for rows in resamples(data.groups, seed)])
    margin = 1.96 * np.hypot(by_patients, each.std(ddof=1) / len(each) ** 0.5)
    return float(each.mean()), float(each.mean() - margin), float(each.mean() + margin)


def by_fold(data: Dataset, held_out: HeldOut) -> np.ndarray:
    """Spearman's correlation in each fold that has one."""
    parts = (held_out.folds == fold for fold in np.unique(held_out.folds))
    figures = np.array([metrics.within(spearman, data.percentiles[r], held_out.scores[r], data.sets[r]) for r in parts])
    return figures[~np.isnan(figures)]


def mean_and_deviation(figures: np.ndarray) -> Row:
    return {
        "fold_mean": float(figures.mean()) if figures.size else np.nan,
        "fold_sd": float(figures.std(ddof=1)) if figures.size > 1 else np.nan,
    }


def cross_validation(data: Dataset, results: Mapping[str, HeldOut], sets: Sequence[str], seed: int) -> list[Row]:
    """Best first. The lead is that of the first method of `results`, on the same patients."""
    samples = [np.arange(len(data)), *resamples(data.groups, seed)]
    draws = {
        method: np.array([metrics.within(spearman, data.percentiles[r], held.scores[r], data.sets[r]) for r in samples])
        for method, held in results.items()
    }
    rows = []
    for method, held in results.items():
        own, lead = draws[method], next(iter(draws.values())) - draws[method]
        row = {"method": method} | named("spearman", (own[0], *ends(own[1:]))) | mean_and_deviation(by_fold(data, held))
        row |= named("lead_of_default", (lead[0], *ends(lead[1:])))
        row |= {
            n: metrics.within(metrics.METRICS[n], data.percentiles, held.scores, data.sets)
            for n in ("pair_accuracy", "pearson", "kendall")
        }
        for number, name in enumerate(sets) if len(sets) > 1 else ():
            row[f"spearman in {name}"] = spearman(
                data.percentiles[data.sets == number], held.scores[data.sets == number]
            )
        rows.append(row)
    return sorted(rows, key=lambda row: -np.nan_to_num(row["spearman"]))


def calibration(data: Dataset, results: Mapping[str, HeldOut], folds: np.ndarray) -> tuple[list[Row], list[Row]]:
    """A row for each method, and the points of the reliability diagram. Each fold is calibrated on the others."""
    better, worse = validation.preferences(data, folds)
    rows, points = [], []
    for method, held in results.items() if better.size else ():
        (lead, doubt), chances = validation.leads(held, better, worse), np.zeros(len(better))
        for inside in (folds[better] == fold for fold in np.unique(folds)):
            noise = validation.fit_rater_noise(lead[~inside][::3], doubt[~inside][::3], data.patients)
            chances[inside] = special.expit(log_odds(lead[inside], doubt[inside], noise))
        row = {"method": method, "model_doubt": float(np.sqrt(np.mean(doubt**2)))}
        row["rater_noise"] = validation.fit_rater_noise(lead, doubt, data.patients)
        shares = dropout_share(held.passes[better] - held.passes[worse])
        for prefix, figure, said in (("", "p_a_better", chances), ("dropout_", "mc_dropout_share", shares)):
            row |= {
                f"{prefix}calibration_error": metrics.calibration_error(said),
                f"{prefix}log_loss": metrics.log_loss(said),
            }
            points += [
                {"method": method, "figure": figure, "chance_given": x, "share_preferred": y, "share_of_pairs": weight}
                for x, y, weight in zip(*metrics.reliability(said), strict=True)
            ]
        rows.append(row)
    return sorted(rows, key=lambda row: row["log_loss"]), points


def raters(data: Dataset, seed: int) -> list[Row]:
    """Nothing unless two raters labelled the same images."""
    labelled = ~np.isnan(data.opinions)
    cells = [
        (a, b, shared)
        for a, b in itertools.combinations(range(labelled.shape[1]), 2)
        for number in np.unique(data.sets)
        if (shared := labelled[:, a] & labelled[:, b] & (data.sets == number)).sum() >= _FEWEST_SHARED
    ]

    def agreement(rows: np.ndarray, normal: bool = False) -> float:
        found = []
        for a, b, shared in cells:
            ranks = stats.rankdata(data.opinions[rows[shared[rows]]][:, [a, b]], axis=0)
            figure = pearson(*(special.ndtri(ranks / (len(ranks) + 1)) if normal else ranks).T)
            found.append((0, 0) if np.isnan(figure) else (figure * len(ranks), len(ranks)))
        total, weight = np.sum(found, axis=0)
        return float(total / weight) if weight else np.nan

    if not cells:
        return []
    between = np.array(with_interval(agreement, data.groups, seed))
    signal = np.clip(with_interval(lambda rows: agreement(rows, normal=True), data.groups, seed), 0.01, 1)
    count, shared_part = labelled.sum(axis=1).mean(), between.clip(0)
    figures = {
        "Spearman between two raters": between,
        "ceiling: Spearman of true quality with these labels": np.sqrt(
            count * shared_part / (1 + (count - 1) * shared_part)
        ),
        "one rater's noise, where quality varies by 1": np.sqrt(1 / signal - 1)[[0, 2, 1]],
    }
    return [{"figure": name} | named("value", values.tolist()) for name, values in figures.items()]


def anchors(data: Dataset, default: HeldOut, published: HeldOut, rater_noise: float) -> list[Row]:
    """Some anchors against queries from best to worst, in the largest set."""
    rows = np.flatnonzero(data.sets == np.bincount(data.sets).argmax())
    rows = rows[np.lexsort((np.random.default_rng(0).uniform(size=len(rows)), -data.percentiles[rows]))]
    queries = rows[np.unique(np.linspace(0, len(rows) - 1, _QUERIES).round().astype(int))]
    predicted, table = stats.rankdata(-default.scores[queries], "ordinal"), []
    for place in np.unique(np.linspace(0, len(queries) - 1, _ANCHORS).round().astype(int)).tolist():
        anchor = np.full(len(queries), queries[place])
        chances = special.expit(log_odds(*validation.leads(default, anchor, queries), rater_noise))
        shares = dropout_share(published.passes[anchor] - published.passes[queries])
        table += [
            {"anchor_place": place + 1, "query_place": index + 1, "predicted_place": int(predicted[index])}
            | {"orbnet_mc_dropout_share": float(shares[index]), "p_a_better": float(chances[index])}
            for index in range(len(queries))
            if index != place
        ]
    return table
