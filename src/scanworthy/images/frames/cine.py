"""DICOM stills and cine, frame by frame. Only the picture leaves this module, never the header."""

import io
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydicom import Dataset, encaps, pixels, uid

from scanworthy.errors import InputError, damage
from scanworthy.images.dicom_header import functional_group, read_dataset
from scanworthy.images.frames.frame import Crop, Stored, check_size, to_8_bit
from scanworthy.images.frames.guarded_decoder import decode_in_child
from scanworthy.images.frames.video import read_video

_TISSUE_REGION = 1  # RegionSpatialFormat 2D, not a Doppler trace or an ECG.
_CM = 3
_SURE_OVERRUN, _MOST_OVERRUN = 1.03, 1.2
_ONLY_GDCM = (uid.JPEGLossless, uid.JPEGLosslessSV1)


def read_cine(path: Path) -> Iterator[Stored]:
    frames = _read(path)
    while True:
        with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote header values.
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


def _read(path: Path) -> Iterator[Stored]:
    header = read_dataset(path, with_pixels=False)
    if "Rows" not in header:
        raise InputError(path, "This DICOM file holds no picture, or is cut short.")
    check_size(header.Columns, header.Rows, path)
    regions, count = _regions(header), int(header.get("NumberOfFrames") or 1)
    geometry = *_pixel_shape(header, regions), _covering(regions)
    if header.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes:
        fragments = itertools.islice(encaps.generate_fragments(read_dataset(path).PixelData), 1, None)
        pictures = (frame.picture for frame in read_video(io.BytesIO(b"".join(fragments)), path))
    else:
        palette = _palette(header) if header.PhotometricInterpretation == "PALETTE COLOR" else None
        pictures = (_as_viewed(array, header, palette) for array in _decode(path, header))
    done = 0
    for picture, time_s in zip(pictures, _times_s(header), strict=False):
        yield Stored(picture, done if count > 1 else None, time_s, *geometry)
        done += 1
    if done < count:
        raise InputError(path, damage(f"it ends after {done} of {count} frames"))


def _decode(path: Path, header: Dataset) -> Iterator[np.ndarray]:
    """pydicom converts YBR to RGB itself."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in _ONLY_GDCM:
        return decode_in_child(path)
    if not syntax.is_compressed:  # pydicom streams the frames only of a plain file.
        return pixels.iter_pixels(read_dataset(path) if syntax.is_deflated or not header.preamble else path)
    if syntax == uid.JPEGExtended12Bit and header.BitsStored > 8:
        raise InputError(path, "12-bit lossy JPEG is not read; decompress the file first.")
    # Named, because pydicom would otherwise try GDCM first, in this process.
    plugin = (
        "pydicom" if syntax == uid.RLELossless else "pyjpegls" if syntax in uid.JPEGLSTransferSyntaxes else "pillow"
    )
    data = read_dataset(path)
    if syntax in uid.JPEG2000TransferSyntaxes:  # `iter_pixels` fails where the header and the data differ in sign.
        frames = range(int(header.get("NumberOfFrames") or 1))
        return (pixels.pixel_array(data, index=frame, decoding_plugin=plugin) for frame in frames)
    return pixels.iter_pixels(data, decoding_plugin=plugin)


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


def _regions(header: Dataset) -> list[Dataset]:
    """Those of tissue, or else any. A picture that was shrunk can keep its original's, which are then of no use."""
    regions = _stated_regions(header)
    regions = [r for r in regions if r.get("RegionSpatialFormat") == _TISSUE_REGION] or regions
    if _overruns(regions, header, _MOST_OVERRUN):
        return []
    edges = np.reshape([_edges(region) for region in regions], (-1, 4))
    return [region for region, box in zip(regions, edges, strict=True) if (box[:2] < box[2:]).all()]


def _stated_regions(header: Dataset) -> list[Dataset]:
    return [r for r in header.get("SequenceOfUltrasoundRegions") or [] if None not in _edges(r)]


def _overruns(regions: list[Dataset], header: Dataset, factor: float) -> bool:
    corners = (_edges(region)[2:] for region in regions)
    return any(right > factor * header.Columns or bottom > factor * header.Rows for right, bottom in corners)


def _edges(region: Dataset) -> list[Any]:
    return [region.get(f"RegionLocation{edge}") for edge in ("MinX0", "MinY0", "MaxX1", "MaxY1")]


def _covering(regions: list[Dataset]) -> Crop | None:
    if not regions:
        return None
    left, top, right, bottom = zip(*map(_edges, regions), strict=True)
    return Crop(min(left), min(top), max(right) + 1, max(bottom) + 1)


def _pixel_shape(header: Dataset, regions: list[Dataset]) -> tuple[float, float | None]:
    """A pixel's width over its height, and its height in millimetres. DICOM gives the height first."""
    in_cm = [r for r in regions if r.get("PhysicalUnitsXDirection") == r.get("PhysicalUnitsYDirection") == _CM]
    sizes_mm: list[Any] = [[10 * abs(r.get(f"PhysicalDelta{axis}") or 0) for axis in "YX"] for r in in_cm]
    # The panes of a split screen can have scales of their own, and then the picture has none.
    has_one_scale = not sizes_mm or np.allclose(sizes_mm, sizes_mm[0], rtol=0.005)
    # Nor has one that its regions overrun, as it may have been shrunk.
    is_reliable = has_one_scale and not _overruns(_stated_regions(header), header, _SURE_OVERRUN)
    sizes_mm += [header.get("PixelSpacing"), functional_group(header, "PixelMeasuresSequence").get("PixelSpacing")]
    for pair, is_size in (*((size, True) for size in sizes_mm), (header.get("PixelAspectRatio"), False)):
        if np.size(pair) == 2 and min(sides := [float(side or 0) for side in pair]) > 0:
            return sides[1] / sides[0], (sides[0] if is_size else None) if is_reliable else 0.0
    return 1.0, None if is_reliable else 0.0


def _times_s(header: Dataset) -> Iterator[float | None]:
    if header.get("FrameTimeVector"):
        elapsed_ms = np.cumsum(np.ravel(header.FrameTimeVector).astype(float))
        yield from ((elapsed_ms - elapsed_ms[0]) / 1000).tolist()
    elif header.get("FrameTime"):
        yield from (index * float(header.FrameTime) / 1000 for index in itertools.count())
    elif rate := header.get("CineRate") or header.get("RecommendedDisplayFrameRate"):
        yield from (index / float(rate) for index in itertools.count())
    yield from itertools.repeat(None)
