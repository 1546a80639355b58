"""The tables of an MRI evaluation, from checks of scans whose artefacts, labels and ratings are known.

A refused scan scores 0 for every artefact, and so counts as a miss.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.artefacts import ARTEFACTS
from scanworthy.mri.ratings import GOOD, POOR
from scanworthy.mri.verdict import VISIBLE
from scanworthy.stats import auc, ridge_weights, spearman, with_interval
from scanworthy.tables.splits import deal_folds

Row = dict[str, Any]
_SUBTYPES = (("nod", "drift"), ("ringing", "smooth"))
_PROBE_FOLDS = 5
_SEVERE = 0.7
FEWEST_PATIENTS = 5


@dataclass(frozen=True)
class Cases:
    rows: Sequence[Row]
    seed: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> np.ndarray:
        return np.array([row.get(column) or 0 for row in self.rows])

    def where(self, keep: Callable[[Row], object]) -> Cases:
        return Cases([row for row in self.rows if keep(row)], self.seed)

    def of(self, *tests: str, having: str = "test") -> Cases:
        return self.where(lambda row: row["test"] in tests and row.get(having) is not None)

    def added(self, *names: str, severity: float | None = None) -> Cases:
        return self.where(lambda row: row["added"] in names and severity in (None, row.get("severity")))

    def figure(self, name: str, function: Callable[..., float], *columns: np.ndarray) -> Row:
        """A function of some columns, with its interval; but a bootstrap of few or like cases gives none."""
        value, low, high = with_interval(lambda rows: function(*(c[rows] for c in columns)), self["patient"], self.seed)
        is_known = len(set(self["patient"])) >= FEWEST_PATIENTS and low < high
        return {name: value, f"{name}_low": low if is_known else np.nan, f"{name}_high": high if is_known else np.nan}

    def mean(self, name: str, values: np.ndarray) -> Row:
        return self.figure(name, np.mean, values)


def segmentation(cases: Cases) -> list[Row]:
    rows = []
    for name, tests in (("as scanned", ["clean"]), ("corrupted", ["single"]), ("both", ["clean", "single"])):
        if own := cases.of(*tests, having="dice"):
            bounded = own.of(*tests, having="gm_ml_low")
            covered = (bounded["gm_ml_low"] <= bounded["true_ml"]) & (bounded["true_ml"] <= bounded["gm_ml_high"])
            widths = bounded["gm_ml_high"] / bounded["gm_ml"] - 1
            rows.append(
                {"scans": name, "judged": len(own)}
                | own.mean("dice", own["dice"])
                | own.mean("error_of_expected_dice", np.abs(own["dice"] - own["expected_dice"]))
                | bounded.mean("interval_holds", covered)
                | {"interval_half_width": float(np.median(widths)) if bounded else np.nan}
            )
    return rows


def uncertainty(cases: Cases) -> list[Row]:
    owns = {
        name: cases.of("clean", "single", having="dice").of("clean", "single", having=name)
        for name in ("expected_dice", "quality", "snr", "cnr")
    }
    return [
        {"measure": name} | own.figure("spearman_with_dice", spearman, own["dice"], own[name])
        for name, own in owns.items()
        if own
    ]


def detection(cases: Cases, names: Sequence[str] = ARTEFACTS) -> list[Row]:
    pool = cases.of("clean", "single")
    rows: list[Row] = []
    for name in names:
        own = pool.added(name)
        rows.append(
            {"artefact": name}
            | pool.figure("auc", auc, pool["added"] == name, pool[name])
            | own.mean("named", np.array([row["main_artefact"] == name for row in own.rows]))
        )
    return [
        *rows,
        {"artefact": "mean"} | {key: float(sum(row[key] for row in rows) / len(rows)) for key in ("auc", "named")},
    ]


def confusion(cases: Cases) -> list[Row]:
    pairs = [(row["added"], row["main_artefact"] or "unsupported") for row in cases.of("clean", "single").rows]
    names = (*ARTEFACTS, "none")
    return [
        {"added": added} | {named: pairs.count((added, named)) for named in (*names, "unsupported")} for added in names
    ]


def response(cases: Cases) -> list[Row]:
    swept, rows = cases.of("sweep"), []
    for name, severity in sorted({(row["added"], row["severity"]) for row in swept.rows}):
        own = swept.added(name, severity=severity)
        rows.append(
            {"artefact": name, "severity": severity}
            | own.mean("score", own[name])
            | own.mean("quality", own["quality"])
        )
    return rows


def verdicts(cases: Cases) -> list[Row]:
    clean, rated = cases.of("clean"), cases.of("clean", having="rating")
    groups = {
        "as scanned": clean,
        "rated 3 or more": rated.where(lambda row: row["rating"] >= GOOD - 1e-9),
        "rated under 2.5": rated.where(lambda row: row["rating"] < POOR),
        f"an artefact of {_SEVERE} or more": cases.of("single", "sweep").where(lambda row: row["severity"] >= _SEVERE),
    }
    return [
        {"scans": name, "count": len(own)}
        | own.mean("pass", own["verdict"] == "pass")
        | {verdict: float(np.mean(own["verdict"] == verdict)) for verdict in ("review", "fail", "unsupported")}
        for name, own in groups.items()
        if own
    ]


def pairs(cases: Cases) -> list[Row]:
    own = cases.of("pair")
    sets = [({n for n in ARTEFACTS if (row[n] or 0) >= VISIBLE}, set(row["added"].split())) for row in own.rows]
    both, quiet = np.array([[shown >= added, shown <= added] for shown, added in sets]).reshape(-1, 2).T
    return [{"cases": len(own)} | own.mean("both_visible", both) | own.mean("the_rest_quiet", quiet)]


def ratings(cases: Cases) -> list[Row]:
    own = cases.of("clean", having="rating").of("clean", having="quality")
    return [
        {"measure": name, "scans": len(own)}
        | own.figure("spearman", spearman, own["rating"], own[name])
        | own.figure("auc_under_2.5", auc, own["rating"] < POOR, -own[name])
        for name in (("quality", "expected_dice") if len(own) >= FEWEST_PATIENTS else ())
    ]


def subtypes(cases: Cases) -> list[Row]:
    """A ridge probe of the model's features, cross-validated by patient."""
    rows = []
    for first, second in _SUBTYPES:
        own = cases.of("subtype", having="features").added(first, second)
        patients = np.unique(own["patient"], return_inverse=True)[1]
        if len(set(patients)) < _PROBE_FOLDS:
            continue
        features, is_first, said = own["features"], own["added"] == first, np.zeros(len(own))
        folds = deal_folds(patients, is_first, _PROBE_FOLDS, cases.seed)
        for inside in (folds == fold for fold in range(_PROBE_FOLDS)):
            x = (features - features[~inside].mean(axis=0)) / (features[~inside].std(axis=0) + 1e-3)
            said[inside] = x[inside] @ ridge_weights(x[~inside], is_first[~inside], 0.3 * x.shape[1])
        rows.append({"kinds": f"{first} or {second}", "cases": len(own)} | own.figure("auc", auc, is_first, said))
    return rows
