"""Video, streamed through PyAV, which is the `video` extra."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from scanworthy.errors import InputError, missing_extra
from scanworthy.images.frames.frame import Frame, check_size

# Some other containers are playlists, which would make FFmpeg open further files or addresses.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf,h264,hevc"
_SLACK_FRAMES = 1.2


def read_video(stream: BinaryIO, source: Path) -> Iterator[Frame]:
    if not find_spec("av"):
        raise InputError(source, str(missing_extra("Video", "video")))
    import av

    with av.open(stream, "r", options={"format_whitelist": _CONTAINERS}) as container:
        if not container.streams.video:
            raise InputError(source, "The file holds no video.")
        video = container.streams.video[0]
        check_size(video.codec_context.width, video.codec_context.height, source)
        video.codec_context.options = {"err_detect": "explode"}  # Never conceal damage with a partial picture.
        index, packets, start, last_tick, end_s = 0, 0, None, 0, 0.0
        for packet in container.demux(video):
            if packet.is_corrupt:
                raise ValueError(f"frame {index} is incomplete")
            packets, last_tick = packets + bool(packet.size), packet.dts or last_tick
            end_s = max(end_s, float(((packet.pts or 0) + (packet.duration or 0)) * (video.time_base or 0)))
            for frame in packet.decode():
                if frame.is_corrupt:
                    raise ValueError(f"frame {index} is incomplete")
                start = frame.time if start is None else start
                picture = Image.fromarray(frame.to_ndarray(format="rgb24", threads=1))
                time_s = None if frame.time is None or start is None else frame.time - start
                yield Frame(picture.rotate(frame.rotation, expand=True) if frame.rotation else picture, index, time_s)
                index += 1
        # AVI counts ticks, in which a held frame has no packet. An edit list can hide an MP4's last packets.
        if container.format.name == "avi":
            packets = last_tick + 1
        elif video.duration and video.time_base and index:
            packets = video.frames if (time_s or 0) > 0.9 * video.duration * video.time_base else packets
        # Matroska states no number of frames, only how long its longest stream lasts.
        stated_s = (container.duration or 0) / av.time_base * (len(container.streams) == 1)
        if "matroska" in container.format.name and index and end_s * (1 + _SLACK_FRAMES / index) < 0.99 * stated_s:
            raise ValueError(f"it ends after {end_s:.1f} of {stated_s:.1f} seconds")
        if packets < video.frames - 1 or not index:
            raise ValueError(f"it ends after {index} of {video.frames} frames")
