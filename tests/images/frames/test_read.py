import io

import gdcm
import numpy as np
import pydicom
import pytest
from builders import dataset, item, stored, ultrasound, write_video
from PIL import Image
from pydicom import encaps, examples, uid

from scanworthy.errors import InputError, UsageError
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import find_pictures, read_frames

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


STILLS = {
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


CLIPS = {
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


def test_a_variable_frame_rate_keeps_each_frames_own_time(tmp_path):
    times_ms = [0, 20, 50, 300, 310, 500, 900, 940, 950, 1500]
    frames = read_frames(write_video(tmp_path / "a.mp4", CLIP, times_ms=times_ms))
    np.testing.assert_allclose([1000 * frame.time_s for frame in frames], times_ms, atol=1)


def test_a_ybr_cine_is_converted_once_and_its_oversized_region_clipped():
    path = examples.get_path("ybr_color")
    header = pydicom.dcmread(path)
    region = header.SequenceOfUltrasoundRegions[0]
    assert region.RegionLocationMaxX1 > header.Columns
    jpegs = encaps.generate_frames(header.PixelData, number_of_frames=30)
    expected = np.array([np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB")) for jpeg in jpegs])
    np.testing.assert_allclose(
        pixels(path), expected[:, region.RegionLocationMinY0 :, region.RegionLocationMinX0 :], atol=2
    )


def test_three_grey_frames_are_not_one_rgb_still(tmp_path):
    cine = np.stack([GREY[:, :3]] * 3)
    assert pixels(stored(ultrasound(cine), tmp_path / "a")).shape == (3, 48, 3)


def test_the_crop_and_the_region_both_apply(tmp_path):
    box = {
        "RegionLocationMinX0": 10,
        "RegionLocationMinY0": 8,
        "RegionLocationMaxX1": 49,
        "RegionLocationMaxY1": 39,
    }
    path = stored(ultrasound(GREY, SequenceOfUltrasoundRegions=item(RegionSpatialFormat=1, **box)), tmp_path / "a")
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
    assert find_pictures([tmp_path]) == wanted
