"""`rank evaluate`: every method on the same features and folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scanworthy.batch.workers import Workers
from scanworthy.errors import InputError
from scanworthy.images.frames.frame import Crop
from scanworthy.progress import say
from scanworthy.rank import metrics
from scanworthy.rank.encoder import Encoder, VolumeEncoder
from scanworthy.rank.evaluation import experiments, findings
from scanworthy.rank.evaluation.experiments import Experiment
from scanworthy.rank.labels import Example
from scanworthy.rank.training import validation
from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.features import check_labels, check_patients, encode
from scanworthy.rank.training.methods import DEFAULT, METHODS, NEEDS_LADDERS, PUBLISHED
from scanworthy.rank.training.validation import HeldOut
from scanworthy.reports import figures
from scanworthy.reports.evaluation import Section, claim, write_evaluation
from scanworthy.reports.thumbnails import thumbnails
from scanworthy.tables.patients import held_out_unit

_TITLE = "Which method to trust, and how far"
_TABLES = (
    "cross_validation",
    "test",
    "seeds",
    "raters",
    "learning_curve",
    "calibration",
    "reliability",
    "anchors",
    "predictions",
)
_SEEDED = (DEFAULT, "orbnet", PUBLISHED)
_SHARES = (0.125, 0.25, 0.5)
_DEALS_FOR_GAIN = 4
_SMALL_GAIN = 0.02
_FEWEST_PATIENTS = 5
_DISAGREEMENTS = 6


@dataclass(frozen=True)
class Labelled:
    """`crop` is still to be applied to the examples' pictures."""

    examples: Sequence[Example]
    source: Path
    crop: Crop | None


def evaluate(
    labels: Labelled,
    test: Labelled | None,
    out: Path,
    *,
    methods: Sequence[str] = (),
    folds: int = 10,
    seeds: int = 3,
    load_encoders: Callable[[], Sequence[Encoder]],
    seed: int = 0,
    jobs: int | None = None,
) -> str:
    """Write the tables and the page, and return the finding in a sentence."""
    outputs = claim(out, "rank evaluate", _TITLE, _TABLES)
    check_labels(labels.examples, labels.source, folds)
    unit, encoders = held_out_unit([example.stated_patient for example in labels.examples]), load_encoders()
    pictures = not isinstance(encoders[0], VolumeEncoder)
    chosen = [m for m in dict.fromkeys([DEFAULT, *(methods or METHODS)]) if pictures or m != NEEDS_LADDERS]
    parts = [(labels.examples, labels.crop), *([(test.examples, test.crop)] if test else [])]
    whole, taken = encode(parts, encoders, NEEDS_LADDERS in chosen)
    tested = np.array([part > 0 for part, _ in taken])
    data, examples = whole[~tested], [example for part, example in taken if not part]
    check_patients(data.patients, labels.source, max(folds, _FEWEST_PATIENTS))
    if not test:
        tested = data.folds(_FEWEST_PATIENTS, seed + seeds) == 0
    elif (shared := tested & np.isin(whole.groups, data.groups)).any():
        path = taken[int(shared.argmax())][1].path
        raise InputError(test.source, f"{path} is of a patient or picture in {labels.source}; keep them apart.")

    dealt = [data.folds(folds, seed + offset) for offset in range(max(seeds, _DEALS_FOR_GAIN))]
    plan = {("folds", m, 0.0): Experiment(m, data, dealt[0], seed) for m in chosen}
    plan |= {("test", m, 0.0): Experiment(m, whole, tested - 1, seed) for m in chosen}
    for method in (m for m in _SEEDED if m in chosen):
        plan |= {("folds", method, n): Experiment(method, data, dealt[n], seed + n) for n in range(1, seeds)}
    for method in (m for m in (DEFAULT, "ridge") if m in chosen):
        plan |= {("share", method, share): replace(plan["folds", method, 0], share=share) for share in _SHARES}
    for n in range(_DEALS_FOR_GAIN):
        plan["folds", DEFAULT, n] = Experiment(DEFAULT, data, dealt[n], seed + n)
        plan["half", DEFAULT, n] = replace(plan["folds", DEFAULT, n], share=0.5)
    done = experiments.run(plan, Workers(jobs))

    say("Measuring")
    unseen, on_test = ({m: done[kind, m, 0] for m in chosen} for kind in ("folds", "test"))
    sets = sorted({example.set for _, example in taken})
    table = findings.cross_validation(data, unseen, sets, seed)
    halves, wholes = ([done[kind, DEFAULT, n] for n in range(_DEALS_FOR_GAIN)] for kind in ("half", "folds"))
    more_labels = _more_labels(*findings.gain(data, halves, wholes, seed))
    sections = [
        Section(
            "cross_validation",
            f"{folds}-fold cross-validation",
            f"Folds are of {unit}, and every method is tuned inside its training folds. Spearman's correlation is of "
            "all the folds together, within each set. Where the default's lead has 0 in its interval, this data "
            "cannot tell the two apart.",
            table,
        ),
        _test_section(whole[tested], on_test, test is not None, unit, seed),
        _seeds_section(data, {m: [done["folds", m, n] for n in range(seeds)] for m in _SEEDED if m in chosen}),
        _raters_section(data, seed),
        _curve_section(
            data, [(plan[key], done[key]) for key in plan if key[0] == "share"], plan, unseen, more_labels, seed
        ),
        *_calibration_sections(data, unseen, dealt[0]),
        _anchors_section(data, unseen[DEFAULT], whole[tested], on_test),
        _predictions_section(data, examples, unseen, labels.crop, pictures),
    ]
    finding = _finding(table, unit)
    whose = f" of {data.patients} patients" if unit == "patients" else ", which do not all name their patient"
    sources = " or ".join(encoder.name for encoder in encoders) + ", whichever suits the training folds" * len(
        encoders[1:]
    )
    write_evaluation(
        _TITLE, [finding, more_labels, f"{len(data)} images{whose}, with features from {sources}."], sections, outputs
    )
    return f"{finding} {more_labels}"


def _finding(table: Sequence[findings.Row], unit: str) -> str:
    best, default = table[0], next(row for row in table if row["method"] == DEFAULT)
    text = "The default ({method}) reaches a Spearman of {spearman:.2f} ({spearman_low:.2f} to {spearman_high:.2f})"
    if not default["spearman_low"] > 0 and not best["spearman_low"] > 0:
        return text.format(**default) + f" on held-out {unit}. That is no better than chance, and nor is any method."
    if best is default:
        return text.format(**default) + f" on held-out {unit}, and no other method is ahead."
    sureness = "clearly" if best["lead_of_default_high"] < 0 else "though within chance"
    return (
        text.format(**default)
        + f" on held-out {unit}. {best['method']} is ahead at {best['spearman']:.2f}, {sureness}."
    )


def _more_labels(gain: float, low: float, high: float) -> str:
    answer = "No, or hardly" if high < _SMALL_GAIN else "Yes" if low > 0 else "This data cannot tell"
    return (
        f"Would more labels help? {answer}: the last doubling moved Spearman by {gain:+.3f} "
        f"({low:+.3f} to {high:+.3f}), and the next usually adds less."
    )


def _test_section(data: Dataset, results: dict[str, HeldOut], given: bool, unit: str, seed: int) -> Section:
    rows = [
        {"method": method}
        | {k: v for name in metrics.METRICS for k, v in findings.measured(name, data, held.scores, seed).items()}
        for method, held in results.items()
    ]
    source = "of --test" if given else f"of a fifth of the {unit}. Give labels that you trust more with --test"
    note = f"The paper's six metrics, on the {len(data)} images {source}. NDCG's gain is the label's percentile."
    return Section("test", "Test set", note, rows)


def _seeds_section(data: Dataset, runs: dict[str, list[HeldOut]]) -> Section:
    rows = []
    for method, repeats in runs.items():
        pooled = [metrics.within(metrics.spearman, data.percentiles, held.scores, data.sets) for held in repeats]
        row = {"method": method, "seeds": len(repeats), "spearman_mean": float(np.mean(pooled))}
        row["spearman_sd"] = float(np.std(pooled, ddof=1)) if len(pooled) > 1 else np.nan
        rows.append(
            row | findings.mean_and_deviation(np.concatenate([findings.by_fold(data, held) for held in repeats]))
        )
    note = "Each seed deals new folds and starts new weights. The last two columns are the paper's: over every fit."
    return Section("seeds", "Spread over seeds", note, rows)


def _raters_section(data: Dataset, seed: int) -> Section:
    if rows := findings.raters(data, seed):
        note = "No model can be expected above the ceiling, since the labels themselves are noisy."
    else:
        note = "Unknown: no two raters labelled the same images. Add a `rater` column with a second opinion on some."
    return Section("raters", "The raters' own agreement", note, rows)


def _curve_section(
    data: Dataset,
    partial: Sequence[tuple[Experiment, HeldOut]],
    plan: dict[tuple[str, str, float], Experiment],
    unseen: dict[str, HeldOut],
    note: str,
    seed: int,
) -> Section:
    whole = [(plan["folds", method, 0], unseen[method]) for method in dict.fromkeys(one.method for one, _ in partial)]
    rows: list[findings.Row] = [
        {"method": one.method, "training_images": len(one.training_rows(0))}
        | findings.measured("spearman", data, held.scores, seed)
        for one, held in [*partial, *whole]
    ]
    figure = figures.curves(rows, "method", "training_images", "spearman")
    return Section("learning_curve", "Would more labels help?", note, rows, figure, show_rows=False)


def _calibration_sections(data: Dataset, unseen: dict[str, HeldOut], folds: np.ndarray) -> list[Section]:
    rows, points = findings.calibration(data, unseen, folds)
    shown = [
        point | {"line": f"{point['figure']}, {point['method']}"}
        for point in points
        if point["method"] in (DEFAULT, PUBLISHED)
    ]
    note = (
        "On pairs that one rater labelled differently; lower is better. The two sources of doubt are SDs of a "
        "difference of scores: the model's own, and the raters' noise with whatever the model cannot see. "
        "The dropout columns take the raw share of passes for a chance, as the paper does."
    )
    figure = figures.curves(shown, "line", "chance_given", "share_preferred", diagonal=True) if shown else None
    return [
        Section("calibration", "Is p_a_better the chance that a rater prefers A?", note, rows),
        Section(
            "reliability", "Reliability", "A calibrated chance lies on the diagonal.", points, figure, show_rows=False
        ),
    ]


def _anchors_section(data: Dataset, unseen: HeldOut, test: Dataset, results: dict[str, HeldOut]) -> Section:
    noise = validation.fit_rater_noise(
        *validation.leads(unseen, *validation.preferences(data, unseen.folds)), data.patients
    )
    rows = findings.anchors(test, results[DEFAULT], results[PUBLISHED], noise) if PUBLISHED in results else []
    note = f"How sure it is that the anchor is the better image, on the test set. This needs the method {PUBLISHED}."
    return Section(
        "anchors", "An anchor against queries", note, rows, figures.anchors(rows) if rows else None, show_rows=False
    )


def _predictions_section(
    data: Dataset, examples: Sequence[Example], unseen: dict[str, HeldOut], crop: Crop | None, draw: bool
) -> Section:
    rows = [
        {"image": e.name or str(e.path), "frame": "" if e.frame is None else e.frame, "set": e.set}
        | {"fold": int(unseen[DEFAULT].folds[index]), "label_percentile": e.percentile}
        | {method: float(held.scores[index]) for method, held in unseen.items()}
        for index, e in enumerate(examples)
    ]
    order = np.argsort(unseen[DEFAULT].scores - data.percentiles)
    # One picture from each patient, since a clip's frames would repeat each other.
    ends = [
        end[np.sort(np.unique(data.groups[end], return_index=True)[1])][:_DISAGREEMENTS] for end in (order, order[::-1])
    ]
    places = (
        {int(index): (str(examples[index].path), rows[index]["frame"]) for index in np.concatenate(ends)}
        if draw
        else {}
    )
    drawn = thumbnails(places.values(), crop, 256)
    captions = "{0}: labelled {label_percentile:.2f}, scored {1:.2f}"
    pictures = [
        (drawn[place].url, captions.format(examples[i].name or drawn[place].name, rows[i][DEFAULT], **rows[i]))
        for i, place in places.items()
    ]
    note = "Where the default is furthest below the label, and then furthest above. The table has every held-out score."
    return Section("predictions", "The worst disagreements", note, rows, None, pictures, show_rows=False)
