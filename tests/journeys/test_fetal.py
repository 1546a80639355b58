"""The shipped model on a drawn head, whose size and angle are known."""

import re

import numpy as np
import pytest
from builders import base_install, fetal_head, read_rows, stored, ultrasound
from PIL import Image

from scanworthy import fetal

HEAD = Image.fromarray(fetal_head(0))


@pytest.mark.parametrize(("scale", "angle", "margin"), [(1, 0, 0), (2.5, 20, 0), (1, -35, 60)])
def test_lengths_are_in_the_inputs_own_pixels(scale, angle, margin):
    picture = HEAD.rotate(angle, Image.Resampling.BICUBIC).crop((0, -margin, 448, 310 + margin))
    (result,) = fetal.check(picture.resize([round(scale * side) for side in picture.size]))
    assert result.plane == "head"
    assert (result.long_axis_px, result.short_axis_px) == pytest.approx((280 * scale, 220 * scale), rel=0.04)
    assert (result.axes.x, result.axes.y) == pytest.approx((224 * scale, (160 + margin) * scale), abs=6 * scale)
    assert result.magnification == pytest.approx(280 / 448, rel=0.04)
    assert result.angle_deg == pytest.approx(abs(angle), abs=4)


DAMAGE = {
    "magnification": lambda picture: picture.crop((-150, -100, 598, 410)),
    "in view": lambda picture: picture.rotate(0, translate=(140, 0)),
    "no shadow": lambda picture: (
        np.asarray(picture) // np.where(np.abs(np.arange(448) - 200) < 50, 6, 1).astype(np.uint8)
    ),
}


@pytest.mark.parametrize("criterion", DAMAGE)
def test_damage_misses_its_criterion_and_lowers_the_score(criterion):
    good, damaged = fetal.check([HEAD, DAMAGE[criterion](HEAD)])
    assert [c.met for result in (good, damaged) for c in result.criteria if c.name == criterion] == [True, False]
    assert damaged.score < good.score


def test_a_folder_of_stills_and_clips_without_torch(tmp_path):
    HEAD.save(tmp_path / "<b>head.png")
    (tmp_path / "broken.jpg").write_bytes(b"nothing")
    small = [
        np.asarray(DAMAGE["magnification"](Image.fromarray(fetal_head(seed))).resize(HEAD.size)) for seed in range(4)
    ]
    noise = np.random.default_rng(0).integers(256, size=(310, 448), dtype=np.uint8)
    stored(ultrasound(np.stack([*small, *[fetal_head(9)] * 6, noise, 0 * noise]), FrameTime=40), tmp_path / "clip")
    done = base_install("fetal", "check", tmp_path, "--out", tmp_path / "out")
    assert (done.returncode, done.stdout) == (1, ""), done.stderr

    still, broken, *clip = read_rows(tmp_path / "out" / "frames.csv")
    assert (still["plane"], still["frame"], still["best"], broken["plane"]) == ("head", "", "true", "")
    assert broken["error"]
    assert [(row["plane"], row["score"]) for row in clip[-2:]] == [("other", "")] * 2
    (best,) = (row for row in clip if row["best"] == "true")
    assert int(best["frame"]) < 4  # Not one of the frozen frames, though they score higher.
    assert "magnification" in best["missed"]
    page = (tmp_path / "out" / "index.html").read_text()
    assert page.count("<ellipse") == 2 + 11
    assert not re.search("<b>head.png|Secret|https?://", page)
