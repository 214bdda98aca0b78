"""Spares the decoder the pictures that neither the analysis nor another picture needs."""

import math
from collections import deque
from collections.abc import Callable

import av

from yardwatch.ingest.reel import Coded, Skipped, coded_of
from yardwatch.runtime.stopwatch import Work, timed

SameBeat = Callable[[float, float], bool]
_REMEMBERED = 32  # Packets; more than any codec reorders.
_NEAR_S = 0.5  # The timeline doubts a longer step.


class Skipper:
    """At an even frame rate, the same frames are analysed with it as without. The codec alone
    knows which pictures others depend on, so a skip shows only once a later picture comes out."""

    def __init__(self, stream: av.VideoStream, same_beat: SameBeat | None) -> None:
        self._codec = stream.codec_context
        # In H.265, a picture that FFmpeg would skip may be needed by a higher temporal layer.
        self._same_beat = same_beat if self._codec.name == "h264" else None
        self._tick_s = float(stream.time_base or 0)
        self._seen = deque[int](maxlen=_REMEMBERED)
        self._spare = deque[tuple[int, Coded | None]](maxlen=_REMEMBERED)

    @timed(Work.DECODING)
    def decode(self, packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
        spare = packet.pts is not None and not packet.is_discard and self._is_spare(packet.pts)
        self._codec.skip_frame = "NONREF" if spare else "DEFAULT"
        frames: list[av.VideoFrame] = packet.decode()
        if packet.pts is not None and not packet.is_discard:
            self._seen.append(packet.pts)
            if spare:
                self._spare.append((packet.pts, coded_of(packet)))
        return frames

    def skipped_before(self, frame: av.VideoFrame) -> Skipped:
        """Those since the last frame."""
        if frame.interlaced_frame:  # Each of its fields may be a packet.
            self._same_beat = None
        if not self._spare or (now := frame.pts) is None:
            return []
        passed = [one for one in self._spare if 0 <= (now - one[0]) * self._tick_s < _NEAR_S]
        for one in passed:
            self._spare.remove(one)
        return [(coded, (now - pts) * self._tick_s) for pts, coded in passed if pts != now]

    def _is_spare(self, pts: int) -> bool:
        """Only between two near pictures that came before it, so as a B-frame with true times."""
        if not self._same_beat or not self._seen or pts >= max(self._seen) or pts in self._seen:
            return False
        earlier_s = max(filter(pts.__gt__, self._seen), default=-math.inf) * self._tick_s
        later_s = min(filter(pts.__lt__, self._seen)) * self._tick_s
        return later_s - earlier_s < _NEAR_S and self._same_beat(earlier_s, pts * self._tick_s)
