"""How a scan was acquired, from its DICOM header or its JSON sidecar. No field here identifies a person."""

import json
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scanworthy.errors import InputError, reading
from scanworthy.images.dicom_header import functional_group, read_dataset
from scanworthy.images.volumes.sources import Source
from scanworthy.images.volumes.volume import Volume

Protocol = dict[str, float | str | None]
NUMBERS, NAMES = ("tr_ms", "te_ms", "ti_ms", "flip_deg", "field_t"), ("scanner", "coil", "software")
PROTOCOL = ("voxel_mm", *NUMBERS, *NAMES)
_DEEPEST_BIDS_FOLDER = 4  # The data set, a subject, a session, and `anat`.
_LARGEST_SIDECAR_BYTES = 2**24
_LONGEST_NAME = 80


def voxel_size(volume: Volume) -> str:
    """From left to right, back to front, and bottom to top, however the file stores them."""
    return "x".join(f"{size:.3g}" for size in volume.upright().grid.spacing_mm)


def read_protocol(source: Source) -> Protocol:
    """All but `voxel_mm`. Raises InputError for a sidecar that cannot be read."""
    if source.instances:
        with reading(source.first_file), warnings.catch_warnings(action="ignore"):  # They quote header values.
            return _from_dicom(source.first_file)
    fields: dict[str, Any] = {}
    for file in sidecars_of(source):
        fields |= _read_json(file)
    return _from_sidecar(fields)


def sidecars_of(source: Source) -> Iterator[Path]:
    """The most general first. In a BIDS data set, one applies if it has the scan's suffix and no other entities."""
    folders, (*entities, suffix) = source.path.absolute().parents[:_DEEPEST_BIDS_FOLDER], source.stem.split("_")
    own = folders[0] / f"{source.stem}.json"
    if source.stem.startswith("sub-"):
        top = next((n for n, folder in enumerate(folders) if (folder / "dataset_description.json").exists()), -1)
        # Named one by one, since a data set's top folder can be too long to list for each scan.
        names = [[suffix]]
        for entity in reversed(entities[:8]):
            names += [[entity, *name] for name in names]
        for folder in reversed(folders[: top + 1]):
            files = (folder / f"{'_'.join(name)}.json" for name in sorted(names, key=len))
            yield from (file for file in files if file != own and file.is_file())
    if own.is_file():
        yield own


def _read_json(file: Path) -> dict[str, Any]:
    with reading(file), file.open("rb") as stream:
        text = stream.read(_LARGEST_SIDECAR_BYTES)
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(text, strict=False), dict):
            return fields
    raise InputError(file, "This sidecar is not a JSON object, so its scan has no protocol; mend it.")


def _from_sidecar(fields: Mapping[str, Any]) -> Protocol:
    repetition = (fields.get(f"RepetitionTime{kind}") for kind in ("", "Preparation", "Excitation"))
    return {
        "tr_ms": _number(*repetition, scale=1000),
        "te_ms": _number(fields.get("EchoTime"), scale=1000),
        "ti_ms": _number(fields.get("InversionTime"), scale=1000),
        "flip_deg": _number(fields.get("FlipAngle")),
        "field_t": _number(fields.get("MagneticFieldStrength")),
        "scanner": _scanner(fields.get("Manufacturer"), fields.get("ManufacturersModelName")),
        "coil": _name(fields.get("ReceiveCoilName")),
        "software": _name(fields.get("SoftwareVersions")),
    }


def _from_dicom(file: Path) -> Protocol:
    data = read_dataset(file, with_pixels=False)
    timing, echo, modifier, coil = (
        functional_group(data, f"MR{name}Sequence")
        for name in ("TimingAndRelatedParameters", "Echo", "Modifier", "ReceiveCoil")
    )
    return {
        "tr_ms": _number(timing.get("RepetitionTime"), data.get("RepetitionTime")),
        "te_ms": _number(echo.get("EffectiveEchoTime"), data.get("EchoTime")),
        "ti_ms": _number(modifier.get("InversionTimes"), data.get("InversionTime")),
        "flip_deg": _number(timing.get("FlipAngle"), data.get("FlipAngle")),
        "field_t": _number(data.get("MagneticFieldStrength")),
        "scanner": _scanner(data.get("Manufacturer"), data.get("ManufacturerModelName")),
        "coil": _name(coil.get("ReceiveCoilName") or data.get("ReceiveCoilName")),
        "software": _name(data.get("SoftwareVersions")),
    }


def _number(*choices: Any, scale: float = 1) -> float | None:
    """The first that is one positive number. Scanners write 0 for a time that does not apply."""
    for choice in choices:
        with suppress(TypeError, ValueError, OverflowError):
            (only,) = set(_parts(choice))
            if only is not True and 0 < (number := float(only) * scale) < math.inf:
                return float(f"{number:.6g}")
    return None


def _scanner(maker: Any, model: Any) -> str | None:
    """With the maker's first word alone, as converters spell it: `SIEMENS` and `Siemens Healthineers` are one."""
    word = (_name(maker) or "").replace("_", " ").partition(" ")[0]
    return " ".join(filter(None, (word.capitalize() if len(word) > 3 else word, _name(model)))) or None


def _name(value: Any) -> str | None:
    words = " ".join(str(part) for part in _parts(value) if part is not None).replace("\\", " ").split()
    return " ".join(words)[:_LONGEST_NAME] or None


def _parts(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
