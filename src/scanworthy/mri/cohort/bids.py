"""`scanworthy-bids`: a BIDS data set's structural scans in, and BIDS derivatives out."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scanworthy import __version__
from scanworthy.batch.runner import Parallelism
from scanworthy.errors import InputError, UsageError
from scanworthy.files import real_path, replacing
from scanworthy.images.volumes.sources import Source
from scanworthy.mri.cohort.identity import identify
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.listing import Listing, read_metadata
from scanworthy.mri.cohort.metadata import Metadata, entity
from scanworthy.mri.cohort.outputs import CheckOptions
from scanworthy.mri.cohort.run import Cohort
from scanworthy.mri.cohort.sidecars import read_sidecar
from scanworthy.outputs import derived_patterns
from scanworthy.progress import say

_DESCRIPTION, _IGNORE = "dataset_description.json", ".bidsignore"
# BIDS has no suffix for a map of uncertainty, and no place for reports or for figures without an image.
_OUTSIDE_BIDS = (
    "*_uncertainty.nii.gz",
    "scan-reports",
    "/index.html",
    "/scans.tsv",
    "*_qc.json",
    "/decisions.*",
    "/review",
)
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
    if real_path(out) == real_path(dataset):
        raise UsageError("The output cannot be the data set itself; give, say, its derivatives/scanworthy.")
    layout = Layout(out.absolute(), dataset.absolute())
    layout.claim((chosen := CheckOptions(layout, **options)).report)
    _refuse_other_dataset(layout)
    known = read_metadata(metadata) if metadata else _read_participants(dataset / "participants.tsv")
    if level == "group":
        return _list_group(dataset, participants, sessions, chosen, known)
    if not (dataset / _DESCRIPTION).is_file():
        raise InputError(dataset, f"There is no {_DESCRIPTION}, so this is not a BIDS data set; use `mri check`.")
    if missing := sorted(folder.name for folder in _folders(dataset, participants) if not folder.is_dir()):
        raise UsageError(f"There is no {', '.join(missing)} in {dataset}.")
    if not (sources := find_scans(dataset, participants, sessions)):
        raise UsageError(
            f"There is no sub-*/[ses-*/]anat/*_{{{','.join(SUFFIXES)}}}.nii[.gz] for these participants in {dataset}."
        )
    cohort = Cohort(Listing(sources, chosen, known))
    layout.outputs.reserve("sub-*")
    _describe(dataset, out)
    # Jobs for single participants run side by side, and the group level lists them.
    return cohort.run(parallelism, whole=not participants and not sessions)


def _refuse_other_dataset(layout: Layout) -> None:
    """Its maps could have our names. The description of our own is the user's to edit."""
    description = layout.root / _DESCRIPTION
    ours = "sub-*" in derived_patterns(layout.root)
    if description.exists() and not ours and b"scanworthy" not in description.read_bytes():
        raise InputError(layout.root, "This folder holds another data set; choose another output.")


def _read_participants(table: Path) -> Metadata | None:
    try:
        return read_metadata(table) if table.is_file() else None
    except InputError as error:  # Nobody asked for it, so it must not stop the run.
        say(f"{error} The scans are listed without this table.")
        return None


def _list_group(
    dataset: Path, participants: Sequence[str], sessions: Sequence[str], options: CheckOptions, known: Metadata | None
) -> list[dict[str, Any]]:
    """From the derivatives. Whatever raw scans are at hand show which are unchecked, or have changed."""
    layout, version = options.layout, options.fingerprint()
    sidecars = []
    for file in _anatomical(layout.root, participants, sessions, ("_qc.json",)):
        try:
            sidecars.append(read_sidecar(file))
        except InputError:
            say(f"{file} is damaged or is not scanworthy's; delete it, and run the participant level again.")
    checked = {dataset / one.source: one.row for one in sidecars if one.version == version}
    raw = find_scans(dataset, participants, sessions)
    for scan in identify([source for source in raw if source.path in checked], layout):
        if scan.scan_id not in (None, checked[scan.source.path]["scan_id"]):
            del checked[scan.source.path]
    if not checked:
        raise UsageError(
            f"No scan has been checked into {layout.root} with this model; run the participant level first."
        )
    if gone := sorted(set(checked).difference(source.path for source in raw)):
        say(f"{len(gone)} of the scans, such as {gone[0]}, are not in {dataset}, and are listed as they were checked.")
    paths = sorted({*(source.path for source in raw), *(dataset / one.source for one in sidecars)})
    if left := len(paths) - len(checked):
        say(f"{left} of {len(paths)} scans are unchecked or have changed, and are left out.")
    listing = Listing(list(map(Source, paths)), options, known)
    rows = [listing.row(s, layout.bids_name(s), checked[s.path]) for s in listing.sources if s.path in checked]
    listing.write(rows)
    return rows


def find_scans(dataset: Path, participants: Sequence[str], sessions: Sequence[str]) -> list[Source]:
    files = _anatomical(dataset, participants, sessions, _ENDINGS)
    return [Source(file) for file in files if entity(Path(file.name), "part") in ("", "mag")]


def _folders(root: Path, participants: Sequence[str]) -> set[Path]:
    if odd := [label for label in participants if Path(label).name != label]:
        raise UsageError(f"{odd[0]!r} is no participant's label.")
    return {root / f"sub-{label.removeprefix('sub-')}" for label in participants}


def _anatomical(
    root: Path, participants: Sequence[str], sessions: Sequence[str], endings: tuple[str, ...]
) -> list[Path]:
    """Only the named participants' folders are looked at."""
    wanted = {label.removeprefix("ses-") for label in sessions}
    return sorted(
        file
        for subject in _folders(root, participants) or root.glob("sub-*")
        for anatomy in (subject / "anat", *subject.glob("ses-*/anat"))
        if anatomy.is_dir()
        for file in anatomy.iterdir()  # Unlike a glob, this lists a link whose data has not been fetched.
        if file.name.startswith("sub-") and file.name.removesuffix(".gz").endswith(endings)
        if not wanted or entity(Path(file.name), "ses") in wanted
    )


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
