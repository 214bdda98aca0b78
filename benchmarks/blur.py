"""How many labelled people have their heads blurred, on every 20th frame of MOTChallenge sequences.

python benchmarks/blur.py SEQUENCE ...    (each with video.mp4 and gt/gt.txt)

Each is also turned on either side, which stands in for people who lie down.
"""

import itertools
import sys
from pathlib import Path

import av
import numpy as np

from yardwatch.models.blur import find_heads

for sequence, quarter_turns in itertools.product(map(Path, sys.argv[1:]), ([0], [1, 3])):
    truth, hidden, shares = np.loadtxt(sequence / "gt/gt.txt", delimiter=","), [], []
    if truth.shape[1] == 9:  # MOT17 also labels other things, and those who cannot be seen.
        truth = truth[(truth[:, 7] == 1) & (truth[:, 8] > 0.5)]
    with av.open(sequence / "video.mp4") as video:
        frames = itertools.islice(enumerate(video.decode(video=0), 1), 0, None, 20)
        for (number, frame), turns in itertools.product(frames, quarter_turns):
            covered = np.zeros((frame.height, frame.width), bool)
            rgb = np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), turns))
            for left, top, right, bottom in find_heads(rgb).clip(0).astype(int):
                np.rot90(covered, turns)[top:bottom, left:right] = True
            shares.append(covered.mean())
            for left, top, width, height in truth[truth[:, 0] == number, 2:6]:
                x, y = int(left + width / 2), int(top + 0.08 * height)  # About the face.
                if 0 <= x < frame.width and 0 <= y < frame.height:
                    hidden.append(covered[y, x])
    name = f"{sequence.name}, {'turned' if turns else 'upright'}"
    print(f"{name}: {sum(hidden)} of {len(hidden)}; {np.mean(shares):.0%} of the picture")
