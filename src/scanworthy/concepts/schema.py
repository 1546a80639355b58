"""The names of what a concept model finds, reads, measures and concludes."""

from dataclasses import dataclass, field
from typing import Any

OTHER = "other"
_MEASURED = ("magnification", "angle", "roundness", "crispness", "brightness", "contrast")


@dataclass(frozen=True)
class Schema:
    """`lines` are the structures that are one line, as a femur is, and not a region.

    `labelled` maps each of the user's properties to the structure without which it is zero, or to "".
    `landmarks` maps each small feature to the structure that holds it. The last conclusion is OTHER.
    """

    structures: tuple[str, ...]
    lines: tuple[str, ...]
    labelled: dict[str, str]
    conclusions: tuple[str, ...]
    landmarks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_manifest(cls, fields: dict[str, Any]) -> Schema:
        fields = fields | {name: tuple(fields[name]) for name in ("structures", "lines", "conclusions")}
        return cls(**fields)

    @property
    def read(self) -> dict[str, str]:
        """The properties that the networks read, each with its structure."""
        visible = {f"{name}_visible": "" for name in self.structures}
        return visible | {f"{name}_in_view": name for name in self.structures} | {"unshadowed": ""} | self.labelled

    @property
    def properties(self) -> tuple[str, ...]:
        measured = (f"{name}_{measure}" for name in self.structures for measure in _MEASURED)
        return (*self.read, *measured, *(f"{name}_visible" for name in self.landmarks))
