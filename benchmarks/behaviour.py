"""The bundled trajectory classifier on real passers-by that it was not trained on, and its speed.

python benchmarks/behaviour.py ETH_UCY_FOLDER PETS09_VIEW_001_FOLDER
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from yardwatch.behaviour.trajectory.classifier import (
    HISTORY_S,
    LABELS,
    Classifier,
    Track,
    in_body_heights,
)
from yardwatch.behaviour.trajectory.files import COLUMNS, read_people
from yardwatch.core.floor import Floor
from yardwatch.runtime.sheets import Sheet
from yardwatch.tracking.mot import read_detections
from yardwatch.tracking.trackers import make_tracker

CLASSIFIER = Classifier()
RANDOM = np.random.default_rng(0)


def labels(tracks: list[Track], moments: list[Track] | None = None) -> np.ndarray:
    """The label at each sample of `moments`, or else of the tracks; empty where there is none."""
    times = [track.times_s for track in moments or tracks]
    said = [np.full(len(own), "", "U9") for own in times]
    for span in CLASSIFIER.spans(tracks):
        said[span.track][times[span.track] >= span.start_s - 0.2] = span.label
    return np.concatenate(said)


def shares(said: np.ndarray) -> str:
    return ", ".join(f"{label} {np.mean(said == label):.1%}" for label in LABELS)


def sampled(track: Track, hz: float, jitter_m: float = 0) -> Track:
    times = np.arange(track.times_s[0], track.times_s[-1] + 1e-6, 1 / hz)
    points = np.column_stack([np.interp(times, track.times_s, axis) for axis in track.points_m.T])
    return Track(times, points + RANDOM.normal(0, jitter_m, points.shape))


def turned(track: Track) -> Track:
    axes, _ = np.linalg.qr(RANDOM.normal(size=(2, 2)))
    return Track(track.times_s, track.points_m @ axes + RANDOM.normal(0, 100, 2))


def pace(track: Track) -> float:
    return np.median(np.hypot(*np.diff(track.points_m, axis=0).T) / np.diff(track.times_s))


def passers_by(folder: Path) -> None:
    files = sorted(folder.glob("*.csv"))
    tracks = [t for file in files for t in read_people(Sheet(file, COLUMNS)).tracks]
    tracks = [track for track in tracks if np.ptp(track.times_s) >= 1.2]
    for least in (0, 0.5, 0.8, 1):
        some = [track for track in tracks if pace(track) >= least]
        print(f"{len(some)} people with a median speed of {least} m/s or more")
        print("  as they are:", shares(labels(some)))
        print("  2.6 times as fast:", shares(labels([Track(t / 2.6, p) for t, p in some])))
        runners = {span.track for span in CLASSIFIER.spans(some) if span.label == "running"}
        print(f"  people ever called running: {len(runners) / len(some):.1%}")

    plain = labels(tracks)
    changes = {"axes turned or mirrored": list(map(turned, tracks))}
    for jitter_m in (0, 0.05):
        for hz in (2.5, 5, 25):
            changes[f"{hz} Hz, jitter {jitter_m} m"] = [sampled(t, hz, jitter_m) for t in tracks]
    for name, changed in changes.items():
        print(f"{name}: {np.mean(labels(changed, tracks) != plain):.2%} of labels change")

    so_far = [Track(t[:end], p[:end]) for t, p in tracks for end in range(4, len(t), 5)]
    print("live, every 2 s:", shares(np.array(LABELS)[CLASSIFIER.latest(so_far).argmax(1)]))
    crowd = [sampled(t, 5) for t in tracks if HISTORY_S * 0.8 < np.ptp(t.times_s) < HISTORY_S * 1.3]
    for size in (1, 10, 50):
        began = time.process_time()
        for _ in range(100):
            CLASSIFIER.latest(crowd[:size])
        spent_ms = (time.process_time() - began) * 10
        print(f"one call for {len(crowd[:size])} live tracks: {spent_ms:.1f} ms of CPU")


def tracker_noise(folder: Path, fps: float = 7) -> None:
    """The same people by their labelled boxes, and as the tracker sees them."""
    ground = json.loads((folder / "ground_points.json").read_text())
    floor = Floor(np.array(ground["image_points_px"]), np.array(ground["ground_points_m"]), None)
    tracker, rows = make_tracker("brs", 0.55), []
    for seen in map(tracker.update, read_detections(folder / "det" / "det_frcnn.txt", fps)):
        sure = seen.only(seen.confirmed)
        rows += [(seen.stamp.number, i, *box) for i, box in zip(sure.ids, sure.boxes, strict=True)]
    truth = np.loadtxt(folder / "gt" / "gt.txt", delimiter=",")[:, :6]
    truth[:, 4:] += truth[:, 2:4]
    for name, table in {"labelled boxes": truth, "tracked boxes": np.array(rows)}.items():
        on_floor, in_heights = [], []
        for one in np.unique(table[:, 1]):
            frames, _, left, top, right, bottom = table[table[:, 1] == one].T
            feet = np.column_stack([(left + right) / 2, bottom])
            on_floor.append(Track(frames / fps, floor.metres(feet, (1, 1))))
            in_heights.append(in_body_heights(frames / fps, feet, bottom - top))
        metres, heights = labels(on_floor), labels(in_heights)
        print(f"PETS09, {name}: {shares(metres)}")
        print(f"  in body heights: {shares(heights)}; {np.mean(metres == heights):.1%} the same")


if __name__ == "__main__":
    passers_by(Path(sys.argv[1]))
    tracker_noise(Path(sys.argv[2]))
