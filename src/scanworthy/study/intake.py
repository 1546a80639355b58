"""Bringing images into a study, as cropped pictures that hold nothing of their files."""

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
from scanworthy.images.frames.frame import Crop, Frame
from scanworthy.images.frames.read import UNREAD_PICTURES, EvenSample, pick_frames, pictures_among, read_frames
from scanworthy.images.volumes.read import first_file_digest, read_volume
from scanworthy.images.volumes.sheets import draw_volume, is_volume, middle_of_sheet
from scanworthy.images.volumes.sources import find_sources, sources_among
from scanworthy.progress import track
from scanworthy.study.store import SLICES_ENDING, Item, Study, scene_name
from scanworthy.tables.formats import TABLE_SUFFIXES
from scanworthy.tables.patients import read_with_patients, stated_patient
from scanworthy.tables.reading import Row
from scanworthy.tables.sets import frame_number
from scanworthy.web.tokens import new_token

MAX_ITEMS = 50_000
_PICTURE_NAME = re.compile(r"[0-9a-f]{32}\.[a-z.]+")
_LOOP_FRAMES = 300
_LOOP_SIDE = 1024
_USUAL_FRAME_S = 0.04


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
    for row in itertools.chain.from_iterable(read_with_patients(table, ("image",)) for table in tables):
        if only_set is None or row.cells.get("set", only_set) == only_set:
            key = row.file("image").resolve(), frame_number(row)
            candidate = Candidate(*key, stated_patient(row), row.cells.get("set", only_set))
            if first_rows.setdefault(key, row) is not row and found[key] != candidate:
                raise row.error(f"it repeats row {first_rows[key].number} with another patient or set; choose one.")
            found[key] = candidate
    if len(found) > MAX_ITEMS:
        raise UsageError(f"There are {len(found):,} images, and a study holds at most {MAX_ITEMS:,}.")
    return list(found.values())


def _find_files(inputs: Sequence[Path]) -> list[Path]:
    """Stills, clips and volumes. A DICOM series of an MR volume is one item, named by its folder."""
    listed = find_files(inputs)
    volumes = [source for source in sources_among(listed) if is_volume(source)]
    slices = {file for source in volumes for file in source.files}
    pictures = pictures_among([found for found in listed if found.path not in slices])
    say_passed_over(listed, [*slices, *pictures], UNREAD_PICTURES)
    return [*pictures, *(source.path for source in volumes)]


def add_items(
    study: Study, candidates: Sequence[Candidate], crop: Crop | None, describe: Describer | None
) -> list[InputError]:
    """Add what is new, and follow files that have moved. Returns the errors of those that cannot be read.

    If `crop` is not the study's, every picture is cut again, or none is.
    """
    items, errors = study.items(), []
    stored, batch = list(items), 1 + max((item.batch for item in items), default=0)
    by_content = defaultdict(list)
    for item in items:
        by_content[item.sha256, item.frame].append(item)
    features: dict[int, np.ndarray] = {}

    def drawn(item: Item) -> Item:
        name, picture = _draw(Path(item.path), item.frame, crop, study.pictures)
        if describe:
            features[item.id] = describe.features(item, picture)
        return replace(item, picture=name)

    study.pictures.mkdir(mode=0o700, exist_ok=True)
    try:
        for candidate in track(candidates, "Adding images"):
            try:
                digest = _digest(candidate.path)
                if same := _same_item(by_content[digest, candidate.frame], candidate):
                    items[same.id] = _updated(same, candidate)
                elif len(items) == MAX_ITEMS:
                    raise UsageError(f"A study holds at most {MAX_ITEMS:,} images.")
                else:
                    fields = candidate.frame, digest, candidate.patient, candidate.set or "", batch, ""
                    items.append(drawn(Item(len(items), str(candidate.path), *fields)))
            except InputError as error:
                errors.append(error)
        if (text := crop and str(crop)) != study.settings()["crop"]:
            for item in track(items[: len(stored)], "Cropping again"):
                if _digest(Path(item.path)) != item.sha256:
                    raise InputError(
                        item.path, "This file has changed since it was added, so it cannot be cropped again."
                    )
                items[item.id] = drawn(item)
        if describe and describe.version != study.settings().get("features_version"):
            for item in track([item for item in items if item.id not in features], "Renewing features"):
                with Image.open(study.pictures / item.picture) as picture:
                    picture.seek(getattr(picture, "n_frames", 1) // 2)
                    features[item.id] = describe.features(item, middle_of_sheet(picture) if item.is_volume else picture)
        with study.transaction():
            study.configure(crop=text, **({"features_version": describe.version} if describe else {}))
            for item, before in itertools.zip_longest(items, stored):
                if item != before or item.id in features:
                    study.put_item(item, features.get(item.id))
    finally:
        # An earlier crop may show a name, and a run that was abandoned or killed must leave nothing behind.
        used = {name for item in study.items() for name in (item.picture, scene_name(item.picture))}
        for file in study.pictures.iterdir():
            if _PICTURE_NAME.fullmatch(file.name) and file.name not in used:
                file.unlink()
    return errors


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


def _draw(path: Path, frame: int | None, crop: Crop | None, folder: Path) -> tuple[str, Image.Image]:
    """Write a still as PNG, a clip as a looping WebP, or a volume as a sheet of slices and a scene.

    Returns the name, and a picture from the middle.
    """
    if frame is None and any(map(is_volume, find_sources([path]))):
        scene, sheet = draw_volume(read_volume(path))
        sheet.save(folder / (name := new_token() + SLICES_ENDING), quality=93)
        (folder / scene_name(name)).write_bytes(scene.packed())
        return name, middle_of_sheet(sheet)
    sample: EvenSample[Frame] = EvenSample(_LOOP_FRAMES)
    source = read_frames(path, crop) if frame is None else pick_frames(path, [frame], crop)
    for count, current in enumerate(source):
        if sample.wants(count):
            # Only a second frame shows that this is a clip, and so that the first must shrink too.
            for shown in (sample.kept[0], current) if count else ():
                shown.picture.thumbnail((_LOOP_SIDE, _LOOP_SIDE))
            sample.add(current)
    if not (kept := sample.kept):
        raise InputError(path, f"There is no frame {frame}; frames count from 0.")
    first, *rest = pictures = [frame.picture for frame in kept]
    name = new_token() + (".webp" if rest else ".png")
    if rest:
        times_s = [(frame.index or 0) * _USUAL_FRAME_S if frame.time_s is None else frame.time_s for frame in kept]
        # Browsers slow down any frame of 10 ms or less.
        durations = np.maximum(11, np.diff(times_s) * 1000).round().astype(int).tolist()
        first.save(
            folder / name,
            save_all=True,
            append_images=rest,
            duration=[*durations, durations[-1]],
            loop=0,
            quality=95,
            method=0,
        )
    else:
        first.save(folder / name, compress_level=1)
    return name, pictures[len(pictures) // 2]
