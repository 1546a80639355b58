import io
import struct
import zlib
from fractions import Fraction
from pathlib import Path

import av
import gdcm
import numpy as np
import pydicom
import pytest
from builders import dataset, item, resaved, stored, ultrasound, write_video
from PIL import Image
from pydicom import encaps, examples, uid

from scanworthy.errors import InputError, UsageError
from scanworthy.images.folders import find_files
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import pictures_among, read_frames

GREY = (np.add.outer(np.arange(48) * 3, np.arange(64))).astype(np.uint8)
RGB = np.stack([GREY, 255 - GREY, GREY // 2], axis=-1)
CLIP = np.stack([RGB // 2 + 12 * step for step in range(10)])


def pixels(path, crop=None):
    return np.array([np.asarray(frame.picture) for frame in read_frames(path, crop)], dtype=int)


def picture(path, array, **options):
    Image.fromarray(array).save(path, **options)
    return path


def turned(folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture(folder / "a.JPG", np.rot90(GREY), exif=exif, quality=98)


def compressed(data, syntax):
    data.compress(syntax)
    return data


def encapsulated(data, syntax, fragments):
    data.PixelData = encaps.encapsulate(fragments, has_bot=False)
    data["PixelData"].is_undefined_length = True
    data.file_meta.TransferSyntaxUID = syntax
    return data


def jpeg_2000(folder):
    Image.fromarray(GREY).save(buffer := io.BytesIO(), "JPEG2000", no_jp2=True)
    return stored(encapsulated(ultrasound(GREY), uid.JPEG2000Lossless, [buffer.getvalue()]), folder / "a")


def jpeg_lossless(folder):
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(stored(ultrasound(GREY), folder / "raw")))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(folder / "a"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    return folder / "a"


def big_endian(data, path):
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    return stored(data, path)


def palette(bits, order):
    data = ultrasound(GREY if bits == 8 else GREY.astype("<u2"), "PALETTE COLOR")
    data.PixelData = GREY.astype(f"{order}u{bits // 8}").tobytes()
    ramp = np.arange(256)
    for colour, values in (("Red", ramp), ("Green", 255 - ramp), ("Blue", ramp // 2)):
        data.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        data.add_new(f"{colour}PaletteColorLookupTableData", "OW", (values * 256).astype(f"{order}u2").tobytes())
    return data


def deep_colour_png(folder):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    lines = b"".join(b"\0" + (16 * line.astype(int)).astype(">u2").tobytes() for line in RGB)
    chunks = (b"IHDR", struct.pack(">IIBB3x", 64, 48, 16, 2)), (b"IDAT", zlib.compress(lines)), (b"IEND", b"")
    (folder / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*one) for one in chunks))
    return folder / "a.png"


STILLS = {
    "10 bits in a tiff": (GREY, lambda f: picture(f / "a.tif", GREY.astype(np.uint16) * 4)),
    "12 bits in a png": (GREY, lambda f: picture(f / "a.png", GREY.astype(np.uint16) * 16)),
    "12 bits under a white mark": (
        np.where(GREY == 9, 255, GREY),
        lambda f: picture(f / "a.png", np.where(GREY == 9, 65535, GREY * np.uint16(16))),
    ),
    "12 bits in a colour png": (RGB, deep_colour_png),
    "no preamble": (GREY, lambda f: resaved(stored(ultrasound(GREY), f / "a"), bare=True)),
    "deflated": (GREY, lambda f: resaved(stored(ultrasound(GREY), f / "a"), deflated=True)),
    "png": (GREY, lambda f: picture(f / "a.png", GREY, compress_level=0)),
    "16-bit png": (GREY, lambda f: picture(f / "a.png", GREY.astype(np.uint16) * 257)),
    "16-bit tiff": (GREY, lambda f: picture(f / "a.tif", GREY.astype(np.uint16) * 257)),
    "alpha": (RGB // 2, lambda f: picture(f / "a.png", np.dstack([RGB, np.full_like(GREY, 128)]))),
    "exif rotation": (GREY, turned),
    "rgb dicom": (RGB, lambda f: stored(ultrasound(RGB, "RGB"), f / "a")),
    "planar": (
        RGB,
        lambda f: stored(
            ultrasound(RGB, "RGB", PlanarConfiguration=1, PixelData=np.moveaxis(RGB, 2, 0).tobytes()), f / "a"
        ),
    ),
    "monochrome1": (GREY, lambda f: stored(ultrasound(255 - GREY, "MONOCHROME1"), f / "a")),
    "windowed": (
        GREY,
        lambda f: stored(ultrasound(GREY.astype(np.uint16) * 4 + 100, WindowCenter=612, WindowWidth=1024), f / "a"),
    ),
    "big endian": (
        GREY,
        lambda f: big_endian(ultrasound(GREY.astype("<u2"), PixelData=(GREY * 256.0).astype(">u2").tobytes()), f / "a"),
    ),
    "rle": (RGB, lambda f: stored(compressed(ultrasound(RGB, "RGB"), uid.RLELossless), f / "a")),
    "jpeg-ls": (GREY, lambda f: stored(compressed(ultrasound(GREY), uid.JPEGLSLossless), f / "a")),
    "jpeg 2000": (GREY, jpeg_2000),
    "jpeg lossless": (GREY, jpeg_lossless),
    "palette": (RGB, lambda f: stored(palette(8, "<"), f / "a")),
    "16-bit palette": (RGB, lambda f: stored(palette(16, "<"), f / "a")),
    "big-endian palette": (RGB, lambda f: big_endian(palette(16, ">"), f / "a")),
}


@pytest.mark.parametrize("form", STILLS)
def test_a_still_is_the_picture_that_a_viewer_shows(tmp_path, form):
    expected, write = STILLS[form]
    (frame,) = read_frames(write(tmp_path))
    assert frame.index is None
    np.testing.assert_allclose(np.asarray(frame.picture, dtype=int), expected, atol=2)


def h264_dicom(folder):
    stream = write_video(folder / "a.h264", CLIP).read_bytes()
    return stored(encapsulated(ultrasound(CLIP, "RGB", FrameTime=40), uid.MPEG4HP41, [stream]), folder / "a")


def webp(folder):
    first, *rest = map(Image.fromarray, CLIP)
    first.save(folder / "a.webp", save_all=True, append_images=rest, duration=40, lossless=True)
    return folder / "a.webp"


CLIPS = {
    "cine rate": lambda f: stored(ultrasound(CLIP, "RGB", CineRate=25), f / "a"),
    "h264 avi": lambda f: write_video(f / "a.avi", CLIP, x264="b-adapt=0:bframes=3"),
    "webp": webp,
    "cine": lambda f: stored(ultrasound(CLIP, "RGB", FrameTime=40), f / "a"),
    "time vector": lambda f: stored(ultrasound(CLIP, "RGB", FrameTimeVector=[0] + [40] * 9), f / "a"),
    "h264 in dicom": h264_dicom,
    "mp4": lambda f: write_video(f / "a.mp4", CLIP, movflags="faststart"),
    "hevc mov": lambda f: write_video(f / "a.MOV", CLIP, "libx265"),
    "mkv": lambda f: write_video(f / "a.mkv", CLIP, "mjpeg"),
    "avi": lambda f: write_video(f / "a.avi", CLIP, "mjpeg"),
    "rotated": lambda f: write_video(f / "a.mp4", np.rot90(CLIP, -1, (1, 2)).copy(), rotation=90),
}


@pytest.mark.parametrize("form", CLIPS)
def test_a_clip_comes_in_order_with_its_times(tmp_path, form):
    path = CLIPS[form](tmp_path)
    assert np.abs(pixels(path) - CLIP).mean() < 3
    frames = list(read_frames(path))
    assert [frame.index for frame in frames] == list(range(10))
    np.testing.assert_allclose([frame.time_s for frame in frames], np.arange(10) * 0.04, atol=1e-3)


def test_a_gif_keeps_each_frames_own_time(tmp_path):
    first, *rest = map(Image.fromarray, CLIP[:3])
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 300, 50])
    assert [frame.time_s for frame in read_frames(tmp_path / "a.gif")] == [0, 0.1, 0.4]


def test_a_variable_frame_rate_keeps_each_frames_own_time(tmp_path):
    times_ms = [0, 20, 50, 300, 310, 500, 900, 940, 950, 1500]
    frames = read_frames(write_video(tmp_path / "a.mp4", CLIP, times_ms=times_ms))
    np.testing.assert_allclose([1000 * frame.time_s for frame in frames], times_ms, atol=1)


def test_a_ybr_cine_is_converted_once_and_the_region_of_a_larger_picture_ignored():
    path = examples.get_path("ybr_color")
    header = pydicom.dcmread(path)
    assert header.SequenceOfUltrasoundRegions[0].RegionLocationMaxX1 > 1.5 * header.Columns
    jpegs = encaps.generate_frames(header.PixelData, number_of_frames=30)
    expected = np.array([np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB")) for jpeg in jpegs])
    np.testing.assert_allclose(pixels(path), expected, atol=2)


def region(left, top, right, bottom, **tags):
    edges = dict(zip(("MinX0", "MinY0", "MaxX1", "MaxY1"), (left, top, right, bottom), strict=True))
    return item(RegionSpatialFormat=1, **{f"RegionLocation{name}": at for name, at in edges.items()}, **tags)


def test_a_region_that_runs_a_little_past_the_picture_is_clipped(tmp_path):
    path = stored(ultrasound(GREY, SequenceOfUltrasoundRegions=region(10, 8, 66, 50)), tmp_path / "a")
    np.testing.assert_array_equal(pixels(path)[0], GREY[8:, 10:])


NARROW = np.asarray(Image.fromarray(GREY).resize((48, 48), Image.Resampling.BICUBIC))
DELTAS = {"PhysicalDeltaX": 0.04, "PhysicalDeltaY": 0.03, "PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
OBLONG = {
    "aspect ratio": lambda f: stored(ultrasound(NARROW, PixelAspectRatio=[3, 4]), f / "a"),
    "spacing": lambda f: stored(ultrasound(NARROW, PixelSpacing=[0.3, 0.4]), f / "a"),
    "deltas": lambda f: stored(ultrasound(NARROW, SequenceOfUltrasoundRegions=region(0, 0, 47, 47, **DELTAS)), f / "a"),
    "video": lambda f: write_video(f / "a.mp4", [NARROW] * 3, aspect=Fraction(4, 3)),
}


@pytest.mark.parametrize("form", OBLONG)
def test_oblong_pixels_are_made_square_and_points_lead_back_to_the_stored_grid(tmp_path, form):
    frame = next(read_frames(path := OBLONG[form](tmp_path)))
    assert np.abs(np.asarray(frame.picture.convert("L"), int) - GREY).mean() < 2
    assert frame.pixel_mm == (pytest.approx(0.3) if form in ("spacing", "deltas") else None)
    part = next(read_frames(path, Crop.parse("6,8,36,48")))
    assert (part.picture.size, part.stored_point(40, 40)) == ((40, 40), (36, 48))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_mirrored_video_is_shown_as_ffmpeg_defines_it(tmp_path, degrees):
    path = write_video(tmp_path / "a.mp4", CLIP, rotation=degrees, mirrored=True)
    assert np.abs(pixels(path) - np.rot90(CLIP, degrees // 90, (1, 2))[:, :, ::-1]).mean() < 3


@pytest.mark.parametrize(("open_gop", "first"), [(0, 12), (0, 16), (1, 13)])
def test_a_clip_that_was_trimmed_without_encoding_starts_at_its_first_whole_frame(tmp_path, open_gop, first):
    clip = np.stack([np.roll(RGB, step, axis=1) for step in range(40)])
    settings = f"keyint=16:min-keyint=16:scenecut=0:b-adapt=0:bframes=3:open-gop={open_gop}"
    whole = write_video(tmp_path / "whole.mp4", clip, x264=settings)
    with av.open(whole) as source, av.open(tmp_path / "cut.mp4", "w") as cut:
        stream = cut.add_stream_from_template(source.streams.video[0])
        for packet in [packet for packet in source.demux() if packet.size][first:]:
            packet.stream = stream
            cut.mux(packet)
    np.testing.assert_array_equal(pixels(tmp_path / "cut.mp4"), pixels(whole)[16:])


@pytest.mark.filterwarnings("ignore:Expected explicit VR")
@pytest.mark.parametrize("name", ["J2K_pixelrep_mismatch.dcm", "SC_rgb_jpeg.dcm"])
def test_odd_but_sound_dicom_files_are_read(name):
    shown = pixels(path := Path(pydicom.__file__).parent / "data" / "test_files" / name)[0]
    values = pydicom.dcmread(path).pixel_array
    assert np.ptp(shown)
    assert (np.diff(shown.ravel()[values.argsort(axis=None)]) >= 0).all()


def test_the_pages_of_a_deep_tiff_share_one_scale(tmp_path):
    pages = [Image.fromarray(GREY.astype(np.uint16) * gain) for gain in (2, 16)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    np.testing.assert_allclose(pixels(tmp_path / "a.tif"), [GREY / 8, GREY], atol=1.5)


def test_three_grey_frames_are_not_one_rgb_still(tmp_path):
    cine = np.stack([GREY[:, :3]] * 3)
    assert pixels(stored(ultrasound(cine), tmp_path / "a")).shape == (3, 48, 3)


def test_the_crop_and_the_region_both_apply(tmp_path):
    path = stored(ultrasound(GREY, SequenceOfUltrasoundRegions=region(10, 8, 49, 39)), tmp_path / "a")
    np.testing.assert_array_equal(pixels(path)[0], GREY[8:40, 10:50])
    np.testing.assert_array_equal(pixels(path, Crop.parse("0%,50%,50%,100%"))[0], GREY[24:40, 10:32])
    with pytest.raises(InputError, match="leaves nothing"):
        pixels(path, Crop.parse("100,100,200,200"))
    with pytest.raises(UsageError, match="LEFT,TOP"):
        Crop.parse("5,5,1,1")


@pytest.mark.parametrize(
    "form", ["png", "exif rotation", "rgb dicom", "rle", "jpeg lossless", "cine", "mp4", "mkv", "avi"]
)
@pytest.mark.parametrize("share", [0.3, 0.85])
def test_a_truncated_file_is_an_error_and_never_a_partial_picture(tmp_path, form, share):
    path = (CLIPS.get(form) or STILLS[form][1])(tmp_path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError) as caught:
        pixels(path)
    assert str(path) in str(caught.value)


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    with pytest.raises(InputError, match="limit"):
        pixels(stored(ultrasound(GREY, Rows=60000, Columns=60000), tmp_path / "a"))


def test_a_playlist_under_a_videos_name_is_not_followed(tmp_path):
    write_video(tmp_path / "real.mp4", CLIP)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(InputError):
        pixels(tmp_path / "a.mp4")


def test_stray_files_are_passed_over(tmp_path):
    wanted = [picture(tmp_path / "a.png", GREY), stored(ultrasound(GREY), tmp_path / "b")]
    stored(dataset(uid.MediaStorageDirectoryStorage), tmp_path / "DICOMDIR")
    for stray in ("LICENSE", "notes.txt", ".DS_Store", "._a.png"):
        (tmp_path / stray).write_text("notes")
    assert pictures_among(find_files([tmp_path])) == wanted
