"""DICOM series, classic or enhanced, assembled by dcm2niix."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import dcm2niix
from pydicom import Dataset, encaps, uid
from pydicom.pixels.utils import get_expected_length

from scanworthy.errors import InputError, UnsupportedError, damage
from scanworthy.images.dicom_header import Instance, read_dataset
from scanworthy.images.volumes.dicom_slices import Slice, choose_slices
from scanworthy.images.volumes.limits import FEWEST_SLICES, check_shape
from scanworthy.images.volumes.nifti import read_nifti
from scanworthy.images.volumes.volume import Volume

_CONVERSION_SECONDS = 300
_CONCATENATION_TAGS = (
    "ConcatenationUID", "InConcatenationNumber", "InConcatenationTotalNumber", "ConcatenationFrameOffsetNumber",
    "SOPInstanceUIDOfConcatenationSource", "ExtendedOffsetTable", "ExtendedOffsetTableLengths",
)  # fmt: skip


def read_series(instances: Sequence[Instance], source: Path) -> Volume:
    first = instances[0]
    if first.modality != "MR":
        raise UnsupportedError(source, f"The modality is {first.modality}, not MR.")
    if "MOSAIC" in first.stack[3]:
        raise UnsupportedError(source, "This is a mosaic series, as in fMRI or diffusion, not an anatomical scan.")
    if (count := sum(instance.shape[2] for instance in instances)) < FEWEST_SLICES:
        raise UnsupportedError(source, f"With only {count} slices, this is a localiser or a few pictures.")
    check_shape(max(instance.shape for instance in instances), source)
    # pydicom's warnings quote header values.
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory(prefix="scanworthy-") as scratch:
        volume = _convert(choose_slices(instances, source), Path(scratch), source)
    return Volume(volume.voxels.max() - volume.voxels, volume.affine) if first.inverted else volume


def _convert(slices: Sequence[Slice], scratch: Path, source: Path) -> Volume:
    listing, (columns, rows, _) = scratch / "files.txt", slices[0].instance.shape
    listing.write_bytes(b"".join(os.fsencode(file.absolute()) + b"\n" for file in _plain_files(slices, scratch)))
    # `-g i` ignores the user's own defaults. The output is dropped, since it can name the patient.
    options = ["-g", "i", "-s", "y", "-b", "n", "-z", "n", "-f", "scan", "-o", str(scratch)]
    done = subprocess.run([dcm2niix.bin, *options, listing], capture_output=True, timeout=_CONVERSION_SECONDS)
    made, voxels = sorted(scratch.glob("*.nii")), len(slices) * rows * columns
    if any("_Eq" in file.name for file in made):
        raise InputError(source, "A slice is missing, or the slices are unevenly spaced; copy the series again.")
    if len(made) > 1:
        raise InputError(source, f"The series holds {len(made)} images; convert it, and check the one you mean.")
    if made and not done.returncode and made[0].stat().st_size > voxels:
        try:
            if (volume := read_nifti(made[0])).voxels.size == voxels:
                return volume
        except InputError as error:
            raise type(error)(source, error.finding) from error
    (scratch / "room").write_bytes(bytes(2 * voxels))  # dcm2niix does not say if the disk is full, and this will.
    if done.returncode < 0:
        raise InputError(source, "The converter was killed or crashed: memory ran out, or a file is damaged.")
    cut = next((file for file in dict.fromkeys(one.instance.path for one in slices) if _is_cut_short(file)), None)
    raise InputError(source, damage(f"{cut.name} is cut short" if cut else "its pixels cannot be decoded"))


def _is_cut_short(file: Path) -> bool:
    data = read_dataset(file)
    if "PixelData" not in data:
        return True
    return not data.file_meta.TransferSyntaxUID.is_compressed and len(data.PixelData) < get_expected_length(data)


def _plain_files(slices: Sequence[Slice], scratch: Path) -> list[Path]:
    """Files of exactly these slices, in a form that dcm2niix reads. Most series are that already."""
    instances = list(dict.fromkeys(one.instance for one in slices))
    if slices[0].frame is not None and (instances[1:] or len(slices) < instances[0].shape[2]):
        return [_saved(_joined(slices), scratch / "joined.dcm")]
    return [
        instance.path if instance.plain else _saved(read_dataset(instance.path), scratch / f"{number}.dcm")
        for number, instance in enumerate(instances)
    ]


def _joined(slices: Sequence[Slice]) -> Dataset:
    """One enhanced file of these frames, which are not decoded."""
    files = {path: read_dataset(path) for path in dict.fromkeys(one.instance.path for one in slices)}
    frames = {path: _stored_frames(data) for path, data in files.items()}
    places = [(one.instance.path, one.frame or 0) for one in slices]
    groups = [files[path].PerFrameFunctionalGroupsSequence[frame] for path, frame in places]
    pixels, joined = [frames[path][frame] for path, frame in places], files[places[0][0]]
    joined.PerFrameFunctionalGroupsSequence, joined.NumberOfFrames = groups, len(groups)
    joined.PixelData = (
        encaps.encapsulate(pixels) if joined.file_meta.TransferSyntaxUID.is_compressed else b"".join(pixels)
    )
    for tag in _CONCATENATION_TAGS:
        joined.pop(tag, None)
    return joined


def _stored_frames(data: Dataset) -> list[bytes]:
    count = int(data.NumberOfFrames)
    if data.file_meta.TransferSyntaxUID.is_compressed:
        return list(encaps.generate_frames(data.PixelData, number_of_frames=count))
    size = get_expected_length(data) // count
    return [data.PixelData[frame * size : (frame + 1) * size] for frame in range(count)]


def _saved(data: Dataset, path: Path) -> Path:
    if data.file_meta.TransferSyntaxUID.is_deflated:
        data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.save_as(path, enforce_file_format=True)
    return path
