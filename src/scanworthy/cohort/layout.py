"""Where a cohort's results go."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from scanworthy.files import PAGE_MARK, refuse_foreign
from scanworthy.images.sources import Source

_LONGEST_STEM = 150


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def table(self) -> Path:
        return self.root / "scans.tsv"

    @property
    def index(self) -> Path:
        return self.root / "index.html"

    @property
    def pages(self) -> Path:
        return self.root / "scan-reports"

    def folder(self, source: Source) -> Path:
        """Named after where the scan lies too, so that two scans of one name never share it."""
        place = hashlib.sha256(os.fsencode(source.first_file.absolute())).hexdigest()[:10]
        return self.pages / f"{source.stem[:_LONGEST_STEM]}-{place}"

    def page(self, source: Source) -> Path:
        return self.folder(source) / "report.html"

    def map(self, source: Source, name: str) -> Path:
        kind = "label-GM_probseg" if name == "GM" else f"desc-{name}_uncertainty"
        return self.folder(source) / f"{source.stem[:_LONGEST_STEM]}_{kind}.nii.gz"

    def claim(self) -> None:
        """Make the folder. An earlier check's files may be replaced, but nobody else's."""
        self.root.mkdir(parents=True, exist_ok=True)
        refuse_foreign(self.table, b"path\tseries\tverdict")
        refuse_foreign(self.index, PAGE_MARK)
