import numpy as np
import pytest
from builders import fetal_head, screen, stored, ultrasound
from PIL import Image, ImageDraw

from scanworthy.errors import InputError
from scanworthy.images.frames.frame import Crop
from scanworthy.images.frames.read import pick_frames, read_frames
from scanworthy.images.frames.sectors import find_sectors


@pytest.mark.parametrize("seed", range(4))
def test_the_sector_is_found_wherever_it_lies_and_the_writing_is_left_out(seed):
    left, top = np.random.default_rng(seed).integers((180, 70), (400, 250)).tolist()
    (sector,) = find_sectors(picture := screen((fetal_head(seed), left, top)))
    assert sector.box == pytest.approx((left, top, left + 448, top + 310), abs=12)
    assert np.asarray(sector.cut(picture)).sum() == pytest.approx(fetal_head(seed).sum(), rel=0.01)


def test_each_pane_of_a_split_screen_is_a_sector():
    sectors = find_sectors(screen((fetal_head(0), 180, 150), (fetal_head(1), 640, 150)))
    assert [sector.box[::2] for sector in sectors] == [pytest.approx(x, abs=12) for x in ((180, 628), (640, 1088))]


def test_an_automatic_crop_is_the_same_for_every_frame_of_a_clip(tmp_path):
    frames = [np.asarray(screen((fetal_head(n) * (n != 3), 300, 100))) for n in range(5)]
    stored(ultrasound(np.stack(frames)), tmp_path / "clip")
    cut = [*read_frames(tmp_path / "clip", auto := Crop.parse("auto")), *pick_frames(tmp_path / "clip", [3], auto)]
    assert len({(frame.picture.size, frame.origin) for frame in cut}) == 1
    assert (*cut[0].origin, *cut[0].picture.size) == pytest.approx((300, 100, 448, 310), abs=20)
    assert Crop.parse(str(auto)) == auto


@pytest.mark.parametrize(
    ("background", "text", "ink", "stroke"),
    [(200, "Patient: Secret\n" * 20, 0, 0), (60, f"{'Secret, Name 0012345 ' * 4}\n" * 25, 255, 0.5)],
    ids=["sparse", "dense"],
)
def test_a_form_has_no_sector_and_is_not_shown_whole(tmp_path, background, text, ink, stroke):
    form = Image.new("L", (800, 600), background)
    ImageDraw.Draw(form).text((20, 20), text, ink, font_size=18, stroke_width=stroke)
    form.save(tmp_path / "form.jpg")
    with pytest.raises(InputError, match="No ultrasound picture"):
        list(read_frames(tmp_path / "form.jpg", Crop.parse("auto")))
