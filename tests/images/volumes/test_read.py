import copy
import errno
import gzip
import os
import shutil
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest
from builders import dataset, item, resaved, write_dicom, write_nrrd
from pydicom import uid
from scipy.spatial.transform import Rotation

from scanworthy.errors import InputError, UnsupportedError
from scanworthy.images.volumes.read import read_volume, voxel_count
from scanworthy.images.volumes.sources import find_sources

VOXELS = np.random.default_rng(0).integers(0, 1000, (22, 20, 18)).astype(np.int16)
AFFINE = nib.affines.from_matvec(
    Rotation.from_euler("xz", [20, 100], degrees=True).as_matrix() * [1, 1.5, 2], [5, -30, 12]
)


def saved(path, image=None):
    image = nib.Nifti1Image(VOXELS, AFFINE) if image is None else image
    path.write_bytes(gzip.compress(image.to_bytes()) if path.suffix.lower() in (".gz", ".mgz") else image.to_bytes())
    return path


def scaled(folder):
    image = nib.Nifti1Image(VOXELS.astype(float), AFFINE)
    image.set_data_dtype(np.int16)
    return saved(folder / "a.nii", image)


def in_metres(folder):
    image = nib.Nifti1Image(VOXELS, np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE)
    image.header.set_xyzt_units("meter")
    return saved(folder / "a.nii", image)


def misnamed(folder, was, becomes):
    return saved(folder / was).rename(folder / becomes)


def pair(folder, kind=nib.Nifti1Pair):
    nib.save(kind(VOXELS, AFFINE), folder / "a.img")
    return folder / "a.img"


def with_header(folder, **fields):
    image = nib.Nifti1Image(VOXELS, AFFINE)
    image.set_qform(AFFINE, 1)
    header = nib.Nifti1Header(image.to_bytes()[:348])
    for name, value in fields.items():
        header[name] = value
    (folder / "a.nii").write_bytes(header.binaryblock + image.to_bytes()[348:])
    return folder / "a.nii"


def each_resaved(folder, voxels=VOXELS, **options):
    for file in write_dicom(folder, voxels, AFFINE):
        resaved(file, **options)
    return folder


def with_extra_slice(folder, **tags):
    extra = Path(shutil.copy(write_dicom(folder, VOXELS, AFFINE)[4], folder / "A"))
    return resaved(extra, SOPInstanceUID=uid.generate_uid(), **tags).parent


def enhanced_in_parts(folder, parts, phase=False):
    whole = pydicom.dcmread(path := write_dicom(folder, VOXELS, AFFINE, enhanced=True)[0])
    path.unlink()
    for number, frames in enumerate(parts):
        data, pixels = copy.deepcopy(whole), whole.pixel_array[frames]
        groups = [copy.deepcopy(whole.PerFrameFunctionalGroupsSequence[frame]) for frame in frames]
        for index, group in enumerate(groups if phase else ()):
            group.MRImageFrameTypeSequence = item(ComplexImageComponent="MAGNITUDE" if index % 2 else "PHASE")
            pixels[index] *= index % 2
        data.set_pixel_data(pixels, "MONOCHROME2", 16)
        data.PerFrameFunctionalGroupsSequence = groups
        data.save_as(folder / f"part{number}")
    return folder


WRITERS = {
    "downloaded twice": lambda folder: misnamed(folder, "a.nii.gz", "a.nii (1).gz").parent,
    "odd units": lambda folder: with_header(folder, xyzt_units=2 + 56),
    "zero sform": lambda folder: with_header(folder, srow_x=0, srow_y=0, srow_z=0),
    "nrrd in cm": lambda folder: write_nrrd(
        folder / "a.nrrd", VOXELS, np.diag([0.1, 0.1, 0.1, 1]) @ AFFINE, **{"space units": ["cm"] * 3}
    ),
    "dicom without a preamble": lambda folder: each_resaved(folder, bare=True),
    "deflated dicom": lambda folder: each_resaved(folder, deflated=True),
    "monochrome1": lambda folder: each_resaved(folder, 1000 - VOXELS, PhotometricInterpretation="MONOCHROME1"),
    "a slice sent twice": with_extra_slice,
    "a reference image": lambda folder: with_extra_slice(folder, ImageOrientationPatient=[0, 1, 0, 0, 0, -1]),
    "a concatenation": lambda folder: enhanced_in_parts(folder, [list(range(9)), list(range(9, 18))]),
    "magnitude with phase": lambda folder: enhanced_in_parts(folder, [np.repeat(range(18), 2)], phase=True),
    "gzipped, named .nii": lambda folder: misnamed(folder, "a.nii.gz", "a.nii"),
    "plain, named .nii.gz": lambda folder: misnamed(folder, "a.nii", "a.nii.gz"),
    "pair, by its .img": pair,
    "pair, by its folder": lambda folder: pair(folder).parent,
    "nii": lambda folder: saved(folder / "a.nii"),
    "upper case": lambda folder: saved(folder / "A.NII.GZ"),
    "nifti-2": lambda folder: saved(folder / "a.nii.gz", nib.Nifti2Image(VOXELS, AFFINE)),
    "one volume in 4D": lambda folder: saved(folder / "a.nii", nib.Nifti1Image(VOXELS[..., None], AFFINE)),
    "slope": scaled,
    "metres": in_metres,
    "mgz": lambda folder: saved(folder / "a.mgz", nib.MGHImage(VOXELS, AFFINE)),
    "nrrd": lambda folder: write_nrrd(folder / "a.nrrd", VOXELS, AFFINE),
    "raw nrrd": lambda folder: write_nrrd(folder / "a.nrrd", VOXELS, AFFINE, encoding="raw"),
    "detached nrrd": lambda folder: write_nrrd(folder / "a.nhdr", VOXELS, AFFINE),
    "classic dicom": lambda folder: write_dicom(folder / "it's $(a) é", VOXELS, AFFINE)[0].parent,
    "enhanced dicom": lambda folder: write_dicom(folder, VOXELS, AFFINE, enhanced=True)[0],
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_voxels_in_the_same_place(tmp_path, form):
    expected = nib.as_closest_canonical(nib.Nifti1Image(VOXELS, AFFINE))
    volume = read_volume(WRITERS[form](tmp_path)).upright()
    assert volume.voxels.dtype == np.float32
    np.testing.assert_allclose(volume.voxels, expected.get_fdata(), atol=0.05)
    np.testing.assert_allclose(volume.affine, expected.affine, atol=1e-2)


@pytest.mark.parametrize("form", ["nii", "upper case", "mgz", "nrrd", "raw nrrd", "enhanced dicom"])
def test_a_truncated_file_is_named(tmp_path, form):
    path = WRITERS[form](tmp_path)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match="truncated") as caught:
        read_volume(path)
    assert str(path) in str(caught.value)


def test_a_flipped_bit_is_caught_by_the_checksum(tmp_path):
    data = bytearray(gzip.compress(nib.Nifti1Image(VOXELS, AFFINE).to_bytes(), compresslevel=0))
    data[5000] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_volume(tmp_path / "a.nii.gz")


def test_no_orientation_is_refused(tmp_path):
    for path in (
        saved(tmp_path / "a.nii", nib.Nifti1Image(VOXELS, None)),
        write_nrrd(tmp_path / "a.nrrd", VOXELS, AFFINE, space="3D-right-handed"),
    ):
        with pytest.raises(InputError, match="no orientation"):
            read_volume(path)


def test_sizes_are_refused_from_the_header_alone(tmp_path):
    header = nib.Nifti1Image(VOXELS, AFFINE).header
    for shape, kind, message in [
        ((3000,) * 3, InputError, "limit"),
        ((64, 64, 30, 900), UnsupportedError, "fMRI"),
    ]:
        header.set_data_shape(shape)
        (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(300))
        with pytest.raises(kind, match=message):
            read_volume(tmp_path / "a.nii")


@pytest.mark.parametrize("form", ["upper case", "nrrd"])
def test_a_gzip_far_larger_than_its_header_says_is_refused(tmp_path, form):
    path = WRITERS[form](tmp_path)
    path.write_bytes(path.read_bytes() + gzip.compress(bytes(40 * 2**20), 1))
    with pytest.raises(InputError, match="far more data"):
        read_volume(path)


def test_a_missing_or_damaged_slice_is_named(tmp_path):
    write_dicom(tmp_path / "gap", VOXELS, AFFINE)[7].unlink()
    with pytest.raises(InputError, match=r"slice is missing.*slice 8, between IM1_006 and IM1_008"):
        read_volume(tmp_path / "gap")
    last = write_dicom(tmp_path / "cut", VOXELS, AFFINE)[-1]
    last.write_bytes(last.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"truncated.*IM1_017 is cut short"):
        read_volume(tmp_path / "cut")


def test_frames_missing_from_an_enhanced_file_are_named(tmp_path):
    data = pydicom.dcmread(path := write_dicom(tmp_path, VOXELS, AFFINE, enhanced=True)[0])
    kept = [frame for frame in range(data.NumberOfFrames) if frame not in (8, 9)]
    data.set_pixel_data(data.pixel_array[kept], "MONOCHROME2", 16)
    data.PerFrameFunctionalGroupsSequence = [data.PerFrameFunctionalGroupsSequence[frame] for frame in kept]
    data.save_as(path)
    with pytest.raises(InputError, match="slice is missing: there is a gap of 6 mm"):
        read_volume(path)


def zipped(folder, name):
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        archive.writestr(name, "data")


NOT_YET_SCANS = {
    "unpack it": lambda folder: zipped(folder, "study/IM0001"),
    "git lfs pull": lambda folder: (folder / "a.nii.gz").write_text("version https://git-lfs.github.com/spec/v1\n"),
    "a.img, which is not beside it": lambda folder: pair(folder).unlink(),
    "a.hdr is not beside it": lambda folder: pair(folder).with_suffix(".hdr").unlink(),
    "no orientation": lambda folder: pair(folder, nib.AnalyzeImage),
}


@pytest.mark.parametrize("advice", NOT_YET_SCANS)
def test_what_stands_for_a_scan_is_not_passed_over_in_silence(tmp_path, advice):
    NOT_YET_SCANS[advice](tmp_path)
    (source,) = find_sources([tmp_path])
    with pytest.raises(InputError, match=advice):
        read_volume(source)


def test_an_archive_of_other_things_is_passed_over(tmp_path):
    zipped(tmp_path, "protocol.pdf")
    assert find_sources([tmp_path]) == []


def test_a_mixed_folder_gives_one_source_per_series(tmp_path):
    files = write_dicom(tmp_path, VOXELS, AFFINE, 10)
    shutil.copy(files[3], tmp_path / "copy")
    (tmp_path / "A broken copy").write_bytes(files[5].read_bytes()[:-300])
    write_dicom(tmp_path, VOXELS[:, :, :3], AFFINE, 2, SeriesDescription="localiser")
    write_dicom(tmp_path, VOXELS, AFFINE, 3, Modality="CT")
    dataset(uid.MediaStorageDirectoryStorage).save_as(tmp_path / "DICOMDIR", enforce_file_format=True)
    for stray in ("notes.txt", ".DS_Store", "._a.nii"):
        (tmp_path / stray).write_text("notes")
    (tmp_path / "loop").symlink_to(tmp_path)
    localiser, ct, head = sources = find_sources([tmp_path, tmp_path])
    assert [source.series for source in sources] == ["2 localiser", "3 T1 head", "10 T1 head"]
    assert read_volume(head).voxels.size == VOXELS.size
    for source, reason in ((localiser, "localiser"), (ct, "CT")):
        with pytest.raises(UnsupportedError, match=reason):
            read_volume(source)


REASONS = {
    "differ, and lie at one place": lambda folder: with_extra_slice(folder, PixelData=bytes(2 * 22 * 20)),
    "phase image": lambda folder: write_dicom(folder, VOXELS, AFFINE, ImageType=["ORIGINAL", "PRIMARY", "P"]),
    "series of 2 volumes": lambda folder: enhanced_in_parts(folder, [np.repeat(range(18), 2)]),
    "pipe or a device": lambda folder: os.mkfifo(folder / "a.nii"),
    "symbolic links": lambda folder: (folder / "a.nii").symlink_to("a.nii"),
}


@pytest.mark.parametrize("reason", REASONS)
def test_what_makes_no_volume_gets_its_own_reason(tmp_path, reason):
    REASONS[reason](tmp_path)
    with pytest.raises(InputError, match=reason):
        read_volume(tmp_path)


def test_a_full_disk_or_memory_is_not_called_damage(tmp_path, monkeypatch):
    def fail(error):
        def failing(*arguments):
            raise error

        monkeypatch.setattr("scanworthy.images.volumes.read.read_nifti", failing)
        read_volume(saved(tmp_path / "a.nii"))

    with pytest.raises(InputError, match="Memory ran out"):
        fail(MemoryError())
    with pytest.raises(OSError, match="full"):
        fail(OSError(errno.ENOSPC, "full"))
    with pytest.raises(InputError, match="damaged; copy"):
        fail(ValueError("Secretname"))


def test_two_one_file_series_in_a_folder_keep_their_files_names(tmp_path):
    files = [write_dicom(tmp_path, VOXELS, AFFINE, number, enhanced=True)[0] for number in (1, 2)]
    assert [source.path for source in find_sources([tmp_path])] == files


@pytest.mark.parametrize("form", ["upper case", "nifti-2", "mgz", "nrrd", "pair, by its .img", "classic dicom"])
def test_the_header_says_how_many_voxels_to_plan_for(tmp_path, form):
    assert voxel_count(find_sources([WRITERS[form](tmp_path)])[0]) == VOXELS.size
