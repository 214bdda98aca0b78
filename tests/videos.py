"""Writes and reads real video files for the tests."""

import io
import itertools
import threading
from fractions import Fraction

import av
import numpy as np

from yardwatch.core.camera import Camera
from yardwatch.ingest.recording import Recording


def read_video(path, start=0, stop=None):
    with av.open(str(path)) as container:
        wanted = itertools.islice(container.decode(video=0), start, stop)
        return [frame.to_ndarray(format="rgb24") for frame in wanted]


def read(path, every_frame=False, **settings):
    messages = []
    recording = Recording("deck", Camera(source=str(path), **settings), 1000.0, every_frame)
    recording.read(messages.append, threading.Event())
    return messages[:-1], messages[-1]


def played(mp4):
    """Its times and pictures, once it has proved to be what every browser plays."""
    assert mp4.index(b"moov") < mp4.index(b"mdat")
    with av.open(io.BytesIO(mp4)) as clip:
        stream = clip.streams.video[0]
        assert stream.codec_tag == "avc1" and stream.pix_fmt in ("yuv420p", "yuvj420p")
        stream.codec_context.options = {"err_detect": "explode"}  # As Chromium decodes.
        frames = list(clip.decode(stream))
        assert (frames[0].width, frames[0].height) == (stream.width, stream.height)
    assert frames[0].key_frame and not any(frame.is_corrupt for frame in frames)
    assert len({(frame.width, frame.height) for frame in frames}) == 1
    return [frame.time for frame in frames], [f.to_ndarray(format="rgb24") for f in frames]


def ramp(count, size_wh=(96, 64)):
    """Frames whose top left quarter is white, on a grey that brightens."""
    width, height = size_wh
    for index in range(count):
        rgb = np.full((height, width, 3), 20 + index % 100, np.uint8)
        rgb[: height // 2, : width // 2] = 255
        yield rgb


def write_video(
    path,
    pictures,
    fps=10,
    codec="libx264",
    pix_fmt="yuv420p",
    times_s=None,
    turn=0,
    options=None,
    x264="",
):
    pictures = list(pictures)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, fps)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt, stream.gop_size = pix_fmt, 10
        if codec in ("libx264", "libx265"):
            stream.options = {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none"}
        if x264:
            stream.options |= {"x264-params": x264}
        if turn:
            stream.set_display_rotation(turn)
        if times_s:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, rgb in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            if times_s:
                frame.pts, frame.time_base = round(times_s[index] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
