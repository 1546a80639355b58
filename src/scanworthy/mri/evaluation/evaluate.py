"""`mri evaluate`: a model on scans with labels, ratings or both."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from scanworthy.artefacts import ARTEFACTS
from scanworthy.batch import runner
from scanworthy.batch.contents import content_digests
from scanworthy.batch.records import RECORDS, Records, signature
from scanworthy.batch.runner import Job, Task
from scanworthy.batch.workers import Workers
from scanworthy.errors import InputError
from scanworthy.files import short_digest
from scanworthy.images.volumes.sources import find_sources
from scanworthy.models import folder as folders
from scanworthy.mri.evaluation import findings, trust
from scanworthy.mri.evaluation.findings import Cases
from scanworthy.mri.evaluation.trials import Trial, run_trial
from scanworthy.mri.labelled import fingerprint
from scanworthy.mri.model import KIND, SHIPPED_MODEL
from scanworthy.mri.ratings import read_ratings
from scanworthy.progress import say
from scanworthy.reports import figures
from scanworthy.reports.evaluation import Section, claim, write_evaluation
from scanworthy.tables.patients import patient_of, read_with_patients
from scanworthy.tables.reading import Row
from scanworthy.tables.splits import distinct_images, split_name, split_of

_TITLE = "How far the MRI model can be trusted"
_TABLES = (
    "verdicts",
    "ratings",
    "segmentation",
    "uncertainty",
    "detection",
    "confusion",
    "response",
    "pairs",
    "subtypes",
    "cases",
)


def evaluate(
    table: Path, out: Path, model: Path, foreground: Sequence[int], splits: Sequence[str], seed: int, workers: Workers
) -> int:
    """Write the tables and the page. Returns how many scans could not be read."""
    outputs = claim(out, "mri evaluate", _TITLE, _TABLES)
    manifest, version = folders.read_model(model, KIND)[0], folders.fingerprint(model, KIND)
    foreground = foreground or manifest["training"]["foreground"]
    rows = _chosen(table, splits)
    ratings = {row.number: rating for row, rating in read_ratings(rows)}
    stored, tasks = Records((out / RECORDS).absolute(), outputs), {}
    files = [[f for c in ("image", "label") if row.given(c) for f in _files(row.file(c))] for row in rows]
    digests = content_digests((file for own in files for file in own), stored)
    for index, (row, own_files) in enumerate(zip(rows, files, strict=True)):
        swept = ARTEFACTS[index % len(ARTEFACTS) :: len(rows)]
        trial = Trial(replace(row, table=table.absolute()), (seed, index), swept)
        name = short_digest([str(digests[file]) for file in own_files], trial.seed)
        tasks[name] = Task(name, signature(version, foreground, swept), trial)
    job = Job(partial(run_trial, model.absolute(), version, foreground), stored, "Scans")
    records = {task.name: record for task, record in runner.run(job, list(tasks.values()), workers)}

    cases, notes = [], []
    for row, name in zip(rows, tasks, strict=True):
        own = {"path": str(row.file("image")), "patient": patient_of(row), "rating": ratings.get(row.number)}
        cases += [case | own for case in records[name].rows]
        if records[name].failure:
            notes.append(f"Left out: {row.file('image')}: {records[name].failure}")
            say(notes[-1])
    if not any(case["test"] == "single" for case in cases):
        raise InputError(table, "None of the scans could be judged; `mri check` says why.")
    failures, prints = (
        len(notes),
        [fingerprint(row) for row, name in zip(rows, tasks, strict=True) if records[name].rows],
    )
    for kind, seen in manifest["seen"].items():
        if count := sum(one in seen.split() for one in prints):
            notes.append(f"The model was fitted to the {kind} of {count} of these scans, so those figures flatter it.")
            say(notes[-1])
    for refused in (case for case in cases if case["test"] == "clean" and case["verdict"] == "unsupported"):
        notes.append(f"Refused: {refused['path']}: {refused['reason']}")
        say(notes[-1])
    finding = trust.finding(Cases(cases, seed), folders.read_model(SHIPPED_MODEL, KIND)[0]["validation"])
    write_evaluation(_TITLE, [*finding, *notes], _sections(Cases(cases, seed)), outputs)
    say(" ".join(finding))
    return failures


def _files(scan: Path) -> list[Path]:
    return [file for source in find_sources([scan]) for file in source.files]


def _chosen(table: Path, splits: Sequence[str]) -> list[Row]:
    """By default, the rows that are marked as anything but `train`; or else all."""
    rows = distinct_images(read_with_patients(table, ("image",)))
    if splits:
        rows = [row for row in rows if split_of(row) in map(split_name, splits)]
    else:
        rows = [row for row in rows if split_of(row) != "train"] or rows
    if not rows:
        raise InputError(table, f"There are no rows{' in that --split' if splits else ''}.")
    return rows


def _sections(cases: Cases) -> list[Section]:
    rated, labelled = cases.of("clean", having="rating").rows, cases.of("clean", "single", having="dice").rows
    response, no_labels = findings.response(cases), "The table gives no `label`."
    return [
        Section("verdicts", "Verdicts", "The share of scans that get each.", findings.verdicts(cases)),
        Section(
            "ratings",
            "Agreement with people",
            "Quality is the visual measure, and expected Dice the algorithmic one. Correlations need five scans."
            if rated
            else "The table gives no `mean_rating`.",
            findings.ratings(cases),
            figures.scatters(rated, ["quality", "expected_dice"], "rating", "verdict") if rated else None,
        ),
        Section(
            "segmentation",
            "Segmentation and the volume's 90% interval",
            "Corrupted scans have one artefact, at 0.3 to 1. The half width is a median share of the volume."
            if labelled
            else no_labels,
            findings.segmentation(cases),
        ),
        Section(
            "uncertainty",
            "What predicts the true Dice?",
            "On clean and corrupted scans. SNR and CNR are measured with the true labels, which the model never sees."
            if labelled
            else no_labels,
            findings.uncertainty(cases),
            figures.scatters(labelled, ["expected_dice", "snr", "cnr"], "dice", "added") if labelled else None,
        ),
        Section(
            "detection",
            "Detection",
            "AUC is against clean scans and all the other artefacts.",
            findings.detection(cases),
        ),
        Section(
            "confusion", "What was added, and what was named", "Counts of `main_artefact`.", findings.confusion(cases)
        ),
        Section(
            "response",
            "Response to severity",
            "Each artefact's own score.",
            response,
            figures.curves(response, "artefact", "severity", "score", diagonal=True),
            show_rows=False,
        ),
        Section("pairs", "Two artefacts at once", "Each at a severity from 0.4 to 0.8.", findings.pairs(cases)),
        Section(
            "subtypes",
            "Can kinds of one artefact be told apart?",
            "By a linear probe of the model's features, cross-validated over at least five patients. 0.5 is chance.",
            findings.subtypes(cases),
        ),
        Section(
            "cases",
            "Every case",
            "A row for each check.",
            [{name: value for name, value in row.items() if name not in ("features", "patient")} for row in cases.rows],
            show_rows=False,
        ),
    ]
