"""`scanworthy-bids`: a BIDS data set's structural scans in, and BIDS derivatives out."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scanworthy import __version__
from scanworthy.batch.runner import Parallelism
from scanworthy.errors import InputError, UsageError
from scanworthy.files import refuse_foreign, replacing
from scanworthy.images.volumes.sources import Source
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.metadata import entity
from scanworthy.mri.cohort.outputs import CheckOptions
from scanworthy.mri.cohort.run import Cohort, read_metadata
from scanworthy.progress import say

_DESCRIPTION, _IGNORE = "dataset_description.json", ".bidsignore"
# BIDS has no suffix for a map of uncertainty, and no place for reports or for figures without an image.
_OUTSIDE_BIDS = ("*_uncertainty.nii.gz", "scan-reports", "/index.html", "/scans.tsv", "*_qc.json")
SUFFIXES = ("T1w", "T2w", "FLAIR", "UNIT1")
_ENDINGS = tuple(f"_{suffix}.nii" for suffix in SUFFIXES)
_README = """\
# scanworthy

A quality check of each structural scan. For research; not a medical device.

Each `*_qc.json` holds a scan's verdict and figures, under `QualityCheck`. The group level lists them
in `scans.tsv`, and worst first in `index.html`.
"""


def run_bids(
    dataset: Path,
    out: Path,
    level: str,
    participants: Sequence[str],
    sessions: Sequence[str],
    parallelism: Parallelism,
    metadata: Path | None,
    **options: Any,
) -> list[dict[str, Any]]:
    if not (dataset / _DESCRIPTION).is_file():
        raise InputError(dataset, f"There is no {_DESCRIPTION}, so this is not a BIDS data set; use `mri check`.")
    if out.resolve() == dataset.resolve():
        raise UsageError("The output cannot be the data set itself; give, say, its derivatives/scanworthy.")
    layout = Layout(out.absolute(), dataset.absolute())
    layout.claim()
    refuse_foreign(out / _DESCRIPTION, b'"scanworthy"')
    if not (sources := find_scans(dataset, participants, sessions)):
        raise UsageError(
            f"There is no sub-*/[ses-*/]anat/*_{{{','.join(SUFFIXES)}}}.nii[.gz] for these participants in {dataset}."
        )
    listed = dataset / "participants.tsv"
    cohort = Cohort(
        sources, CheckOptions(layout, **options), read_metadata(metadata or (listed if listed.is_file() else None))
    )
    if level == "participant":
        _describe(dataset, out)
        # Jobs for single participants run side by side, and the group level lists them.
        return cohort.run(parallelism, with_table=not participants and not sessions)
    cohort.gather()
    if not (rows := cohort.rows()):
        raise UsageError(f"No scan has been checked into {out} with this model; run the participant level first.")
    if len(rows) < len(sources):
        say(f"{len(sources) - len(rows)} of {len(sources)} scans are unchecked or have changed, and are left out.")
    cohort.write(rows)
    return rows


def find_scans(dataset: Path, participants: Sequence[str], sessions: Sequence[str]) -> list[Source]:
    """Only the named participants' folders are looked at."""
    named = {dataset / f"sub-{label.removeprefix('sub-')}" for label in participants}
    if missing := sorted(folder.name for folder in named if folder.parent != dataset or not folder.is_dir()):
        raise UsageError(f"There is no {', '.join(missing)} in {dataset}.")
    wanted = {label.removeprefix("ses-") for label in sessions}
    files = [
        file
        for subject in named or dataset.glob("sub-*")
        for anatomy in (subject / "anat", *subject.glob("ses-*/anat"))
        if anatomy.is_dir()
        for file in anatomy.iterdir()  # Unlike a glob, this lists a link whose data has not been fetched.
        if file.name.startswith("sub-") and file.name.removesuffix(".gz").endswith(_ENDINGS)
    ]
    names = {file: Path(file.name) for file in sorted(files)}
    return [
        Source(file)
        for file, name in names.items()
        if entity(name, "part") in ("", "mag") and (not wanted or entity(name, "ses") in wanted)
    ]


def _describe(dataset: Path, out: Path) -> None:
    same_drive = dataset.resolve().drive == out.resolve().drive
    link = (
        Path(os.path.relpath(dataset.resolve(), out.resolve())).as_posix() if same_drive else dataset.resolve().as_uri()
    )
    description = {
        "Name": "scanworthy",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "scanworthy", "Version": __version__}],
        "DatasetLinks": {"raw": link},
    }
    texts = {_DESCRIPTION: json.dumps(description, indent=2), "README.md": _README}
    texts = {
        name: text for name, text in texts.items() if not (out / name).exists()
    }  # The user may have added to them.
    ignored = (out / _IGNORE).read_text(encoding="utf-8").splitlines() if (out / _IGNORE).exists() else []
    if lacking := [pattern for pattern in _OUTSIDE_BIDS if pattern not in ignored]:
        texts[_IGNORE] = "\n".join([*ignored, *lacking])
    for name, text in texts.items():
        with replacing(out / name) as scratch:
            scratch.write_text(text.rstrip() + "\n", encoding="utf-8")
