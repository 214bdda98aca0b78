# /// script
# dependencies = ["trackeval==1.3.0"]
# ///
"""Score track files against MOTChallenge sequences with TrackEval.

pipx run benchmarks/hota.py [--from-half] [--fps N] SEQUENCE TRACKS.txt [SEQUENCE TRACKS.txt ...]
"""

import argparse
import configparser
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from trackeval.datasets import MotChallenge2DBox
from trackeval.metrics import CLEAR, HOTA, Identity

DISTRACTORS = (2, 7, 8, 12)  # Riders, static people, lookalikes and reflections.


def sequence_data(sequence: Path, tracks: Path, from_half: bool, fps: float | None) -> dict:
    info = configparser.ConfigParser()
    info.read(sequence / "seqinfo.ini")
    length, rate = info.getint("Sequence", "seqLength"), info.getfloat("Sequence", "frameRate")
    truth, found = (np.loadtxt(path, delimiter=",") for path in (sequence / "gt/gt.txt", tracks))
    if truth.shape[1] == 10:  # MOT15 has no classes.
        truth[:, 7] = 1
    true_ids, found_ids, overlaps = [], [], []
    first, step = length // 2 + 2 if from_half else 1, max(1, round(rate / (fps or rate)))
    for frame in range(first, length + 1, step):
        true, mine = truth[truth[:, 0] == frame], found[found[:, 0] == frame]
        iou = MotChallenge2DBox._calculate_box_ious(true[:, 2:6], mine[:, 2:6])
        rows, columns = linear_sum_assignment(iou * (iou >= 0.5), maximize=True)
        excused = columns[(iou[rows, columns] >= 0.5) & np.isin(true[rows, 7], DISTRACTORS)]
        scored = (true[:, 6] != 0) & (true[:, 7] == 1)
        true_ids.append(true[scored, 1])
        found_ids.append(np.delete(mine[:, 1], excused))
        overlaps.append(np.delete(iou[scored], excused, 1))
    data = {"similarity_scores": overlaps, "num_timesteps": len(overlaps)}
    for side, ids in (("gt", true_ids), ("tracker", found_ids)):
        distinct = np.unique(np.concatenate(ids))
        data[f"{side}_ids"] = [np.searchsorted(distinct, row) for row in ids]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(distinct), sum(map(len, ids))
    return data


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--from-half", action="store_true", help="score second halves only")
    parser.add_argument("--fps", type=float, help="score only frames at about this rate")
    given = parser.parse_args()
    pairs = zip(given.paths[::2], given.paths[1::2], strict=True)
    sequences = [sequence_data(*pair, given.from_half, given.fps) for pair in pairs]
    quiet, total = {"PRINT_CONFIG": False}, {}
    for metric in (HOTA(), Identity(quiet), CLEAR(quiet)):
        total |= metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, sequences))))
    print(
        f"HOTA {100 * total['HOTA'].mean():.1f}  IDF1 {100 * total['IDF1']:.1f}  "
        f"MOTA {100 * total['MOTA']:.1f}  ID switches {total['IDSW']:.0f}"
    )
