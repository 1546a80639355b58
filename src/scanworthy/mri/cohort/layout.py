"""Where a cohort's results go."""

from dataclasses import dataclass
from pathlib import Path

from scanworthy.batch.records import RECORDS, Records, place_name
from scanworthy.files import PAGE_MARK, refuse_foreign
from scanworthy.images.volumes.sources import Source

_LONGEST_STEM = 150


@dataclass(frozen=True)
class Layout:
    """With `bids`, the absolute path of a BIDS data set, maps go where its derivatives belong."""

    root: Path
    bids: Path | None = None

    @property
    def table(self) -> Path:
        return self.root / "scans.tsv"

    @property
    def index(self) -> Path:
        return self.root / "index.html"

    @property
    def pages(self) -> Path:
        return self.root / "scan-reports"

    @property
    def records(self) -> Records:
        return Records(self.root / RECORDS, self.root)

    def folder(self, source: Source) -> Path:
        """Named after where the scan lies too, so that two scans of one name never share it."""
        return self.pages / f"{source.stem[:_LONGEST_STEM]}-{place_name(source.first_file)[:10]}"

    def page(self, source: Source) -> Path:
        return self.folder(source) / "report.html"

    def map(self, source: Source, name: str) -> Path:
        kind = "label-GM_probseg" if name == "GM" else f"desc-{name}_uncertainty"
        if self.bids is None:
            return self.folder(source) / f"{source.stem[:_LONGEST_STEM]}_{kind}.nii.gz"
        # From the source's own name, since parsing it would turn run-01 into run-1.
        entities, _, suffix = source.stem.rpartition("_")
        if suffix != "T1w":  # One session can hold a T1w and a UNIT1 with the same entities.
            kind = f"label-GM_desc-{suffix}_probseg" if name == "GM" else f"{suffix}_{kind}"
        return self._derivatives(source) / f"{entities}_{kind}.nii.gz"

    def figures(self, source: Source) -> Path:
        """In BIDS: a scan's row, as JSON."""
        return self._derivatives(source) / f"{source.stem}_qc.json"

    def _derivatives(self, source: Source) -> Path:
        assert self.bids is not None
        return self.root / source.path.absolute().parent.relative_to(self.bids)

    def claim(self) -> None:
        """An earlier check's files may be replaced, but nobody else's."""
        refuse_foreign(self.table, b"path\tseries\tverdict")
        refuse_foreign(self.index, PAGE_MARK)
