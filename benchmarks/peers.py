"""`yardwatch run` against Ultralytics, turn about on the same videos. Linux only.

python benchmarks/peers.py MODEL SEQUENCE ... [--rounds 3] [--runner "pipx run"]

MODEL is a folder with YOLO11n exported to OpenVINO INT8, which is AGPL and so not included.
A sequence is a folder with video.mp4, seqinfo.ini and gt/gt.txt. The runner starts hota.py and
ultralytics_peer.py in environments of their own. Both sides get one core, on which the peer's
threads waste least. The peer's tracks are interpolated as ours are, which raises its HOTA.
"""

import argparse
import math
import os
import re
import shlex
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import av
import numpy as np
from speed import COMMAND, measure
from tracking import script

from yardwatch.core.messages import LONGEST_STEP_S

PEER = Path(__file__).with_name("ultralytics_peer.py")


def interpolate(path, longest_gap):
    table, rows = np.loadtxt(path, delimiter=","), []
    for track_id in np.unique(table[:, 1]):
        own = table[table[:, 1] == track_id]
        for part in np.split(own, np.flatnonzero(np.diff(own[:, 0]) > longest_gap) + 1):
            frames = np.arange(part[0, 0], part[-1, 0] + 1)
            rows += list(np.transpose([np.interp(frames, part[:, 0], side) for side in part.T]))
    np.savetxt(path, rows, "%g", ",")


def ours(video, folder):
    """Two runs, the first with an empty cache. Of each: its CPU seconds, those without start-up,
    the track file, and the analysed rate."""
    cache, outs = tempfile.mkdtemp(dir=folder), [tempfile.mkdtemp(dir=folder) for _ in range(2)]
    runs = [measure(COMMAND, "run", video, "--out", out, XDG_CACHE_HOME=cache) for out in outs]
    bench = measure(COMMAND, "bench", video, "--seconds", 9999, XDG_CACHE_HOME=cache)
    rate, start_up_s = map(
        float, re.search(r"at (\S+) fps. Start-up: (\S+)", bench.printed).groups()
    )
    tracks = Path(outs[1], "tracks/video.txt")
    return [(run.cpu_s, bench.cpu_s - start_up_s, tracks, rate) for run in runs]


def theirs(video, folder, command, stride, fps):
    whole = measure(*command, video, stride, out := Path(folder, f"{stride}.txt"))
    interpolate(out, LONGEST_STEP_S * fps)
    return whole.cpu_s, float(whole.printed.split()[-1]), out, fps / stride


def compare(sequence, model, rounds, runner, folder):
    with av.open(video := sequence / "video.mp4") as container:
        fps = float(container.streams.video[0].average_rate)
    peer, runs = [*runner, PEER, model], defaultdict(list)
    for _ in range(rounds):
        first, later = ours(video, folder)
        runs["Yardwatch"].append(later)
        runs["Yardwatch, with an empty cache"].append(first)
        stride = math.ceil(fps / later[3] - 0.05)  # Our rate, or else a lower one.
        runs["Peer"].append(theirs(video, folder, peer, 1, fps))
        runs[f"Peer, `vid_stride={stride}`"].append(theirs(video, folder, peer, stride, fps))
    cpu_s = {
        title: np.array([statistics.median(run[part] for run in own) for part in (0, 1)])
        for title, own in runs.items()
    }
    for title, (whole_s, steady_s) in cpu_s.items():
        hota = script(runner, "hota.py", sequence, runs[title][0][2]).split()[1]
        ratios = " | ".join(f"{ratio:.2f}" for ratio in cpu_s[title] / cpu_s["Yardwatch"])
        row = f"| {sequence.name} | {title} | {runs[title][0][3]:.1f} | {hota} |"
        print(f"{row} {whole_s:.1f} | {steady_s:.1f} | {ratios} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("sequences", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--runner", type=shlex.split, default="pipx run")
    given = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    print("| Video | | fps | HOTA | CPU s | Without start-up | Times ours | Without start-up |")
    for sequence in given.sequences:
        with tempfile.TemporaryDirectory() as folder:
            compare(sequence, given.model, given.rounds, given.runner, folder)
