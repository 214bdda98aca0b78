"""The `intrusion` rule against one alert per BoT-SORT track ID, from pixels, in random zones.

python benchmarks/intrusion.py SEQUENCE ... [--zones 20] [--seed 0]

A sequence is a folder with video.mp4 and MOTChallenge's gt/gt.txt. A true intrusion is a labelled
person's stay in the zone, by their feet, of the rule's 1 s or more; it ends after the rule's 3 s
outside. An alert belongs to the labelled person whom its box overlaps most, by IoU 0.3 or more.
It is a hit if it is the first during a true intrusion of theirs, give or take 1 s, a repeat if it
is a later one, and else false: "brief" if they were in the zone, but for under 1 s.
Recall is of intrusions, and also of intruders, for whom one hit in a zone is enough.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import av
import numpy as np
from footage import detect, openings, site_of, track

from yardwatch.core.boxes import feet_xy, iou
from yardwatch.core.geometry import Region
from yardwatch.core.rules import Intrusion

RULE = Intrusion(type="intrusion")
OTHERS_OFF = [{"type": kind, "enabled": False} for kind in ("fire", "stillness", "camera_fault")]
SLACK_S, MIN_IOU = 1.0, 0.3


class Labels:
    def __init__(self, video, tracks=None):
        """From gt/gt.txt beside the video, or else from these frames' `Tracks`."""
        if tracks:
            frames = [frame.only(frame.confirmed & frame.trusted) for frame in tracks]
            self.frames = np.concatenate([np.full(len(f.ids), f.stamp.number) for f in frames])
            self.ids = np.concatenate([frame.ids for frame in frames])
            self.boxes = np.concatenate([frame.boxes for frame in frames])
        else:
            table = np.loadtxt(video.parent / "gt/gt.txt", delimiter=",")
            # MOT17 has nine columns and classes; 2 and 7 are people who ride or do not move.
            table = table[np.isin(table[:, 7], (1, 2, 7))] if table.shape[1] == 9 else table
            self.frames, self.ids = table[:, :2].astype(int).T
            self.boxes = np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]])
        with av.open(str(video)) as container:
            stream = container.streams.video[0]
            self.fps, self.size_wh = float(stream.average_rate), (stream.width, stream.height)

    def zone(self, random):
        """A quadrilateral of 15% to 50% of the picture a side, around a place where someone is."""
        middle = random.choice(feet_xy(self.boxes)) / self.size_wh
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * random.uniform(0.7, 1.3, (4, 2))
        return (middle.clip(0.05, 0.95) + corners * random.uniform(0.075, 0.25, 2)).clip(0, 1)

    def stays(self, region):
        """Each as (person, first frame, last frame, whether it is a true intrusion)."""
        inside, found = region.depths(feet_xy(self.boxes)) > 0, []
        for person in np.unique(self.ids[inside]):
            frames = np.sort(self.frames[inside & (self.ids == person)])
            parts = np.split(frames, np.flatnonzero(np.diff(frames) > RULE.clear_s * self.fps) + 1)
            found += [(person, p[0], p[-1], len(p) > RULE.min_duration_s * self.fps) for p in parts]
        return found

    def owner(self, number, box):
        rows = np.flatnonzero(self.frames == number)
        overlap = iou(box[None], self.boxes[rows])[0]
        return self.ids[rows[overlap.argmax()]] if overlap.max(initial=0) >= MIN_IOU else None

    def score(self, region, alerts):
        stays, slack, hit = self.stays(region), SLACK_S * self.fps, set()
        counts = Counter(true=sum(stay[3] for stay in stays), alerts=len(alerts))
        for number, box in alerts:
            person = self.owner(number, box)
            own = [s for s in stays if s[0] == person and s[1] - slack <= number <= s[2] + slack]
            if not own or not own[0][3]:
                counts["brief" if own else "false"] += 1
            else:
                counts["repeat" if own[0] in hit else "hit"] += 1
                hit.add(own[0])
        counts.update(intruders=len({s[0] for s in stays if s[3]}), caught=len({s[0] for s in hit}))
        return counts


def per_track_id(tracks, region, after_s):
    """An alert for each confirmed track, once its feet have been in the zone for so long."""
    alerts, since_s = {}, {}
    for frame in tracks[:-1]:
        frame, now_s = frame.only(frame.confirmed), frame.stamp.time_s
        depths = region.depths(feet_xy(frame.boxes))
        for track_id, box, depth in zip(frame.ids, frame.boxes, depths, strict=True):
            if depth <= 0:
                since_s.pop(track_id, None)
            elif now_s - since_s.setdefault(track_id, now_s) >= after_s - 1e-3:
                alerts.setdefault(track_id, (frame.stamp.number, box))
    return list(alerts.values())


def measure(sequence, detections, seeds):
    labels, totals = Labels(video := sequence / "video.mp4"), defaultdict(Counter)
    ours = track(site_of(video), detections)
    plain = track(site_of(video, tracker="botsort"), detections)
    for seed in seeds:
        corners = labels.zone(np.random.default_rng(seed))
        region = Region(corners, labels.size_wh)
        site = site_of(
            video, [{"type": "intrusion", "zone": "zone"}, *OTHERS_OFF], corners.tolist()
        )
        for method, alerts in {
            "per track ID": per_track_id(plain, region, 0),
            "per track ID, after 1 s": per_track_id(plain, region, RULE.min_duration_s),
            "intrusion rule": [(e.stamp.number, e.box) for e in openings(site, ours)],
        }.items():
            totals[method] += labels.score(region, alerts)
    return totals


def report(title, totals):
    for method, c in totals.items():
        bad = c["alerts"] - c["hit"]
        print(
            f"{title:15} {method:24} recall {c['hit']}/{c['true']} {c['hit'] / c['true']:.1%}  "
            f"of intruders {c['caught'] / c['intruders']:.1%}  "
            f"false {c['false']} + brief {c['brief']} + repeated {c['repeat']} = {bad}, "
            f"{bad / c['alerts']:.1%} of its alerts"
        )


def main(sequences, zones, seed):
    totals = defaultdict(Counter)
    for sequence in sequences:
        detections = detect(site_of(sequence / "video.mp4", OTHERS_OFF))
        report(sequence.name, own := measure(sequence, detections, range(seed, seed + zones)))
        for method, counts in own.items():
            totals[method] += counts
    report("all", totals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path, nargs="+")
    parser.add_argument("--zones", type=int, default=20, help="For each sequence.")
    parser.add_argument("--seed", type=int, default=0, help="Of the first zone.")
    main(**vars(parser.parse_args()))
