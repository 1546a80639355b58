"""A scan's row as JSON among BIDS derivatives, from which the group level works."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scanworthy.errors import reading
from scanworthy.files import replacing

_RAW = "bids:raw:"


@dataclass(frozen=True)
class Sidecar:
    """`source` is relative to the raw data set. `version` is the fingerprint of the run that checked it."""

    source: Path
    version: str
    row: dict[str, Any]


def write_sidecar(path: Path, description: str, source: Path, version: str, row: dict[str, Any]) -> None:
    figures = {name: value for name, value in row.items() if name not in ("path", "series")}
    fields = {"Description": description, "Sources": [_RAW + source.as_posix()], "ModelFingerprint": version}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(fields | {"QualityCheck": figures}, indent=2) + "\n", encoding="ascii")


def read_sidecar(path: Path) -> Sidecar:
    with reading(path):
        fields = json.loads(path.read_bytes())
        source = Path(fields["Sources"][0].removeprefix(_RAW))
        return Sidecar(source, fields["ModelFingerprint"], fields["QualityCheck"] | {"series": ""})
