"""DICOM stills and cine, frame by frame. Only the picture leaves this module, never the header."""

import io
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom import Dataset, encaps, pixels, uid

from scanworthy.errors import InputError
from scanworthy.images.frames.frame import Crop, Frame, check_size, cropped, to_8_bit
from scanworthy.images.frames.guarded_decoder import decode_in_child
from scanworthy.images.frames.video import read_video

_TISSUE_REGION = 1  # RegionSpatialFormat 2D, not a Doppler trace or an ECG.
_ONLY_GDCM = (uid.JPEGLossless, uid.JPEGLosslessSV1)


def read_cine(path: Path, crop: Crop | None) -> Iterator[Frame]:
    frames = _read(path, crop)
    while True:
        with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote header values.
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


def _read(path: Path, crop: Crop | None) -> Iterator[Frame]:
    header = pydicom.dcmread(path, stop_before_pixels=True)
    if "Rows" not in header:
        raise InputError(path, "This DICOM file holds no picture, or is cut short.")
    check_size(header.Columns, header.Rows, path)
    crops, count = [_region(header), crop], int(header.get("NumberOfFrames") or 1)
    if header.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes:
        fragments = itertools.islice(encaps.generate_fragments(pydicom.dcmread(path).PixelData), 1, None)
        pictures = (frame.picture for frame in read_video(io.BytesIO(b"".join(fragments)), path))
    else:
        palette = _palette(header) if header.PhotometricInterpretation == "PALETTE COLOR" else None
        pictures = (_as_viewed(array, header, palette) for array in _decode(path, header))
    done = 0
    for picture, time_s in zip(pictures, _times_s(header), strict=False):
        yield Frame(cropped(picture, crops, path), done if count > 1 else None, time_s)
        done += 1
    if done < count:
        raise ValueError(f"it ends after {done} of {count} frames")


def _decode(path: Path, header: Dataset) -> Iterator[np.ndarray]:
    """pydicom converts YBR to RGB itself."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in _ONLY_GDCM:
        return decode_in_child(path)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        return pixels.iter_pixels(pydicom.dcmread(path))
    if not syntax.is_compressed:
        return pixels.iter_pixels(path)
    # Named, because pydicom would otherwise try GDCM first, in this process.
    plugin = (
        "pydicom" if syntax == uid.RLELossless else "pyjpegls" if syntax in uid.JPEGLSTransferSyntaxes else "pillow"
    )
    return pixels.iter_pixels(path, decoding_plugin=plugin)


def _palette(header: Dataset) -> np.ndarray:
    """(stored values, 3), 8-bit."""
    if not header.file_meta.TransferSyntaxUID.is_little_endian:
        # pydicom reads a whole table in the machine's byte order, though not a segmented one.
        for colour in ("Red", "Green", "Blue"):
            if table := header.get(f"{colour}PaletteColorLookupTableData"):
                setattr(
                    header,
                    f"{colour}PaletteColorLookupTableData",
                    np.frombuffer(table, ">u2").astype("=u2").tobytes(),
                )
    colours = pixels.apply_color_lut(np.arange(2 ** min(header.BitsAllocated, 16)), header)[:, :3]
    # Some 16-bit tables hold 8-bit values.
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _as_viewed(array: np.ndarray, header: Dataset, palette: np.ndarray | None) -> Image.Image:
    if palette is not None:
        return Image.fromarray(palette[array])
    top = 2**header.BitsStored - 1
    if header.SamplesPerPixel == 3:
        return Image.fromarray(array) if array.dtype == np.uint8 else to_8_bit(array, 0, top)
    values = pixels.apply_modality_lut(array, header)
    if header.get("WindowWidth") and header.get("WindowCenter") is not None:
        centre, width = (float(np.ravel(value)[0]) for value in (header.WindowCenter, header.WindowWidth))
        black, white = centre - width / 2, centre + width / 2 - 1
    elif header.get("VOILUTSequence"):
        values, black, white = (
            pixels.apply_voi(values.astype(int), header),
            0,
            2 ** header.VOILUTSequence[0].LUTDescriptor[2] - 1,
        )
    else:
        lowest = -(top + 1) // 2 if header.PixelRepresentation else 0
        # As viewers do: the whole range for 8 bits and for ultrasound, else what the picture uses of it.
        whole = header.BitsStored <= 8 or header.get("Modality") == "US"
        limits = pixels.apply_modality_lut(np.array([lowest, lowest + top]), header) if whole else values
        black, white = limits.min(), limits.max()
    inverted = header.PhotometricInterpretation == "MONOCHROME1"
    return to_8_bit(values, white, black) if inverted else to_8_bit(values, black, white)


def _region(header: Dataset) -> Crop | None:
    regions = header.get("SequenceOfUltrasoundRegions") or []
    regions = [r for r in regions if r.get("RegionSpatialFormat") == _TISSUE_REGION] or regions
    boxes = [[r.get(f"RegionLocation{edge}") for edge in ("MinX0", "MinY0", "MaxX1", "MaxY1")] for r in regions]
    boxes = [box for box in boxes if None not in box and box[0] < box[2] and box[1] < box[3]]
    if not boxes:
        return None
    left, top, right, bottom = zip(*boxes, strict=True)
    return Crop(min(left), min(top), max(right) + 1, max(bottom) + 1)


def _times_s(header: Dataset) -> Iterator[float | None]:
    if header.get("FrameTimeVector"):
        elapsed_ms = np.cumsum(np.ravel(header.FrameTimeVector).astype(float))
        yield from ((elapsed_ms - elapsed_ms[0]) / 1000).tolist()
    elif header.get("FrameTime"):
        yield from (index * float(header.FrameTime) / 1000 for index in itertools.count())
    yield from itertools.repeat(None)
