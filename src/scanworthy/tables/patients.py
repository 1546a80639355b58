"""Who is a patient: the one rule for which images must stay on one side of every split."""

from pathlib import Path

from scanworthy.tables.reading import Row

PATIENT_COLUMNS = ("patient", "group")


def stated_patient(row: Row) -> str:
    """The patient that a row names, or ""."""
    return next(filter(None, map(row.cells.get, PATIENT_COLUMNS)), "")


def patient_or_image(stated: str, image: str | Path) -> str:
    """An image with no patient is a patient of its own."""
    return stated or str(image)


def patient_of(row: Row, column: str = "image") -> str:
    return patient_or_image(stated_patient(row), row.file(column).resolve())
