"""A stream's packets, kept so that they can be copied or decoded again after it has closed."""

import io
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import av

_MAX_WAITING = 64
_BROWSER_FORMATS = ("yuv420p", "yuvj420p")


@dataclass(slots=True, eq=False)
class Coded:
    data: bytes
    pts: int | None
    is_key: bool
    playable: bool = False  # Whether a browser could show it as it is.
    time_s: float | None = None  # The capture time of its picture, once that is known.


class Reel:
    """How one connection's video is encoded."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame, quarter_turns: int) -> None:
        codec, self.quarter_turns = stream.codec_context, quarter_turns
        self.size_wh, self._name = (first.width, first.height), codec.name
        needed = ("extradata", "width", "height", "pix_fmt", "codec_tag", "bits_per_coded_sample")
        self._settings = {name: getattr(codec, name) for name in needed}
        self.template: av.VideoStream | None = None  # For an MP4, if packets may be copied.
        if codec.name == "h264" and not quarter_turns:
            holder = av.open(io.BytesIO(), "w", "mp4")
            self.template = holder.add_stream_from_template(stream, opaque=True)
            self.template.metadata.clear()

    def decoder(self) -> av.VideoCodecContext:
        codec = av.CodecContext.create(self._name, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.thread_count = 1
        for name, value in self._settings.items():
            if value:
                setattr(codec, name, value)
        return codec


class Origin(NamedTuple):
    """Where a picture came from."""

    reel: Reel
    packets: list[Coded]  # Those that the decoder took in since the picture before.
    own: Coded | None
    skipped: list[tuple[Coded, float]]  # Those left undecoded, each so many seconds earlier.


class Waiting:
    """The packets inside a decoder, whose pictures may come out in another order."""

    def __init__(self) -> None:
        self._packets = deque[Coded](maxlen=_MAX_WAITING)

    def add(self, packet: Coded) -> None:
        self._packets.append(packet)

    def claim(self, pts: int | None) -> Coded | None:
        if own := next((packet for packet in self._packets if packet.pts == pts), None):
            self._packets.remove(own)
        return own


class Tape:
    """Follows a decoder, and gives each of its pictures an `Origin`."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream, self._waiting = stream, Waiting()
        self._new = deque[Coded](maxlen=16 * _MAX_WAITING)
        self._reel: Reel | None = None

    def take_in(self, packet: "av.Packet[av.VideoStream]") -> None:
        if packet.size:
            self._new.append(coded := Coded(bytes(packet), packet.pts, packet.is_keyframe))
            self._waiting.add(coded)

    def origin(self, frame: av.VideoFrame, quarter_turns: int, skipped: dict[int, float]) -> Origin:
        self._reel = reel = self._reel or Reel(self._stream, frame, quarter_turns)
        if own := self._waiting.claim(frame.pts):
            own.playable = (
                not frame.is_corrupt
                and (frame.width, frame.height) == reel.size_wh
                and frame.format.name in _BROWSER_FORMATS
                # Reordered pictures without timestamps cannot be told from each other.
                and (own.pts is not None or not self._stream.codec_context.has_b_frames)
            )
        undecoded = [(p, s) for pts, s in skipped.items() if (p := self._waiting.claim(pts))]
        for packet, _ in undecoded:
            packet.playable = bool(own and own.playable)
        packets = list(self._new)
        self._new.clear()
        return Origin(reel, packets, own, undecoded)
