"""Columns' names, however people write them."""

import re
from functools import lru_cache

_PEOPLE = ("patient", "participant", "subject", "subj", "person")
_LABELS = ("id", "number", "no", "nr", "num", "code", "label", "name")
# The first that a table has is the one that counts.
PATIENT_COLUMNS = (
    "patient",
    *(f"{person}_{label}" for label in _LABELS for person in _PEOPLE),
    *_PEOPLE[1:],
    *("pat_id", "pt_id", "sub_id", "case_id", "sub", "pid", "mrn"),
)
_OWN = {name.replace("_", ""): name for name in (*PATIENT_COLUMNS, "session_id", "mean_rating", "pixel_mm")}


@lru_cache(maxsize=4096)
def column_name(written: str) -> str:
    """In lower case. `Mean Rating`, `MeanRating` and `mean-rating` are all `mean_rating`."""
    name = written.strip().lower()
    return _OWN.get(re.sub(r"[\s_.#-]", "", name), name)
