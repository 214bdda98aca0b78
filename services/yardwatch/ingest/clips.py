"""H.264 clips that play in a browser, and single pictures, from a cut of the spool."""

import contextlib
import io
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.core.site import Site, Zone
from yardwatch.ingest.picture import Picture
from yardwatch.ingest.reel import Coded, Reel, coded_of
from yardwatch.ingest.spool import Cut
from yardwatch.models.blur import blurred, find_heads
from yardwatch.runtime.masks import covered, masks_of

Size = tuple[int, int]
_TIME_BASE = Fraction(1, 90_000)
_MAX_SIDE_PX, _MAX_FPS = 1280, 15
# A copy begins at a keyframe. If that lies longer before its start, players are told to skip
# the lead, and if that is too large as well, the video is encoded anew.
_SHOWN_LEAD_S, _SKIPPED_LEAD_BYTES = 10, 3_000_000
_MAX_REORDERED, _LAST_FEW = 16, 4
_SECONDS_KEPT = 256
_X264 = {"preset": "superfast", "tune": "zerolatency", "crf": "26", "colorspace": "bt470bg"}


def _pictures(cut: Cut, from_s: float) -> Iterator[tuple[float, Picture]]:
    """Decode again, in rising time, what can be decoded of the cut from then on."""
    keys, codec = [packet for packet in cut.packets if packet.is_key], cut.reel.decoder()
    first = cut.packets.index(keys[cut.reel.entry(keys, from_s)])
    for coded in [*cut.packets[first:], None]:
        packet = av.Packet(coded.data) if coded else None
        if coded and packet is not None:
            packet.opaque, packet.is_keyframe = coded, coded.is_key
        with contextlib.suppress(av.FFmpegError):
            for frame in codec.decode(packet):
                if (own := coded_of(frame)) and from_s <= (time_s := own.shown_s) < math.inf:
                    from_s = time_s
                    yield time_s, Picture(frame, cut.reel.quarter_turns, 0, None)


def still(cut: Cut, masks: Sequence[Zone]) -> Image | None:
    """The very picture at the cut's start, at the source's size."""
    with contextlib.suppress(av.FFmpegError):
        for time_s, picture in itertools.islice(_pictures(cut, cut.start_s), 1):
            if time_s == cut.start_s:
                return covered(picture.rgb(picture.size_wh), masks)
    return None


def _shown_from_s(cut: Cut) -> float:
    if (key_s := cut.packets[0].shown_s) >= cut.start_s - _SHOWN_LEAD_S:
        return key_s
    return max(packet.shown_s for packet in cut.packets if packet.shown_s <= cut.start_s)


def _copyable(cut: Cut) -> list[Coded]:
    """The packets to copy; none if the video has to be encoded anew."""
    reel, packets, key = cut.reel, cut.packets, cut.packets[0]
    shown_s = _shown_from_s(cut)
    lead_bytes = sum(len(packet.data) for packet in packets if packet.shown_s < shown_s)
    if not (reel.template and shown_s < math.inf and lead_bytes <= _SKIPPED_LEAD_BYTES):
        return []
    if not (
        reel.starts_afresh(key) and (cut.size_wh == reel.size_wh or reel.describes_itself(key))
    ):
        return []
    last = max((i for i, p in enumerate(packets) if p.shown_s <= cut.end_s), default=-1)
    sound = list(
        itertools.takewhile(lambda p: p.playable and p.time_s is not None, packets[: last + 1])
    )
    # The last few may only have been waiting in the decoder.
    left_s = [p.time_s for p in packets[len(sound) :] if p.time_s is not None]
    still_waiting = len(packets) - len(sound) <= _MAX_REORDERED and np.ptp(left_s or 0) < 1
    alike = all(p.size_wh in (None, cut.size_wh) and p.shown_s >= key.shown_s for p in sound)
    whole = len(sound) > last or still_waiting
    if not (whole and alike and _unbroken(reel, sound)):
        return []
    # A player begins at the last keyframe before what it shows, and a refresh would give it none.
    return [replace(p, is_key=reel.starts_afresh(p)) if p.is_key else p for p in sound]


def _unbroken(reel: Reel, packets: list[Coded]) -> bool:
    """A browser stops at a reference to a lost picture, which FFmpeg otherwise passes over."""
    # Pictures that show before the very last ones may be yet to come.
    steps_s = np.diff(sorted(packet.shown_s for packet in packets))[:-_LAST_FEW]
    if not steps_s.size or steps_s.max() < 1.5 * np.median(steps_s):
        return True
    codec = reel.decoder()
    codec.options = {"err_detect": "explode", "skip_loop_filter": "all"}
    try:
        for coded in packets:
            codec.decode(av.Packet(coded.data))
    except av.FFmpegError:
        return False
    return True


def _mp4(
    packets: list[Coded], first_s: float, template: av.VideoStream | None, size_wh: Size
) -> bytes:
    """Pictures before `first_s` get negative times, which FFmpeg hides with an edit list."""
    shown = [round((packet.shown_s - first_s) * _TIME_BASE.denominator) for packet in packets]
    decoded = sorted(shown)
    delay = max(d - s for d, s in zip(decoded, shown, strict=True))
    last_step = (decoded[-1] - decoded[0]) // max(1, len(packets) - 1)
    index_bytes = 8192 + 48 * len(packets)  # Room for it in front, so that nothing has to move.
    with av.open(file := io.BytesIO(), "w", "mp4", options={"moov_size": str(index_bytes)}) as mp4:
        stream = (
            mp4.add_stream_from_template(template, opaque=True)
            if template
            else mp4.add_mux_stream("h264", width=size_wh[0], height=size_wh[1])
        )
        stream.time_base = _TIME_BASE
        for coded, pts, dts in zip(packets, shown, decoded, strict=True):
            packet = av.Packet(coded.data)
            packet.stream, packet.time_base, packet.duration = stream, _TIME_BASE, last_step
            packet.pts, packet.dts, packet.is_keyframe = pts, dts - delay, coded.is_key
            mp4.mux(packet)
    return file.getvalue()


class ClipMaker:
    """For one thread. However many incidents share a second of video, it is encoded once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._seconds: dict[tuple[Reel, Size, int], list[Coded]] = {}

    def mp4(self, camera: str, cut: Cut) -> bytes | None:
        """None if nothing of the cut can be decoded."""
        masks = masks_of(self._site, camera)
        if not (masks or self._site.evidence.blur_heads) and (packets := _copyable(cut)):
            with contextlib.suppress(av.FFmpegError):  # Such as two pictures with one time.
                template = None if cut.reel.describes_itself(packets[0]) else cut.reel.template
                return _mp4(packets, _shown_from_s(cut), template, cut.size_wh)
        shrink = min(1, _MAX_SIDE_PX / max(cut.size_wh))
        width, height = (max(2, int(side * shrink) // 2 * 2) for side in cut.size_wh)
        size_wh = (height, width) if cut.reel.quarter_turns % 2 else (width, height)
        with contextlib.suppress(av.FFmpegError):  # No camera's video may stop the watch.
            if packets := self._encoded(cut, masks, size_wh):
                return _mp4(packets, packets[0].shown_s, None, size_wh)
        return None

    def _encoded(self, cut: Cut, masks: list[Zone], size_wh: Size) -> list[Coded]:
        wanted = range(math.floor(cut.start_s), math.ceil(cut.end_s))
        seconds = {n: known for n in wanted if (known := self._seconds.get((cut.reel, size_wh, n)))}
        times_s = [packet.time_s for packet in cut.packets if packet.time_s is not None]
        missing = sorted({int(time_s) for time_s in times_s}.intersection(wanted) - seconds.keys())
        pictures = _pictures(cut, missing[0]) if missing else ()
        for n, group in itertools.groupby(pictures, lambda timed: math.floor(timed[0])):
            if n > missing[-1]:
                break
            if n in missing:
                seconds[n] = self._second(group, masks, size_wh)
                if times_s[0] <= n and n + 1 < max(times_s):  # It is whole.
                    self._seconds[cut.reel, size_wh, n] = seconds[n]
        for key in list(self._seconds)[:-_SECONDS_KEPT]:
            del self._seconds[key]
        return [packet for n in sorted(seconds) for packet in seconds[n]]

    def _second(
        self, pictures: Iterator[tuple[float, Picture]], masks: list[Zone], size_wh: Size
    ) -> list[Coded]:
        codec = av.CodecContext.create("libx264", "w")
        assert isinstance(codec, av.VideoCodecContext)
        codec.width, codec.height, codec.pix_fmt = *size_wh, "yuv420p"
        codec.time_base, codec.options, codec.thread_count = Fraction(1, _MAX_FPS), dict(_X264), 1
        packets, before = [], np.empty((0, 4))
        for slot, alike in itertools.groupby(pictures, lambda t: int(t[0] % 1 * _MAX_FPS)):
            time_s, picture = next(alike)
            rgb = covered(picture.rgb(size_wh), masks)
            if self._site.evidence.blur_heads:  # A head that is missed once stays blurred.
                heads = find_heads(rgb)
                rgb, before = blurred(rgb, np.vstack([heads, before])), heads
            yuv = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(yuv, "yuv420p")
            frame.pts = slot
            for packet in codec.encode(frame):  # At once, since it is tuned for no latency.
                packets.append(Coded(bytes(packet), packet.is_keyframe, True, time_s))
        return packets
