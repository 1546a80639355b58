"""DICOM series, classic or enhanced: checked for gaps, then assembled by dcm2niix."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import dcm2niix
import numpy as np

from scanworthy.errors import InputError, UnsupportedError
from scanworthy.images.dicom_header import Instance, Place, read_frame_places
from scanworthy.images.volumes.limits import FEWEST_SLICES, check_affine, check_shape
from scanworthy.images.volumes.nifti import read_nifti
from scanworthy.images.volumes.volume import Volume

_CONVERSION_SECONDS = 300


def read_series(instances: Sequence[Instance], source: Path) -> Volume:
    first = instances[0]
    if first.modality != "MR":
        raise UnsupportedError(source, f"The modality is {first.modality}, not MR.")
    if "MOSAIC" in first.stack[3]:
        raise UnsupportedError(source, "This is a mosaic series, as in fMRI or diffusion, not an anatomical scan.")
    slices = sum(instance.shape[2] for instance in instances)
    if slices < FEWEST_SLICES:
        raise UnsupportedError(source, f"With only {slices} slices, this is a localiser or a few pictures.")
    if slices == len(instances):
        _check_positions([(i.position_mm, i.orientation) for i in instances], first.shape, source)
    elif (
        len(instances) > 1 and len({instance.shape for instance in instances}) == 1 and first.shape[2] >= FEWEST_SLICES
    ):
        check_shape((*first.shape, len(instances)), source)
    check_shape((*first.shape[:2], slices), source)
    if slices > len(instances) and (frames := [frame for i in instances for frame in read_frame_places(i.path)]):
        _check_positions(frames, first.shape, source)
    volume = _convert([instance.path for instance in instances], source)
    if volume.voxels.size != slices * first.shape[0] * first.shape[1]:
        raise InputError(source, "Some slices are truncated or unreadable; copy the series again.")
    return volume


def _check_positions(places: Sequence[Place], shape: tuple[int, ...], source: Path) -> None:
    if any(len(position) != 3 or len(orientation) != 6 for position, orientation in places):
        check_affine(None, source)
    positions_mm, orientations = map(np.array, zip(*places, strict=True))
    if np.ptp(orientations, axis=0).max() > 0.01:
        raise UnsupportedError(source, "The slices lie in several planes, as in a localiser, and make no volume.")
    normal = np.cross(orientations[0, :3], orientations[0, 3:])
    gaps = np.diff(np.sort(positions_mm @ normal))
    gaps = gaps[gaps > 0.01]
    check_shape((*shape[:2], len(gaps) + 1, round(len(places) / (len(gaps) + 1))), source)
    if gaps.max() > 1.5 * np.median(gaps):
        raise InputError(
            source,
            f"A slice is missing: there is a gap of {gaps.max():.3g} mm where slices are "
            f"{np.median(gaps):.3g} mm apart; copy the series again.",
        )


def _convert(files: Sequence[Path], source: Path) -> Volume:
    with tempfile.TemporaryDirectory(prefix="scanworthy-") as scratch:
        listing = Path(scratch, "files.txt")
        listing.write_bytes(b"".join(os.fsencode(file.absolute()) + b"\n" for file in files))
        # `-g i` ignores the user's own defaults. The output is dropped, since it can name the patient.
        options = ["-g", "i", "-s", "y", "-b", "n", "-z", "n", "-f", "scan", "-o", scratch]
        done = subprocess.run([dcm2niix.bin, *options, listing], capture_output=True, timeout=_CONVERSION_SECONDS)
        made = sorted(Path(scratch).glob("*.nii"))
        if any("_Eq" in file.name for file in made):
            raise InputError(source, "A slice is missing, or the slices are unevenly spaced; copy the series again.")
        if done.returncode or not made:
            raise InputError(source, "The pixel data is truncated or cannot be decoded; copy the series again.")
        if len(made) > 1:
            raise InputError(source, f"The series holds {len(made)} images; convert it, and check the one you mean.")
        try:
            return read_nifti(made[0])
        except InputError as error:
            raise type(error)(source, error.finding) from error
