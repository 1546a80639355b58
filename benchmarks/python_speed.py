"""Calls from Python, once warm: reading beside the bare library, and each model."""

import argparse
import tempfile
import time
from pathlib import Path

import av
import nibabel as nib
import nrrd
import numpy as np
import pydicom
from PIL import Image
from printing import table
from pydicom.examples import get_path
from timing import write_clip

from scanworthy import fetal, mri
from scanworthy.images.frames.read import read_frames
from scanworthy.images.volumes.nifti import write_nifti
from scanworthy.images.volumes.read import read_volume, single_source
from scanworthy.mri.page import write_scan_page
from scanworthy.mri.protocol import read_protocol
from scanworthy.mri.standard_metrics import measure_standard_metrics
from scanworthy.mri.view import stored_view
from scanworthy.tables.reading import read_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
data = parser.parse_args().data


def ms(call, *arguments, repeats=7):
    """The least CPU time, which other work on the machine disturbs least."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call(*arguments)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def frames(path):
    return sum(1 for _ in read_frames(path))


def bare_video(path):
    with av.open(str(path)) as container:
        return sum(1 for frame in container.decode(video=0) if frame.to_ndarray(format="rgb24") is not None)


with tempfile.TemporaryDirectory() as scratch:
    folder, still = Path(scratch), sorted((data / "fetal-planes" / "images").iterdir())[0]
    head = read_volume(data / "mri-files" / "philips-mprage-dicom")
    voxels = (head.voxels * (4000 / head.voxels.max())).astype(np.int16)
    for name in ("head.nii", "head.nii.gz"):
        nib.save(nib.Nifti1Image(voxels, head.affine), folder / name)
    nrrd.write(
        str(folder / "head.nrrd"),
        voxels,
        {"space": "RAS", "space directions": head.affine[:3, :3].T},
        compression_level=1,
    )
    Image.open(still).resize((1280, 880)).save(folder / "large.png")
    files = {
        "NIfTI, 1 mm": (folder / "head.nii", read_volume, lambda path: nib.load(path).get_fdata(dtype=np.float32)),
        "NIfTI, gzipped": (
            folder / "head.nii.gz",
            read_volume,
            lambda path: nib.load(path).get_fdata(dtype=np.float32),
        ),
        "NRRD, gzipped": (folder / "head.nrrd", read_volume, lambda path: nrrd.read(str(path))[0].astype(np.float32)),
        "JPEG, 448 wide": (still, frames, lambda path: Image.open(path).load()),
        "PNG, 1,280 wide": (folder / "large.png", frames, lambda path: Image.open(path).load()),
        "DICOM cine, 30 frames": (get_path("ybr_color"), frames, lambda path: pydicom.dcmread(path).pixel_array),
        "MP4, 200 frames": (write_clip(folder / "clip.mp4", sorted(still.parent.iterdir()), 200), frames, bare_video),
    }
    times = {name: (ms(ours, path), ms(bare, path)) for name, (path, ours, bare) in files.items()}
    table("Reading", [{"file": name, "ms": a, "bare library, ms": b, "ratio": a / b} for name, (a, b) in times.items()])

    result, picture = mri.check(folder / "head.nii.gz"), np.asarray(Image.open(still))
    assert result.maps, result.reason
    series = single_source(data / "mri-files" / "philips-mprage-dicom")
    (folder / "labels.csv").write_text("image,grade\n" + "a.png,1\n" * 100_000)
    calls = {
        "`mri.check`, a 1 mm head": lambda: mri.check(folder / "head.nii.gz"),
        "of that, the standard metrics": lambda: measure_standard_metrics(head, result.assessment),
        "of that, the protocol, if from DICOM": lambda: read_protocol(series),
        "its page": lambda: write_scan_page(result, result.row(), "head", folder / "page.html"),
        "its layers for the viewer": lambda: stored_view(result).packed(),
        "its nine maps, written": lambda: [
            write_nifti(result.maps.compact(name), folder / "map.nii.gz") for name in result.maps
        ],
        "`fetal.check`, a frame": lambda: fetal.check(picture),
        "a table of 100,000 rows": lambda: read_table(folder / "labels.csv", ("image",)),
    }
    table("Calls", [{"call": name, "CPU ms": ms(call, repeats=4)} for name, call in calls.items()])
