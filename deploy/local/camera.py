"""A camera that publishes a clip to an RTSP server, in a loop and in real time."""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import av


@contextlib.contextmanager
def publishing(clip: Path, url: str) -> Iterator[list[float]]:
    """Yields the times, by the wall clock, at which its frames have been sent so far."""
    stop, sent_s = threading.Event(), []

    def publish() -> None:
        with (
            av.open(str(clip)) as source,
            av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as sink,
        ):
            video = source.streams.video[0]
            stream, started = sink.add_stream_from_template(video), time.monotonic()
            packets = [p for p in source.demux(video) if p.size]
            shown = sorted(p.pts for p in packets)
            delay = max(at - p.pts for at, p in zip(shown, packets, strict=True))
            length = 2 * shown[-1] - shown[-2] - shown[0]
            for index, (at, coded) in enumerate(itertools.cycle(zip(shown, packets, strict=True))):
                shift = index // len(packets) * length - shown[0]
                if stop.wait(started + float((at + shift) * video.time_base) - time.monotonic()):
                    return
                packet = av.Packet(bytes(coded))
                packet.stream, packet.time_base = stream, video.time_base
                packet.pts, packet.dts = coded.pts + shift + delay, at + shift
                packet.is_keyframe = coded.is_keyframe
                sent_s.append(time.time())
                sink.mux(packet)

    camera = threading.Thread(target=publish)
    camera.start()
    try:
        yield sent_s
    finally:
        stop.set()
        camera.join()
