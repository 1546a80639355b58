"""Files as other programs write them, made without scanworthy."""

import csv
import os
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import nrrd
import numpy as np
from PIL import Image, ImageDraw
from pydicom import Dataset, FileMetaDataset, dcmread, uid
from scipy import ndimage

TO_LPS = np.diag([-1, -1, 1, 1])
PATIENT = "Secretname^Patient"


WITHOUT_TORCH_OR_NETWORK = """
import sys
from importlib.machinery import PathFinder
find, extras = PathFinder.find_spec, ("torch", "lightning_fabric", "timm", "av", "onnx", "distributed")
PathFinder.find_spec = lambda name, *more: None if name in extras else find(name, *more)
def refuse(event, arguments):
    if event == "socket.connect":
        raise RuntimeError("network")
sys.addaudithook(refuse)
"""


def base_install(*arguments):
    """The command line, in processes (its workers too) that lack the extras and the network."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(WITHOUT_TORCH_OR_NETWORK)
        command = [sys.executable, "-m", "scanworthy", *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": folder})


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t" if path.suffix == ".tsv" else ","))


def write_nrrd(path, voxels, affine, **header):
    lps = TO_LPS @ affine
    geometry = {
        "space": "left-posterior-superior",
        "space directions": lps[:3, :3].T,
        "space origin": lps[:3, 3],
    }
    nrrd.write(str(path), voxels, geometry | header)
    return path


def dataset(kind, **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID, data.SOPInstanceUID = kind, uid.generate_uid()
    data.PatientName, data.PatientID = PATIENT, "Secret123"
    data.update(tags)
    return data


def item(**tags):
    data = Dataset()
    data.update(tags)
    return [data]


def write_dicom(folder, voxels, affine, number=1, enhanced=False, **tags):
    """An MR series without file extensions. Returns its files."""
    folder.mkdir(parents=True, exist_ok=True)
    lps = TO_LPS @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    orientation = (lps[:3, :2] / spacing[:2]).T.ravel().round(6).tolist()
    measures = {"PixelSpacing": spacing[[1, 0]].round(6).tolist(), "SliceThickness": spacing[2].round(6)}
    positions = [(lps @ [0, 0, k, 1])[:3].round(4).tolist() for k in range(voxels.shape[2])]
    frames = voxels.T.astype(np.uint16)
    common = {
        "Modality": "MR",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "SeriesNumber": number,
        "SeriesDescription": "T1 head",
    } | tags
    if enhanced:
        data = dataset(uid.EnhancedMRImageStorage, InstanceNumber=1, **common)
        data.SharedFunctionalGroupsSequence = item(
            PixelMeasuresSequence=item(**measures),
            PlaneOrientationSequence=item(ImageOrientationPatient=orientation),
        )
        data.PerFrameFunctionalGroupsSequence = [
            item(
                FrameContentSequence=item(InStackPositionNumber=k + 1, DimensionIndexValues=[1, k + 1]),
                PlanePositionSequence=item(ImagePositionPatient=position),
            )[0]
            for k, position in enumerate(positions)
        ]
        parts = [(data, frames)]
    else:
        common |= measures | {"ImageOrientationPatient": orientation}
        parts = [
            (
                dataset(uid.MRImageStorage, InstanceNumber=k + 1, ImagePositionPatient=position, **common),
                frames[k],
            )
            for k, position in enumerate(positions)
        ]
    files = [folder / f"IM{number}_{k:03}" for k in range(len(parts))]
    for file, (data, pixels) in zip(files, parts, strict=True):
        data.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 16)
        data.save_as(file, enforce_file_format=True)
    return files


def write_video(
    path, frames, codec="libx264", times_ms=None, rotation=0, mirrored=False, aspect=None, x264=None, **options
):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(
            codec,
            rate=25,
        )
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.bit_rate = "yuvj420p" if codec == "mjpeg" else "yuv420p", 8_000_000
        if times_ms:
            encoder.time_base = stream.time_base = Fraction(1, 1000)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if aspect:
            encoder.sample_aspect_ratio = aspect
        if x264:
            encoder.options = {"x264-params": x264}
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24" if pixels.ndim == 3 else "gray")
            if times_ms:
                frame.pts, frame.time_base = times_ms[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def ultrasound(pixels, photometric="MONOCHROME2", **tags):
    data = dataset(uid.UltrasoundMultiFrameImageStorage, Modality="US")
    data.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    data.update(tags)
    return data


def stored(data, path):
    data.save_as(path, enforce_file_format=True)
    return path


def resaved(path, bare=False, deflated=False, **tags):
    """A DICOM file again: with other tags, deflated, or as an old system leaves it, without preamble or meta."""
    data = dcmread(path)
    data.update(tags)
    if deflated:
        data.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    if bare:
        data.preamble, data.file_meta = None, FileMetaDataset()
    data.save_as(path, implicit_vr=bare, little_endian=True)
    return path


def speckle(seed, quality, size=96):
    """A ring in speckle, which is sharper and clearer as `quality` goes from 0 to 1."""
    rng = np.random.default_rng(seed)
    radius = np.linalg.norm(np.indices((size, size)).T - size / 2 - rng.normal(0, 4, 2), axis=-1)
    echo = (50 + 120 * quality * (np.abs(radius - size / 4) < 5)) * rng.rayleigh(0.8, (size, size))
    return ndimage.gaussian_filter(echo, 2.2 - 1.5 * quality).clip(0, 255).astype(np.uint8)


def fetal_head(seed):
    """A drawn skull of 280 x 220 pixels with its midline, in a sector of speckle."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((310, 448)) - np.array([160, 224])[:, None, None]
    radius = np.hypot(x / 140, y / 110)
    skull = np.exp(-(((radius - 0.97) / 0.035) ** 2)) * (0.35 + np.abs(y) / 110)
    midline = np.exp(-((y / 2) ** 2)) * (radius < 0.85) * (np.abs(x - 30) > 22)
    tissue = np.where(radius < 1, 28, 45) * np.exp(4 * ndimage.gaussian_filter(rng.normal(size=x.shape), (4, 9)))
    echo = ndimage.gaussian_filter((tissue + 190 * skull + 70 * midline) * rng.rayleigh(0.8, x.shape), (0.6, 1.6))
    return (echo * (np.abs(x) < 0.75 * (y + 260))).clip(0, 255).astype(np.uint8)


def screen(*panes):
    """A scanner's whole screen, with a banner and lettering round each (pixels, left, top)."""
    pen = ImageDraw.Draw(picture := Image.new("L", (1120, 640)))
    pen.rectangle((0, 0, 1120, 44), 70)
    pen.text((10, 10), "Secret, Name   ID 0012345   12.03.2021", 255, font_size=20)
    pen.text((10, 110), "Gn 4  MI 1.1\n" * 9, 230, font_size=16)
    for pixels, left, top in panes:
        picture.paste(Image.fromarray(pixels), (left, top))
    return picture
