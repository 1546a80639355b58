"""The shipped model on a drawn head, whose size and angle are known."""

import re

import numpy as np
import pytest
from builders import base_install, fetal_head, read_rows, screen, stored, ultrasound
from PIL import Image, ImageFilter
from pydicom import Dataset

from scanworthy import fetal

HEAD = Image.fromarray(fetal_head(0))


@pytest.mark.parametrize(("scale", "angle", "margin"), [(1, 0, 0), (2.5, 20, 0), (1, -35, 60)])
def test_lengths_are_in_the_inputs_own_pixels(scale, angle, margin):
    picture = HEAD.rotate(angle, Image.Resampling.BICUBIC).crop((0, -margin, 448, 310 + margin))
    (result,) = fetal.check(picture.resize([round(scale * side) for side in picture.size]))
    assert result.plane == "head"
    assert (result.long_axis_px, result.short_axis_px) == pytest.approx((280 * scale, 220 * scale), rel=0.04)
    assert (result.axes.x, result.axes.y) == pytest.approx((224 * scale, (160 + margin) * scale), abs=6 * scale)
    assert result.angle_deg == pytest.approx(abs(angle), abs=4)


def zoomed_out(picture):
    """The head is smaller, in a sector that is as large."""
    around = Image.fromarray(np.minimum(fetal_head(7), 50)[::-1]).resize((748, 510))
    around.paste(picture.crop((74, 40, 374, 280)), (224, 130))
    return around.resize(picture.size)


DAMAGE = {
    "magnification": zoomed_out,
    "in view": lambda picture: picture.rotate(0, translate=(140, 0)),
    "no shadow": lambda picture: picture // np.where(np.abs(np.arange(448) - 200) < 50, 6, 1).astype(np.uint8),
    "sharp": lambda picture: picture.filter(ImageFilter.GaussianBlur(3)),
    "low noise": lambda picture: (
        (picture + np.random.default_rng(0).normal(0, 30, (310, 448))).clip(0, 255).astype("u1")
    ),
    "gain": lambda picture: np.asarray(picture) // 4,
}


@pytest.mark.parametrize("criterion", DAMAGE)
def test_damage_misses_its_criterion_and_lowers_the_score(criterion):
    good, damaged = fetal.check([HEAD, DAMAGE[criterion](HEAD)])
    assert [c.met for result in (good, damaged) for c in result.criteria if c.name == criterion] == [True, False]
    assert damaged.score < good.score


def test_a_whole_screen_reads_as_its_sector_alone_and_a_split_one_as_two():
    alone, whole, left, right = fetal.check(
        [HEAD, screen((fetal_head(0), 333, 201)), screen((fetal_head(0), 180, 150), (fetal_head(0), 640, 150))]
    )
    assert alone.magnification == pytest.approx(280 / 448, rel=0.04)
    assert [result.pane for result in (alone, whole, left, right)] == [None, None, 0, 1]
    for result, corner in ((whole, (333, 201)), (left, (180, 150)), (right, (640, 150))):
        assert np.subtract(result.points, corner) == pytest.approx(np.array(alone.points), abs=5)
        assert result.magnification == pytest.approx(alone.magnification, abs=0.03)


def test_two_heads_side_by_side_are_not_one():
    panes = fetal.check(np.hstack([fetal_head(0)[:, 60:390], np.zeros((310, 20), np.uint8), fetal_head(1)[:, 60:390]]))
    assert [result.long_axis_px for result in panes] == pytest.approx([280, 280], rel=0.05)


def test_a_scale_that_cannot_be_relied_on_gives_no_millimetres(tmp_path):
    region = Dataset()
    region.update({"RegionSpatialFormat": 1, "PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3})
    region.update({"PhysicalDeltaX": 0.03, "PhysicalDeltaY": 0.03, "RegionLocationMinX0": 0, "RegionLocationMinY0": 0})
    for right, measures in ((447, 3), (500, 0), (900, 0)):
        region.update({"RegionLocationMaxX1": right, "RegionLocationMaxY1": 309})
        path = stored(ultrasound(fetal_head(0), SequenceOfUltrasoundRegions=[region]), tmp_path / "still")
        assert len(fetal.check(path, pixel_mm=0.1)[0].biometry_mm) == measures


def test_millimetres_come_from_the_file_or_else_from_the_option(tmp_path):
    stored(ultrasound(np.asarray(HEAD.resize((336, 310))), PixelSpacing=[0.3, 0.4]), tmp_path / "oblong")
    stated, given = fetal.check([tmp_path / "oblong", HEAD], pixel_mm=0.15)
    assert stated.biometry_mm == pytest.approx({"ofd": 84, "bpd": 66, "hc": 236.5}, rel=0.04)
    assert given.biometry_mm["hc"] == pytest.approx(118.2, rel=0.04)
    assert not fetal.check(HEAD)[0].biometry_mm
    with pytest.raises(ValueError, match="millimetres"):
        fetal.check(HEAD, pixel_mm=150)


def test_an_archive_of_stills_and_clips_without_torch(tmp_path):
    screen((fetal_head(0), 300, 100)).save(tmp_path / "<b>head.png")
    screen().save(tmp_path / "form.png")
    (tmp_path / "broken.jpg").write_bytes(b"nothing")
    cut_off = [np.asarray(DAMAGE["in view"](Image.fromarray(fetal_head(seed)))) for seed in range(4)]
    noise = np.random.default_rng(0).integers(256, size=(310, 448), dtype=np.uint8)
    frames = np.stack([*cut_off, *[fetal_head(9)] * 6, noise, 0 * noise])
    stored(ultrasound(frames, FrameTime=40, StudyInstanceUID="1.2.345678"), tmp_path / "clip")
    command = "fetal", "check", tmp_path, "--out", (out := tmp_path / "out")
    done = base_install(*command, "--export")
    assert (done.returncode, done.stdout) == (1, ""), done.stderr

    still, broken, *clip, form = read_rows(out / "frames.csv")
    assert (still["plane"], still["frame"], still["best"], broken["plane"]) == ("head", "", "true", "")
    assert broken["error"]
    assert [(row["plane"], row["score"], bool(row["reason"])) for row in (*clip[-2:], form)] == [
        ("other", "", True)
    ] * 3
    assert [(row["frame"], row["frozen"]) for row in clip if row["best"] == "true"] == [("4", "true")]

    folder, study = read_rows(out / "examinations.csv")
    assert (folder["examination"], folder["files"], folder["unreadable"]) == (str(tmp_path), "3", "1")
    assert (study["examination"], study["missing"], study["head_frame"]) == (
        clip[0]["examination"],
        "abdomen; femur",
        "4",
    )
    assert np.asarray(Image.open(out / folder["head_picture"])).shape == pytest.approx((310, 448), abs=20)
    page = (out / "index.html").read_text()
    assert (
        page.count("<figure>") == page.count("<img") == 2 + 1 + 6
    )  # The best, of the clip too, and the ranked. No form.
    assert not re.search(r"<b>head.png|Secret|345678|https?://", re.sub('"data:[^"]*', "", page))

    base_install(*command)
    assert len(read_rows(out / "frames.csv")) == 15  # The exported pictures are no inputs.
    assert not (out / "best").exists()
