"""Video, streamed through PyAV, which is the `video` extra."""

import itertools
from collections import deque
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from scanworthy.errors import InputError, damage, missing_extra
from scanworthy.images.frames.frame import Stored, check_size

# Some other containers are playlists, which would make FFmpeg open further files or addresses.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf,h264,hevc"
_SLACK_FRAMES = 1.2


def read_video(stream: BinaryIO, source: Path) -> Iterator[Stored]:
    if not find_spec("av"):
        raise InputError(source, str(missing_extra("Video", "video")))
    import av

    with av.open(stream, "r", options={"format_whitelist": _CONTAINERS}) as container:
        if not container.streams.video:
            raise InputError(source, "The file holds no video.")
        video = container.streams.video[0]
        check_size(video.codec_context.width, video.codec_context.height, source)
        aspect, start_s, count = float(video.sample_aspect_ratio or 1), None, 0
        for count, (frame, time_s) in enumerate(_decoded(container, source), 1):
            start_s = time_s if start_s is None else start_s
            picture, swapped = _as_displayed(frame)
            since_s = None if time_s is None or start_s is None else time_s - start_s
            yield Stored(picture, count - 1, since_s, 1 / aspect if swapped else aspect)
        if not count:
            raise InputError(source, damage("it holds no whole frame"))


def _decoded(container: Any, source: Path) -> Iterator[tuple[Any, float | None]]:
    """Each frame with its time in seconds. Damage is never concealed with a partial picture."""
    video, is_avi = container.streams.video[0], container.format.name == "avi"
    stream = container.demux(video)
    opening = list(itertools.islice(stream, 2))
    # A cut in an open group of pictures leaves references to lost frames, which the strict decoder takes for damage.
    if not (opening[1:] and _precedes(opening[1], opening[0])):
        video.codec_context.options = {"err_detect": "explode"}
    tick_s, key, count = float(video.time_base or 0), None, 0
    packets, last_tick, end_s = 0, 0, 0.0
    ticks: deque[int] = deque()
    for packet in itertools.chain(opening, stream):
        packets, last_tick = packets + bool(packet.size), packet.dts or last_tick
        end_s = max(end_s, ((packet.pts or 0) + (packet.duration or 0)) * tick_s)
        key = packet if key is None and packet.is_keyframe else key
        if packet.size and not count and _precedes(packet, key):
            continue
        ticks.extend([last_tick] * (is_avi and bool(packet.size)))
        frames = [] if packet.is_corrupt else packet.decode()
        if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
            raise InputError(source, damage(f"frame {count} is incomplete"))
        for frame in frames:
            # AVI has no times of display: frames come out reordered, and take the packets' ticks in turn.
            yield frame, ticks.popleft() * tick_s if ticks else frame.time
            count += 1
    # AVI counts ticks, in which a held frame has no packet. An edit list can hide an MP4's last packets.
    hidden = video.duration and end_s > (video.start_time or 0) * tick_s + 0.9 * video.duration * tick_s
    if last_tick + 2 < video.frames if is_avi else packets + 1 < video.frames and not hidden:
        raise InputError(source, damage(f"it ends after {count} of {video.frames} frames"))
    # Matroska states no number of frames, only how long its longest stream lasts, in microseconds.
    stated_s = (container.duration or 0) / 1e6 * (len(container.streams) == 1)
    if "matroska" in container.format.name and count and end_s * (1 + _SLACK_FRAMES / count) < 0.99 * stated_s:
        raise InputError(source, damage(f"it ends after {end_s:.1f} of {stated_s:.1f} seconds"))


def _precedes(packet: Any, key: Any) -> bool:
    """A clip that was trimmed without encoding starts with frames that refer to lost ones. No player shows those."""
    if key is None or key.pts is None or not packet.size:
        return key is None
    # Matroska cannot store a time before its start.
    return packet.pts < key.pts if packet.pts is not None else "matroska" in packet.stream.container.format.name


def _as_displayed(frame: Any) -> tuple[Image.Image, bool]:
    """Turned and mirrored by its display matrix; and whether that swapped its axes."""
    pixels, side_data = frame.to_ndarray(format="rgb24", threads=1), frame.side_data.get("DISPLAYMATRIX")
    # A point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32)[:5].tolist() if side_data else (1, 0, 0, 0, 1)
    if swapped := abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return Image.fromarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]), swapped
