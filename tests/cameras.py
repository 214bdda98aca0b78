"""Cameras of many makes, and the links that spoil their streams.

Each films a man who stands in the right quarter, above a strip that spells the picture's time.
"""

import contextlib
import socket
import socketserver
import threading
from dataclasses import dataclass, field
from fractions import Fraction

import av
import cv2
import numpy as np

from deploy.local.footage import lane_tiles

LOOP, STEP_S, _BITS = 40, 0.1, 6
SIZE_WH = (320, 176)
_PRIVATE = {"libx264": "x264-params", "libx265": "x265-params"}
_PLAIN = {"libx264": "bframes=0", "libx265": "bframes=0:log-level=none:pools=none"}


def picture(step, size_wh):
    empty, man = lane_tiles()
    bits = [255 * (step >> bit & 1) for bit in range(_BITS)] + [0, 255]
    strip = np.broadcast_to(np.repeat(np.uint8(bits), 40)[:, None], (16, 320, 3))
    scene = np.hstack([empty, empty, empty, man])
    return cv2.resize(np.vstack([scene, strip]), size_wh)


def step_of(rgb):
    height, width = rgb.shape[:2]
    cells = rgb[height * 21 // 22, (np.arange(_BITS) * 2 + 1) * width // 16].mean(1)
    return int((cells > 128) @ (1 << np.arange(_BITS)))


@dataclass(frozen=True)
class Make:
    codec: str = "libx264"
    params: str = ""
    pix_fmt: str = "yuv420p"
    sizes_wh: tuple = (SIZE_WH,)  # They take equal turns.
    steps: tuple = tuple(range(LOOP))
    gop: int = 10
    options: dict = field(default_factory=dict)

    def film(self, stem):
        options = dict(self.options)
        if self.codec in _PRIVATE:
            params = f"{_PLAIN[self.codec]}:scenecut=0:b-adapt=0:{self.params}".rstrip(":")
            options |= {"preset": "ultrafast", _PRIVATE[self.codec]: params}
        path = stem.with_suffix(".ts" if self.codec in _PRIVATE else ".mkv")
        with path.open("wb") as file:
            turns = np.array_split(self.steps, len(self.sizes_wh))
            for (width, height), steps in zip(self.sizes_wh, turns, strict=True):
                with av.open(file, "w") as container:
                    stream = container.add_stream(self.codec, 10, dict(options))
                    stream.width, stream.height, stream.pix_fmt = width, height, self.pix_fmt
                    stream.gop_size, stream.codec_context.thread_count = self.gop, 1
                    for step in steps.tolist():
                        frame = av.VideoFrame.from_ndarray(picture(step, (width, height)), "rgb24")
                        frame.pts, frame.time_base = step + 10, Fraction(1, 10)
                        container.mux(stream.encode(frame))
                    container.mux(stream.encode(None))
        return path


def _is_key(payload):
    """An IDR picture, a fragment of one, or the bundle of settings before it (RFC 6184)."""
    return payload[0] & 31 in (5, 24) or (payload[0] & 31, payload[1] & 31) == (28, 5)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.upstream)) as camera:
            threading.Thread(target=self.ask, args=[camera], daemon=True).start()
            with contextlib.suppress(OSError), camera.makefile("rb") as answers:
                self.answer(answers)

    def ask(self, camera):
        with contextlib.suppress(OSError):
            while data := self.request.recv(4096):
                camera.sendall(data)
        with contextlib.suppress(OSError):
            camera.shutdown(socket.SHUT_RDWR)

    def answer(self, answers):
        frames = {}  # Their numbers, by timestamp.
        while first := answers.read(1):
            if first != b"$":
                self.request.sendall(first + self.server.reword(answers.readline()))
                continue
            head = answers.read(3)
            packet = bytearray(answers.read(int.from_bytes(head[1:])))
            if head[:1] == b"\0":
                sent = int.from_bytes(packet[4:8])
                ticks = self.server.spoil(number := frames.setdefault(sent, len(frames)), sent)
                if ticks is None or (number < self.server.keyframes_from and _is_key(packet[12:])):
                    continue
                packet[4:8] = (ticks % 2**32).to_bytes(4)
            self.request.sendall(first + head + packet)


@contextlib.contextmanager
def link(port, spoil=lambda number, ticks: ticks, keyframes_from=0, reword=bytes):
    """Relays RTSP from this port, and yields its own.

    `spoil` takes a frame's number on its connection and its timestamp, in 90,000ths of a second.
    It gives the timestamp to pass on, or None to lose the packet. H.264's keyframes are lost
    before the frame `keyframes_from`. `reword` may change a line of an answer, but not its length.
    """
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.upstream, server.spoil, server.daemon_threads = port, spoil, True
        server.keyframes_from, server.reword = keyframes_from, reword
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
