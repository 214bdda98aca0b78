"""The CPU time that spooling and a ten-second clip take, on the demo's video at 1080p25."""

import contextlib
import tempfile
import time
from pathlib import Path

import av
import cv2

from yardwatch.core.site import Site
from yardwatch.demo.sample import sample_video
from yardwatch.ingest.clips import ClipMaker
from yardwatch.ingest.decoder import Decoder
from yardwatch.ingest.reel import Tape
from yardwatch.ingest.spool import Spool

_FPS, _LENGTH_S = 25, 10
_MASK = {"masks": {"a": {"camera": "gate", "polygon": [[0, 0], [0.2, 0], [0, 0.2]]}}}
_BLUR = {"evidence": {"blur_heads": True}}


def recorded(path: Path, codec: str) -> Path:
    options = {"preset": "ultrafast", "x265-params": "log-level=none"}
    with av.open(sample_video()) as source, av.open(path, "w") as sink:
        stream = sink.add_stream(
            codec, _FPS, options, width=1920, height=1080, gop_size=2 * _FPS, bit_rate=4_000_000
        )
        for frame, _ in zip(source.decode(video=0), range(_FPS * _LENGTH_S), strict=False):
            rgb = cv2.resize(frame.to_ndarray(format="rgb24"), (1920, 1080))
            sink.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        sink.mux(stream.encode(None))
    return path


def spooled(path: Path) -> Spool:
    spool, spent_s = Spool(60, 128), 0.0
    with contextlib.closing(Decoder(path)) as decoder:
        for picture in decoder.pictures():
            began_s = time.thread_time()
            spool.add(picture, picture.timestamp_s or 0)
            spent_s += time.thread_time() - began_s
    with av.open(path) as video:  # The decoder's own share in it, timed apart.
        tape, decoding_s = Tape(video.streams.video[0]), time.process_time()
        for packet in video.demux(video.streams.video[0]):
            frames, began_s = packet.decode(), time.thread_time()
            tape.take_in(packet)
            for frame in frames:
                tape.origin(frame, 0, [])
            spent_s += time.thread_time() - began_s
    each_us = [1e6 * s / _FPS / _LENGTH_S for s in (spent_s, time.process_time() - decoding_s)]
    print(f"{path.stem}: spooling takes {each_us[0]:.0f} us a frame, decoding {each_us[1]:.0f}")
    return spool


if __name__ == "__main__":
    cv2.setNumThreads(0)
    cases = {"libx264": {"plain": {}, "masked": _MASK, "blurred": _BLUR}, "libx265": {"plain": {}}}
    for codec, settings in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            cut = spooled(recorded(Path(folder, f"{codec}.mp4"), codec)).cut(0, 5, _LENGTH_S)
        for name, more in settings.items():
            site = Site.model_validate({"cameras": {"gate": {"source": "-"}}, **more})
            began_s = time.process_time()
            mp4 = ClipMaker(site).mp4("gate", cut)
            print(f"  {name}: {time.process_time() - began_s:.2f} s, {len(mp4) / 1e6:.1f} MB")
