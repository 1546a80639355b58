"""Where a cohort's results go."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scanworthy.batch.records import RECORDS, Records
from scanworthy.errors import InputError
from scanworthy.files import short_digest
from scanworthy.images.volumes.sources import Source
from scanworthy.outputs import Outputs

TABLE, INDEX, PAGES = "scans.tsv", "index.html", "scan-reports"
VIEW = "view.gz"
LOG, DECISIONS = "decisions.sqlite", "decisions.tsv"
LISTS = KEEP, EXCLUDE, UNSETTLED, RATINGS = tuple(
    f"review/{name}" for name in ("keep.tsv", "exclude.tsv", "unsettled.tsv", "ratings.csv")
)
_LONGEST_STEM_BYTES = 150  # File systems allow 255.


@dataclass(frozen=True)
class Layout:
    """With `bids`, the absolute path of a BIDS data set, maps go where its derivatives belong.

    A scan's `name` is that of its record.
    """

    root: Path
    bids: Path | None = None

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.root, "mri check")

    @property
    def records(self) -> Records:
        return Records(self.root / RECORDS, self.outputs)

    def page(self, source: Source, name: str) -> Path:
        return self.root / PAGES / f"{_short(source.stem)}-{name[:10]}" / "report.html"

    def view(self, source: Source, name: str) -> Path:
        return self.page(source, name).with_name(VIEW)

    def map(self, source: Source, name: str, cause: str) -> Path:
        kind = "label-GM_probseg" if cause == "GM" else f"desc-{cause}_uncertainty"
        if self.bids is None:
            return self.page(source, name).with_name(f"{_short(source.stem)}_{kind}.nii.gz")
        # From the source's own name, since parsing it would turn run-01 into run-1.
        entities, _, suffix = source.stem.rpartition("_")
        if suffix != "T1w":  # One session can hold a T1w and a UNIT1 with the same entities.
            kind = f"label-GM_desc-{suffix}_probseg" if cause == "GM" else f"{suffix}_{kind}"
        return self.root / self.in_dataset(source).with_name(f"{entities}_{kind}.nii.gz")

    def map_sidecar(self, source: Source) -> Path:
        return self.map(source, "", "GM").with_suffix("").with_suffix(".json")

    def figures(self, source: Source) -> Path:
        """In BIDS: a scan's row, as JSON."""
        return self.root / self.in_dataset(source).with_name(f"{source.stem}_qc.json")

    def in_dataset(self, source: Source) -> Path:
        assert self.bids is not None
        return source.path.absolute().relative_to(self.bids)

    def bids_name(self, source: Source) -> str:
        """BIDS fixes where a scan's outputs go, so one record serves whatever that file holds."""
        return short_digest(self.in_dataset(source).as_posix())

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    def claim(self, report: bool = True, lists: Sequence[str] = ()) -> None:
        """Unless some `lists` are named, all of them once there are decisions."""
        self.outputs.claim(TABLE, rb"^path\tseries\tverdict\treason\tquality\t[^\n]*\tgm_ml_high\treport")
        self.outputs.claim_page(INDEX, "Brain MRI check", report)
        for name in lists or ((DECISIONS, *LISTS) if (self.root / LOG).exists() else ()):
            try:
                self.outputs.claim(name)
            except InputError as error:
                if name != DECISIONS:
                    raise
                advice = f"take it in with `scanworthy mri review {self.root} --import {error.source}`, or delete it."
                raise InputError(error.source, f"This was edited, or made elsewhere; {advice}") from None


def _short(stem: str) -> str:
    return os.fsencode(stem)[:_LONGEST_STEM_BYTES].decode(errors="ignore")
