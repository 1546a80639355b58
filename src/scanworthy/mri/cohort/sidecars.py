"""A scan's row as JSON among BIDS derivatives, from which the group level works."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scanworthy.errors import reading

_RAW = "bids:raw:"


@dataclass(frozen=True)
class Sidecar:
    """`source` is relative to the raw data set. `version` is the fingerprint of the run that checked it."""

    source: Path
    version: str
    row: dict[str, Any]


def write_sidecar(description: str, source: Path, version: str, row: dict[str, Any], path: Path) -> None:
    figures = {name: value for name, value in row.items() if name not in ("path", "series")}
    fields = {"Description": description, "Sources": [_RAW + source.as_posix()], "ModelFingerprint": version}
    path.write_text(json.dumps(fields | {"QualityCheck": figures}, indent=2) + "\n", encoding="ascii")


def read_sidecar(path: Path) -> Sidecar:
    with reading(path):
        fields = json.loads(path.read_bytes())
        source = Path(fields["Sources"][0].removeprefix(_RAW))
        return Sidecar(source, fields["ModelFingerprint"], fields["QualityCheck"] | {"series": ""})


def is_of_earlier_release(path: Path) -> bool:
    """Release 0.2.0 kept no list of its outputs, and its sidecars name no model."""
    return path.is_file() and b'"QualityCheck"' in (text := path.read_bytes()) and b"ModelFingerprint" not in text
