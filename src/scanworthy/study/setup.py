"""`rank annotate`: make or extend a study, and serve it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import filelock

from scanworthy.errors import InputError, UsageError
from scanworthy.images.frames.frame import Crop
from scanworthy.progress import say
from scanworthy.study import intake
from scanworthy.study.store import DATABASE, Study
from scanworthy.web.tokens import new_token

_MAX_CRITERIA_BYTES = 100_000
# Fixed when the study is made, since answers given under one mean something else under another.
_FIXED = {"strategy": "adaptive", "group_size": 6, "encoder": None, "seed": 0}


def prepare_study(
    inputs: Sequence[Path],
    folder: Path,
    *,
    load_describer: Callable[[str], intake.Describer],
    raters: Sequence[str] = (),
    criteria: Path | None = None,
    crop: str | None = None,
    only_set: str | None = None,
    **fixed: Any,
) -> list[InputError]:
    """Returns the errors of images that were left out. A setting of None keeps the study's, or the default.

    `load_describer` takes the name of a guided study's encoder.
    """
    fixed = {name: value for name, value in fixed.items() if value is not None}
    box = Crop.parse(crop) if crop else None
    changes: dict[str, Any] = {"criteria": _read_criteria(criteria)} if criteria else {}
    if missing := [path for path in inputs if not path.exists()]:
        raise InputError(missing[0], "There is no such file or folder.")
    candidates = intake.list_candidates(inputs, folder, only_set)
    if len(candidates) < 2 and not (folder / DATABASE).exists():
        raise UsageError(f"A new study needs at least two images, and {len(candidates)} were found.")
    with closing(Study(folder, create=True)) as study, filelock.FileLock(folder / "adding.lock"):
        if not study.items():
            defaults = _FIXED | {"criteria": "", "crop": None, "owner_token": new_token()}
            changes = defaults | study.settings() | fixed | changes
        elif differing := [name for name in fixed if fixed[name] != study.settings()[name]]:
            name = differing[0]
            raise UsageError(
                f"This study's {name.replace('_', ' ')} is {study.settings()[name] or 'none'}, and cannot change."
            )
        with study.transaction():
            study.configure(**changes)
            for name in raters or (() if study.tokens() else ["rater"]):
                study.add_rater(name)
        settings, before = study.settings(), len(study.items())
        box = box or (Crop.parse(settings["crop"]) if settings["crop"] else None)
        guided = settings["encoder"] and (candidates or crop or settings.get("uncropped"))
        describe = load_describer(settings["encoder"]) if guided else None
        errors = intake.add_items(study, candidates, box, describe)
        for error in errors:
            say(f"Left out: {error}")
        if (count := len(study.items())) < 2:
            raise UsageError(f"A study needs at least two images that can be read, and this has {count}.")
    say(f"The study has {count} images, {count - before} of them new.")
    return errors


def _read_criteria(path: Path) -> str:
    if path.stat().st_size > _MAX_CRITERIA_BYTES:
        raise InputError(path, f"The criteria are above the limit of {_MAX_CRITERIA_BYTES:,} bytes; shorten them.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(path, "The criteria are not UTF-8 text; save them as plain text.") from None


def serve_study(folder: Path, host: str, port: int | None, open_browser: bool) -> None:
    """Until interrupted; or, if the study is being served already, only say where."""
    from scanworthy.study.server import announce, serve

    lock = filelock.FileLock(folder / "serving.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        say("The study is being served already, and has taken up any changes.")
        announce(folder, open_browser=False)
        return
    try:
        serve(folder, host, port, open_browser)
    finally:
        lock.release()
