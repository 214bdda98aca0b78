"""A stream's packets, kept so that they can be copied or decoded again after it has closed."""

import io
import math
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import av

_MAX_UNSHOWN = 1024
_NAL_IDR, _NAL_SPS = 5, 7
_BROWSER_FORMATS = ("yuv420p", "yuvj420p")


@dataclass(slots=True, eq=False)
class Coded:
    data: bytes
    is_key: bool
    playable: bool = False  # Whether a browser could show it as it is.
    time_s: float | None = None  # The capture time of its picture, once that is known.
    size_wh: tuple[int, int] | None = None  # Likewise.

    @property
    def shown_s(self) -> float:
        """Its time, which is later than any while it is not known."""
        return math.inf if self.time_s is None else self.time_s


# Packets left undecoded, each so many seconds before a picture. None is one that no tape took in.
Skipped = list[tuple[Coded | None, float]]


def coded_of(frame: "av.VideoFrame | av.Packet[av.VideoStream]") -> Coded | None:
    return own if isinstance(own := frame.opaque, Coded) else None


class Reel:
    """How one connection's video is encoded."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame, quarter_turns: int) -> None:
        codec, self.quarter_turns = stream.codec_context, quarter_turns
        self.size_wh, self._name = (first.width, first.height), codec.name
        needed = ("extradata", "width", "height", "pix_fmt", "codec_tag", "bits_per_coded_sample")
        self._settings = {name: getattr(codec, name) for name in needed}
        header = codec.extradata or b""  # From an MP4, it tells of lengths in place of start codes.
        self._length_bytes = header[4] % 4 + 1 if len(header) > 4 and header[0] == 1 else 0
        self.template: av.VideoStream | None = None  # For an MP4, if packets may be copied.
        if codec.name == "h264" and not quarter_turns:
            holder = av.open(io.BytesIO(), "w", "mp4")
            self.template = holder.add_stream_from_template(stream, opaque=True)
            self.template.metadata.clear()

    def starts_afresh(self, key: Coded) -> bool:
        """Whether no later H.264 packet refers to what came before this one, as in an open GOP."""
        return _NAL_IDR in self._units(key.data)

    def entry(self, keys: Sequence[Coded], from_s: float) -> int:
        """Which of these keyframes to decode from, so as to get every picture from then on."""
        last = max((i for i, key in enumerate(keys) if key.shown_s <= from_s), default=0)
        # With intra refresh, a keyframe only begins a sweep, and no picture is whole until its end.
        gradual = last and self._name == "h264" and not self.starts_afresh(keys[last])
        return last - 1 if gradual else last

    def describes_itself(self, key: Coded) -> bool:
        """Whether an H.264 keyframe brings its settings, which may be newer than the stream's."""
        return not self._length_bytes and _NAL_SPS in self._units(key.data)

    def _units(self, data: bytes) -> set[int]:
        if not (size := self._length_bytes):
            return {head[0] & 31 for head in re.findall(rb"(?s)\x00\x00\x01(.)", data)}
        types, at = set(), size
        while at < len(data):
            types.add(data[at] & 31)
            at += int.from_bytes(data[at - size : at]) + size
        return types

    def decoder(self) -> av.VideoCodecContext:
        codec = av.CodecContext.create(self._name, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.thread_count, codec.copy_opaque = 1, True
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


class Tape:
    """Follows a decoder, and gives each of its pictures an `Origin`.

    A packet is tied to its picture through FFmpeg's `opaque`: timestamps may repeat or be missing.
    """

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream, stream.codec_context.copy_opaque = stream, True
        self._new = deque[Coded](maxlen=_MAX_UNSHOWN)
        self._reel: Reel | None = None

    def take_in(self, packet: "av.Packet[av.VideoStream]") -> None:
        if packet.size:
            self._new.append(coded := Coded(bytes(packet), packet.is_keyframe))
            packet.opaque = coded

    def origin(self, frame: av.VideoFrame, quarter_turns: int, skipped: Skipped) -> Origin:
        self._reel = reel = self._reel or Reel(self._stream, frame, quarter_turns)
        if own := coded_of(frame):
            own.size_wh = frame.width, frame.height
            own.playable = not frame.is_corrupt and frame.format.name in _BROWSER_FORMATS
        undecoded = [(packet, before_s) for packet, before_s in skipped if packet]
        for packet, _ in undecoded:
            packet.playable = bool(own and own.playable)
        packets = list(self._new)
        self._new.clear()
        return Origin(reel, packets, own, undecoded)
