"""How many labelled people have their heads blurred, on every 20th frame of MOTChallenge sequences.

python benchmarks/blur.py SEQUENCE ...    (each with video.mp4 and gt/gt.txt)
"""

import itertools
import sys
from pathlib import Path

import av
import numpy as np

from yardwatch.models.blur import find_heads

for sequence in map(Path, sys.argv[1:]):
    truth, hidden, shares = np.loadtxt(sequence / "gt/gt.txt", delimiter=","), [], []
    if truth.shape[1] == 9:  # MOT17 also labels other things, and those who cannot be seen.
        truth = truth[(truth[:, 7] == 1) & (truth[:, 8] > 0.5)]
    with av.open(sequence / "video.mp4") as video:
        for number, frame in itertools.islice(enumerate(video.decode(video=0), 1), 0, None, 20):
            covered = np.zeros((frame.height, frame.width), bool)
            boxes = find_heads(frame.to_ndarray(format="rgb24")).clip(0).astype(int)
            for left, top, right, bottom in boxes:
                covered[top:bottom, left:right] = True
            shares.append(covered.mean())
            for left, top, width, height in truth[truth[:, 0] == number, 2:6]:
                x, y = int(left + width / 2), int(top + 0.08 * height)  # About the face.
                if 0 <= x < frame.width and 0 <= y < frame.height:
                    hidden.append(covered[y, x])
    print(f"{sequence.name}: {sum(hidden)} of {len(hidden)}; {np.mean(shares):.0%} of the picture")
