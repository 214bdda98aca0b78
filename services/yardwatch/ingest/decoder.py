"""Opens a recording or a stream with PyAV and gives its pictures."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import av

from yardwatch.core import urls
from yardwatch.core.camera import Camera
from yardwatch.core.errors import InvalidInput
from yardwatch.core.limits import MAX_SIDE_PX
from yardwatch.ingest.picture import Picture
from yardwatch.ingest.reel import Tape
from yardwatch.ingest.skipping import SameBeat, Skipper
from yardwatch.runtime.files import IMAGE_SUFFIXES, blaming

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "fpsprobesize": "0",  # Probing the rate would hold back a slow camera's first frames.
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tcp,tls,crypto",
}
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would play a text file as ANSI art.
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
_MAX_ERRORS_IN_A_ROW = 300
_MAX_REORDERED = 32


class Place(NamedTuple):
    """Where in a recording a picture came out of the decoder."""

    packet: int
    number: int


def stream_url(name: str, camera: Camera) -> str:
    """A live camera's URL with its login. It must never be shown."""
    if urls.scheme(camera.source) not in _SCHEMES or not urls.host(camera.source):
        raise InvalidInput(
            f"camera {name}: a URL needs a host, after {', '.join(s + '://' for s in _SCHEMES)}; "
            "a / in its password is written %2F"
        )
    password = os.environ.get(camera.password_env or "")
    if camera.password_env and password is None and not urls.has_password(camera.source):
        # The setting's value is not repeated: it may be the password itself, put there by mistake.
        raise InvalidInput(
            f"camera {name}: the environment variable that password_env names is not set"
        )
    if password and not (camera.username or urls.has_user(camera.source)):
        raise InvalidInput(f"camera {name}: a password needs a username")
    return urls.with_login(camera.source, camera.username, password)


class Decoder:
    """One open source. Errors never carry FFmpeg's own text, which repeats the URL."""

    def __init__(self, source: str | Path, timeout_s: float | None = None) -> None:
        self._shown = source if isinstance(source, Path) else urls.public(source)
        self.damaged_packets = 0
        self.on_packet: Callable[[], None] = lambda: None  # It may raise, to end the reading.
        try:
            if isinstance(source, Path):
                _require_video_file(source)
                options = {"protocol_whitelist": "file"}  # A playlist must not reach the network.
                self._container = av.open(
                    f"file:{source}", options=options, metadata_errors="ignore"
                )
            else:
                # RTSP names its codec. Probing would hold back seven pictures, and so mistime all.
                haste = {"probesize": "32"} if urls.scheme(source).startswith("rtsp") else {}
                self._container = av.open(
                    source,
                    options=_STREAM_OPTIONS | haste,
                    timeout=timeout_s,
                    metadata_errors="ignore",
                )
        except av.FFmpegError as error:
            cause = "not a video, or one whose index is missing" if timeout_s is None else None
            raise InvalidInput(f"{self._shown}: {cause or error.strerror}") from None
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if not s.disposition & cover]
        if not streams or self._container.format.name in _TEXT_FORMATS:
            self.close()
            raise InvalidInput(f"{self._shown}: not a video; it holds no moving picture")
        self._stream = streams[0]
        if self._stream.codec_context is None:
            self.close()
            raise InvalidInput(f"{self._shown}: its video codec cannot be decoded")
        try:
            _require_sane_size(self._stream.codec_context, self._shown)
        except InvalidInput:
            self.close()
            raise
        self._stream.codec_context.thread_count = 1  # More threads cost more CPU for each frame.
        self.fps = float(self._stream.guessed_rate or self._stream.average_rate or 25)

    @property
    def has_timestamps(self) -> bool:
        """Whether the source sends times; FFmpeg makes them up at 25 fps for one that does not."""
        return self._container.format.name not in _UNTIMED_FORMATS

    @property
    def duration_s(self) -> float | None:
        """The length that the file claims."""
        stream, whole = self._stream, self._container.duration
        if self._container.format.name == "avi" and stream.frames and stream.time_base:
            return float(stream.frames * stream.time_base)  # FFmpeg shortens a cut AVI's own.
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return whole / av.time_base if whole else None

    def pictures(
        self, since: Place | None = None, same_beat: SameBeat | None = None
    ) -> Iterator[Picture]:
        """Every picture that can be decoded; damaged packets are counted and passed over.

        One on the `same_beat` as the one before may be left out, but is counted.
        """
        skipper = Skipper(self._stream, same_beat if self.has_timestamps else None)
        errors_in_a_row, turns, aspect, tape = 0, None, 1.0, Tape(self._stream)
        seen_packet, number = since or (-1, 0)
        try:
            for index, packet in self._packets(seen_packet):
                self.on_packet()
                if index > seen_packet:
                    tape.take_in(packet)
                try:
                    frames = skipper.decode(packet)
                    errors_in_a_row = 0
                except av.FFmpegError:
                    self.damaged_packets += index > seen_packet
                    errors_in_a_row += 1
                    # A stream may give nothing but errors until its first keyframe.
                    begun = number or isinstance(self._shown, Path)
                    if errors_in_a_row > _MAX_ERRORS_IN_A_ROW and begun:
                        raise
                    continue
                for frame in frames:
                    _require_sane_size(frame, self._shown)
                    if turns is None:
                        turns = round(frame.rotation / 90) % 4
                        claimed = self._stream.codec_context.sample_aspect_ratio
                        aspect = float(self._stream.sample_aspect_ratio or claimed or 1)
                    if index == seen_packet:
                        yield Picture(frame, turns, number, frame.time, index, None, aspect)
                    if index <= seen_packet:
                        continue
                    skipped = skipper.skipped_before(frame)
                    number += 1 + len(skipped) if number else 1
                    # The last, empty packet gives several pictures, so it marks no place.
                    at = index if packet.size else None
                    counted = number + self.damaged_packets
                    origin = tape.origin(frame, turns, skipped)
                    yield Picture(frame, turns, counted, frame.time, at, origin, aspect)
        except av.FFmpegError as error:
            raise InvalidInput(f"{self._shown}: {error.strerror}") from None

    def _packets(self, needed: int) -> Iterator[tuple[int, "av.Packet[av.VideoStream]"]]:
        """Numbered packets, from a keyframe well before the `needed` one.

        Reading up to there costs little without decoding, and unlike seeking needs no timestamps.
        """
        packets = enumerate(self._container.demux(self._stream))
        # Two groups, since with intra refresh the pictures just after a keyframe are not whole.
        groups: deque[list[tuple[int, av.Packet[av.VideoStream]]]] = deque([[]], 2)
        for index, packet in itertools.islice(packets, max(0, needed - _MAX_REORDERED)):
            if packet.is_keyframe:
                groups.append([])
            groups[-1].append((index, packet))
        return itertools.chain(*groups, packets)

    def close(self) -> None:
        self._container.close()


def jpeg_picture(jpeg: bytes, number: int, timestamp_s: float) -> Picture:
    codec = av.CodecContext.create("mjpeg", "r")
    codec.options = {"max_pixels": str(MAX_SIDE_PX**2)}
    try:
        (frame,) = codec.decode(av.Packet(jpeg))
    except (av.FFmpegError, ValueError):
        raise InvalidInput(
            f"picture {number} is not a JPEG of up to {MAX_SIDE_PX} pixels a side"
        ) from None
    assert isinstance(frame, av.VideoFrame)
    _require_sane_size(frame, f"picture {number}")
    return Picture(frame, 0, number, timestamp_s)


def _require_sane_size(frame: av.VideoFrame | av.VideoCodecContext, shown: object) -> None:
    if max(frame.width, frame.height) > MAX_SIDE_PX:
        raise InvalidInput(
            f"{shown}: frames of {frame.width}x{frame.height} are over "
            f"the limit of {MAX_SIDE_PX} pixels a side"
        )


def _require_video_file(path: Path) -> None:
    with blaming(path), path.open("rb") as file:
        if not file.read(1):
            raise InvalidInput(f"{path}: the file is empty")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise InvalidInput(f"{path}: a picture, not a video; `yardwatch detect` reads pictures")
