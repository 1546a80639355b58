"""A cohort's scans are known by their content. Where one lies only says which earlier results it replaces."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from scanworthy.batch.contents import content_digests
from scanworthy.batch.records import Record, Records
from scanworthy.errors import InputError
from scanworthy.files import real_path, short_digest
from scanworthy.images.volumes.sources import Source
from scanworthy.mri.cohort.layout import Layout

_ANNEX_KEY = re.compile(r"[A-Z0-9_]+-s\d+--[0-9a-f]{32}")


@dataclass(frozen=True)
class Scan:
    """`name` is its record's. With a `problem` it cannot be read now, and has no `scan_id`.

    `found_as` is its path as the user gave it.
    """

    source: Source
    found_as: str
    name: str
    scan_id: str | None
    problem: str = ""

    @cached_property
    def origin(self) -> dict[str, str]:
        file = self.source.first_file
        return {
            "place": str(real_path(file.parent) / file.name),
            # An annexed file's link names its content, even when that has been dropped.
            "link": file.readlink().name if file.is_symlink() else "",
            "found_as": self.found_as,
            "scan_id": self.scan_id or "",
        }

    def for_worker(self) -> Scan:
        return replace(self, source=self.source.absolute())


def identify(sources: Sequence[Source], layout: Layout) -> list[Scan]:
    """Outputs are named after a scan's file, so each name, and each copy of one name, has a record of its own."""
    files = [[] if source.problem else source.files for source in sources]
    digests, scans = content_digests((file for own in files for file in own), layout.records), []
    copies: Counter[object] = Counter()
    for source, own in zip(sources, files, strict=True):
        parts = [digests[file] for file in own]
        problem = source.problem or next((part.finding for part in parts if isinstance(part, InputError)), "")
        scan_id = None if problem else scan_id_of(map(str, parts))
        copies[key := (scan_id, source.stem)] += 1
        name = layout.bids_name(source) if layout.bids else short_digest(key, copies[key])
        scans.append(Scan(source, str(source.path), name, scan_id, problem))
    return scans


def scan_id_of(digests: Iterable[str]) -> str:
    """Users store this, so it must never change."""
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()[:16]


def whereabouts(origin: dict[str, str]) -> str:
    """What finds the record of a scan that cannot be read: its annex key and name if it has those, or its place."""
    return f"{origin['link']} {Path(origin['place']).name}" if _ANNEX_KEY.match(origin["link"]) else origin["place"]


def earlier_records(records: Records, current: Iterable[str]) -> dict[str, Record]:
    others = set(records.names()).difference(current)
    return {name: record for name in sorted(others) if (record := records.read(name))}


def replaced(earlier: dict[str, Record], checked: Sequence[Scan]) -> list[str]:
    """The records of what a scan's file used to hold, or of a scan under a name that it no longer has.

    A scan that is merely absent may be on a disk that is not mounted, so its results stay.
    """
    places, ids = {scan.origin["place"] for scan in checked}, {scan.scan_id for scan in checked}
    # Up to 0.2.0, a record was named after its scan's path.
    by_path = {_path_name(scan.source.first_file) for scan in checked} if earlier else set()
    return [
        name
        for name, record in earlier.items()
        if name in by_path
        or (place := record.origin.get("place", "")) in places
        or (record.origin.get("scan_id") in ids and not os.path.lexists(place))
    ]


def _path_name(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:20]
