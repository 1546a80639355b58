"""Bringing images into a study, and following what becomes of their files."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from scanworthy.errors import InputError, UsageError
from scanworthy.files import real_path
from scanworthy.images.folders import find_files, say_passed_over
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import UNREAD_PICTURES, pictures_among
from scanworthy.images.volumes.read import first_file_digest
from scanworthy.images.volumes.sheets import is_volume
from scanworthy.images.volumes.sources import sources_among
from scanworthy.progress import track
from scanworthy.study import pictures
from scanworthy.study.state import StudyState
from scanworthy.study.store import DATABASE, OWNER, Entry, Item, Study
from scanworthy.tables.formats import TABLE_SUFFIXES
from scanworthy.tables.patients import stated_patient
from scanworthy.tables.reading import Row
from scanworthy.tables.sets import image_of, read_image_rows
from scanworthy.web.tokens import new_token

MAX_ITEMS = 50_000
_PICTURE_NAME = re.compile(r"[0-9a-f]{32}\.[a-z.]+")


@dataclass(frozen=True)
class Describer:
    """Features of an item and its picture. Those of another `version` cannot be mixed with them."""

    version: str
    features: Callable[[Item, Image.Image], np.ndarray]


@dataclass(frozen=True)
class Candidate:
    """`patient` is "" and `set` None where the input does not say."""

    path: Path
    frame: int | None = None
    patient: str = ""
    set: str | None = None


def list_candidates(inputs: Sequence[Path], study: Path, only_set: str | None = None) -> list[Candidate]:
    """From image tables, files and folders. `only_set` picks a table's rows, and names the set of bare files."""
    tables = [path for path in inputs if path.suffix.lower() in TABLE_SUFFIXES]
    files = map(real_path, _find_files([path for path in inputs if path not in tables]))
    own = real_path(study / "pictures")
    found: dict[tuple[Path, int | None], Candidate] = {
        (f, None): Candidate(f, set=only_set) for f in files if f.parent != own
    }
    first_rows: dict[tuple[Path, int | None], Row] = {}
    for row in itertools.chain.from_iterable(read_image_rows(table) for table in tables):
        if only_set is None or row.cells.get("set", only_set) == only_set:
            key = _image_of(row, (study / DATABASE).exists())
            candidate = Candidate(*key, stated_patient(row), row.cells.get("set", only_set))
            if first_rows.setdefault(key, row) is not row and found[key] != candidate:
                raise row.error(f"it repeats row {first_rows[key].number} with another patient or set; choose one.")
            found[key] = candidate
    if len(found) > MAX_ITEMS:
        raise UsageError(f"There are {len(found):,} images, and a study holds at most {MAX_ITEMS:,}.")
    return list(found.values())


def _image_of(row: Row, study_exists: bool) -> tuple[Path, int | None]:
    """A file that has gone must not stand in the way of a study's next run. Reading it will say so."""
    try:
        return image_of(row)
    except InputError:
        if not study_exists or row.path("image").exists():
            raise
        return row.path("image").resolve(), None


def _find_files(inputs: Sequence[Path]) -> list[Path]:
    """Stills, clips and volumes. A DICOM series of an MR volume is one item, named by its folder."""
    listed = find_files(inputs)
    volumes = [source for source in sources_among(listed) if is_volume(source)]
    slices = {file for source in volumes for file in source.files}
    flat = pictures_among([found for found in listed if found.path not in slices])
    say_passed_over(listed, [*slices, *flat], UNREAD_PICTURES)
    return [*flat, *(source.path for source in volumes)]


def add_items(
    study: Study, candidates: Sequence[Candidate], crop: Crop | None, describe: Describer | None
) -> list[InputError]:
    """Add what is new, and follow files that have moved or changed. Returns the errors of those that are left out.

    If `crop` is not the study's, every picture is cut again, and any that cannot be is excluded.
    """
    study.pictures.mkdir(mode=0o700, exist_ok=True)
    try:
        intake = _Intake(study, crop, describe)
        for candidate in track(candidates, "Adding images"):
            intake.take(candidate)
        intake.crop_again()
        intake.renew_features()
        intake.store()
    finally:
        # An earlier crop may show a name, and a run that was abandoned or killed must leave nothing behind.
        used = {item.picture.partition(".")[0] for item in study.items()}
        for file in study.pictures.iterdir():
            if _PICTURE_NAME.fullmatch(file.name) and file.name.partition(".")[0] not in used:
                file.unlink()
    return intake.errors


class _Intake:
    """Changes to a study's items, held until all of them can be stored at once."""

    def __init__(self, study: Study, crop: Crop | None, describe: Describer | None) -> None:
        self._study, self._crop, self._describe, self._settings = study, crop, describe, study.settings()
        self._stored = study.items()
        self._items, self._batch = list(self._stored), 1 + max((item.batch for item in self._stored), default=0)
        self._by_content = defaultdict(list)
        for item in self._stored:
            self._by_content[item.sha256, item.frame].append(item)
        self._by_path = {(item.path, item.frame): item.id for item in self._stored}
        self._features: dict[int, np.ndarray] = {}
        self._exclusions: dict[int, str] = {}
        self._crop_text = crop and str(crop)
        is_new_crop = self._crop_text != self._settings["crop"]
        self._uncropped = set(range(len(self._stored)) if is_new_crop else self._settings.get("uncropped", ()))
        self._is_new_crop = is_new_crop
        self.errors: list[InputError] = []

    def take(self, candidate: Candidate) -> None:
        try:
            digest = _digest(candidate.path)
            if same := _same_item(self._by_content[digest, candidate.frame], candidate):
                self._items[same.id] = _updated(same, candidate)
                return
            id = self._by_path.get((str(candidate.path), candidate.frame))
            if id is not None and self._items[id].path == str(candidate.path):
                if self._follow_change(_updated(self._items[id], candidate), digest):
                    return
                self._exclusions[id] = "Its file now holds another picture."
                self._uncropped.discard(id)
            if len(self._items) == MAX_ITEMS:
                raise UsageError(f"A study holds at most {MAX_ITEMS:,} images.")
            fields = candidate.frame, digest, candidate.patient, candidate.set or "", self._batch, ""
            self._items.append(self._drawn(Item(len(self._items), str(candidate.path), *fields)))
        except InputError as error:
            self.errors.append(error)

    def _follow_change(self, item: Item, digest: str) -> bool:
        """If its file was only repainted, that takes the place of the old copy, and keeps its answers."""
        folder, old_crop = self._study.pictures, self._settings["crop"] and Crop.parse(self._settings["crop"])
        as_before = pictures.draw(Path(item.path), item.frame, old_crop or None, folder)[0]
        if is_repainted := pictures.is_repainted(folder / item.picture, folder / as_before):
            self._items[item.id] = self._drawn(replace(item, sha256=digest))
            self._uncropped.discard(item.id)
        return is_repainted

    def _drawn(self, item: Item) -> Item:
        name, picture = pictures.draw(Path(item.path), item.frame, self._crop, self._study.pictures)
        if self._describe:
            self._features[item.id] = self._describe.features(item, picture)
        return replace(item, picture=name)

    def crop_again(self) -> None:
        """One that could not be cropped is tried again at each run."""
        errors = {}
        for item in (
            track([self._items[id] for id in sorted(self._uncropped)], "Cropping again") if self._uncropped else ()
        ):
            try:
                if (digest := _digest(Path(item.path))) == item.sha256:
                    self._items[item.id] = self._drawn(item)
                elif not self._follow_change(item, digest):
                    raise InputError(item.path, "This file now holds another picture, so it cannot be cropped again.")
            except InputError as error:
                errors[item.id] = error
        self._uncropped = set(errors)
        if self._is_new_crop and errors:
            if len(errors) > len(self._stored) / 2:  # A wrong crop, or a drive that is not there.
                raise next(iter(errors.values()))
            excluded = StudyState(self._study).exclusions
            self.errors += [error for id, error in errors.items() if id not in excluded]
            self._exclusions |= dict.fromkeys(
                errors, "It could not be cropped again, and may show what the crop hides."
            )

    def renew_features(self) -> None:
        if self._describe and self._describe.version != self._settings.get("features_version"):
            for item in track([item for item in self._items if item.id not in self._features], "Renewing features"):
                picture = pictures.middle(self._study.pictures / item.picture)
                self._features[item.id] = self._describe.features(item, picture)

    def store(self) -> None:
        with self._study.transaction():
            self._study.configure(crop=self._crop_text, uncropped=sorted(self._uncropped))
            if self._describe:
                self._study.configure(features_version=self._describe.version)
            for item, before in itertools.zip_longest(self._items, self._stored):
                if item != before or item.id in self._features:
                    self._study.put_item(item, self._features.get(item.id))
            for id, reason in self._exclusions.items():
                self._study.append(Entry(new_token(), OWNER, "exclude", (id,), reason=reason))


def _digest(path: Path) -> str:
    try:
        str(path).encode()
    except UnicodeEncodeError:
        raise InputError(path, "The file's name is not UTF-8; rename it.") from None
    return first_file_digest(path)


def _same_item(same_content: list[Item], candidate: Candidate) -> Item | None:
    """The item at this path; or, once only, one whose file was moved or copied here."""
    matches = (
        [item for item in same_content if item.path == str(candidate.path)]
        or [item for item in same_content if Path(item.path).name == candidate.path.name]
        or [item for item in same_content if not Path(item.path).exists()]
    )
    return same_content.pop(same_content.index(matches[0])) if matches else None


def _updated(item: Item, candidate: Candidate) -> Item:
    if candidate.set not in (None, item.set):
        raise InputError(candidate.path, f"It is in the set {item.set!r} already; another set needs another study.")
    return replace(item, path=str(candidate.path), patient=candidate.patient or item.patient)
