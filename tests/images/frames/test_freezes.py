import av
import pytest
from builders import fetal_head
from PIL import Image

from scanworthy.images.frames.frame import Frame
from scanworthy.images.frames.freezes import freezes, with_glances
from scanworthy.images.frames.read import read_frames


def found(frames):
    return freezes([glance for _, glance in with_glances(frames)])


@pytest.mark.parametrize(("codec", "options"), [("libx264", {"crf": "30"}), ("mpeg4", {"b": "800k"})])
def test_a_freeze_is_one_across_the_key_frames_of_a_lossy_video(tmp_path, codec, options):
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream(codec, 25, options | {"g": "12"}, width=448, height=310)
        for seed in [*range(10), *[10] * 36, *range(11, 20)]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(fetal_head(seed), "gray")))
        container.mux(stream.encode())
    (freeze,) = found(read_frames(tmp_path / "clip.mp4"))
    assert (freeze.start, freeze.stop) == (pytest.approx(10, abs=2), 46)


def test_two_freezes_in_a_row_are_two_and_wide_margins_do_not_freeze_a_live_picture():
    seeds = [*range(8), *[8] * 10, *[9] * 10]
    small = [Image.fromarray(fetal_head(seed) // 4).crop((-1200, -900, 1600, 1200)) for seed in range(8)]
    assert found(Frame(Image.fromarray(fetal_head(seed))) for seed in seeds) == [range(8, 18), range(18, 28)]
    assert found(map(Frame, small)) == []
