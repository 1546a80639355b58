"""A study's own copies of its images, which hold nothing of their files."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from scanworthy.errors import InputError
from scanworthy.images.frames.frame import Crop, Frame
from scanworthy.images.frames.read import EvenSample, pick_frames, read_frames
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.sheets import draw_volume, is_volume, middle_of_sheet
from scanworthy.images.volumes.sources import find_sources
from scanworthy.reports.pages import data_url
from scanworthy.study.store import LOOP_ENDING, SLICES_ENDING, sample_name, scene_name
from scanworthy.web.tokens import new_token

_LOOP_FRAMES, _SAMPLE_FRAMES = 300, 8
_LOOP_SIDE = 1024
_USUAL_FRAME_S = 0.04
_UNCHANGED_SHARE, _UNCHANGED_LEVELS, _BLACK = 0.7, 4, 16


def draw(path: Path, frame: int | None, crop: Crop | None, folder: Path) -> tuple[str, Image.Image]:
    """Write a still as PNG, a clip as a looping WebP and a few lossless frames, or a volume as a sheet and a scene.

    Returns the name, and a picture from the middle.
    """
    if frame is None and any(map(is_volume, find_sources([path]))):
        scene, sheet = draw_volume(read_volume(path))
        sheet.save(folder / (name := new_token() + SLICES_ENDING), quality=93)
        (folder / scene_name(name)).write_bytes(scene.packed())
        return name, middle_of_sheet(sheet)
    sample: EvenSample[Frame] = EvenSample(_LOOP_FRAMES)
    source = read_frames(path, crop) if frame is None else pick_frames(path, [frame], crop)
    lossless: EvenSample[Image.Image] = EvenSample(_SAMPLE_FRAMES)
    for count, current in enumerate(source):
        if lossless.wants(count):
            lossless.add(current.picture.convert("L"))
        if sample.wants(count):
            # Only a second frame shows that this is a clip, and so that the first must shrink too.
            for shown in (sample.kept[0], current) if count else ():
                shown.picture.thumbnail((_LOOP_SIDE, _LOOP_SIDE))
            sample.add(current)
    if not (kept := sample.kept):
        raise InputError(path, f"There is no frame {frame}; frames count from 0.")
    first, *rest = pictures = [frame.picture for frame in kept]
    name = new_token() + (LOOP_ENDING if rest else ".png")
    if rest:
        one, *others = lossless.kept
        one.save(folder / sample_name(name), save_all=True, append_images=others, compression="tiff_adobe_deflate")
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


def middle(path: Path) -> Image.Image:
    with Image.open(path) as picture:
        picture.seek(getattr(picture, "n_frames", 1) // 2)
        return middle_of_sheet(picture) if path.name.endswith(SLICES_ENDING) else picture.copy()


def is_repainted(old: Path, new: Path) -> bool:
    """The same picture, but for a part such as a name that was painted over."""
    before, after = (np.asarray(middle(path).convert("L"), np.int16) for path in (old, new))
    if before.shape != after.shape:
        return False
    unchanged = np.abs(before - after)[(before > _BLACK) | (after > _BLACK)] <= _UNCHANGED_LEVELS
    return int(unchanged.sum()) >= _UNCHANGED_SHARE * unchanged.size


def best_copy(folder: Path, picture: str) -> Path:
    """To learn from."""
    return sample if (sample := folder / sample_name(picture)).exists() else folder / picture


def single_frames(loop: Path) -> list[dict[str, Any]]:
    frames, until_ms = [], 0
    with Image.open(loop) as opened:
        for frame in ImageSequence.Iterator(opened):
            url = data_url(frame.convert("RGB"), quality=95)
            frames.append({"url": url, "until_ms": (until_ms := until_ms + frame.info["duration"])})
    return frames
