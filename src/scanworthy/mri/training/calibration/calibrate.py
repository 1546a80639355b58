"""The whole calibration, in the order in which its parts depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanworthy.mri.calibration import Calibration
from scanworthy.mri.ratings import read_ratings
from scanworthy.mri.training.calibration import errors, ratings
from scanworthy.mri.training.calibration.grades import calibrate_grades
from scanworthy.mri.training.calibration.trials import Bench
from scanworthy.mri.training.stages import Run
from scanworthy.progress import track
from scanworthy.tables.patients import patient_of
from scanworthy.tables.reading import Row

_KNOWN_SCANS = 60
_ARTEFACT_DIRECTIONS = 32


@dataclass(frozen=True)
class Rows:
    """The segmenter's scans; labelled scans from `other_scanners`, which it never saw; and the `rated` ones."""

    training: Sequence[Row]
    validation: Sequence[Row]
    other_scanners: Sequence[Row]
    rated: Sequence[Row]


def calibrate(bench: Bench, run: Run, rows: Rows, foreground: Sequence[int]) -> tuple[Calibration, dict[str, float]]:
    """Also returns the held-out scans' figures. A run of very few steps is only a trial, and gets few copies."""
    rng, copies = np.random.default_rng(run.seed), run.recipe.student.steps
    scale, tolerated_ml = calibrate_grades(bench, run.validation.examples, copies, rng)
    segmenting = errors.Segmenting(bench, scale, foreground)
    cases, others = segmenting.cases(rows.validation, copies, rng), segmenting.cases(rows.other_scanners, 0, rng)
    figures = {
        f"dice_{kind}": round(1 - float(np.mean([case.shortfall for case in cases if case.kind == kind])), 4)
        for kind in ("clean", "corrupted")
    }

    known = [*rows.validation, *rows.training][:_KNOWN_SCANS]
    distinct = {_key(row): row for row in (*known, *rows.rated)}
    views = {key: ratings.view(bench, scale, row) for key, row in track(list(distinct.items()), "Calibrating quality")}
    rated = [ratings.Rated(views[_key(row)], rating, patient_of(row)) for row, rating in read_ratings(rows.rated)]
    rating_model, rating_figures = ratings.calibrate_quality(rated, run.seed)
    # An artefact moves the features far more than a scanner does, but along few directions.
    cases_seen = [case.features for case in cases if case.kind != "flattened"]
    own_scanner = [*cases_seen, *(one.grades.brain_features for row in known for one in views[_key(row)])]
    calibration = Calibration(
        scale,
        tolerated_ml,
        errors.fit_tissue_limits(cases, run.scans),
        errors.fit_errors([case for case in cases if case.kind != "flattened"], others),
        ratings.fit_familiarity(own_scanner, min(_ARTEFACT_DIRECTIONS, len(cases_seen) // 5)),
        rating_model,
    )
    return calibration, figures | rating_figures


def _key(row: Row) -> Path:
    return row.file("image").resolve()
