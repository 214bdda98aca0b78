"""Time the whole `yardwatch run` process, with default settings, on a recording. Linux only.

.venv/bin/python benchmarks/speed.py VIDEO [--loops N] [--cameras N] [OPTIONS FOR RUN]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import av

COMMAND = str(Path(sys.executable).with_name("yardwatch"))


def looped(video: Path, loops: int, out: Path) -> float:
    """Repeat the video's packets as they are, and give the new length in seconds."""
    with av.open(out, "w") as sink:
        shift = 0
        for _ in range(loops):
            with av.open(video) as source:
                stream = source.streams.video[0]
                copy = sink.streams[0] if shift else sink.add_stream_from_template(stream)
                for packet in filter(lambda packet: packet.size, source.demux(stream)):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = copy
                    sink.mux(packet)
                shift += stream.duration
                length_s = float(shift * stream.time_base)
    return length_s


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float
    printed: str


def measure(*command: object, **environment: str) -> Usage:
    started = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    process = subprocess.Popen(list(map(str, command)), env=os.environ | environment, **pipes)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{process.args} failed")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Usage(time.perf_counter() - started, cpu_s, usage.ru_maxrss / 1024, printed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--loops", type=int, default=1)
    parser.add_argument("--cameras", type=int, default=1)
    given, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        cameras = [Path(folder, f"{number}.mp4") for number in range(given.cameras)]
        video_s = looped(given.video, given.loops, cameras[0]) * given.cameras
        for camera in cameras[1:]:
            camera.symlink_to(cameras[0])
        command = COMMAND, "run", *cameras, *options, "--out"
        runs = [measure(*command, f"{folder}/out{n}")[:3] for n in range(3)]
    wall_s, cpu_s, megabytes = map(statistics.median, zip(*runs, strict=True))
    help_s = statistics.median(measure(COMMAND, "--help").wall_s for _ in range(5))
    print(
        f"{video_s:.1f} s of video in {wall_s:.1f} s: {video_s / wall_s:.1f} times real time, "
        f"{video_s / cpu_s:.1f} cameras a core, {megabytes:.0f} MB; --help in {help_s:.2f} s"
    )
