"""Every incident that the default rules raise on some recordings, and their number an hour.

python benchmarks/default_rules.py VIDEO ... [--snapshots DIR]

Which of them are false must be judged from the snapshots, and from what the recordings hold.
"""

import argparse
from collections import Counter
from pathlib import Path

import av
from footage import CAMERA, detect, openings, site_of, track

from yardwatch.core.boxes import rescaled
from yardwatch.runtime.drawing import RED, draw_box
from yardwatch.runtime.images import to_jpeg

MARGIN = (-4, -4, 4, 4)


def save_snapshots(video, events, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with av.open(str(video)) as container:
        for number, picture in enumerate(container.decode(video=0), 1):
            for index, event in enumerate(events):
                if event.stamp.number == number:
                    rgb = picture.to_ndarray(format="rgb24")
                    box = rescaled(event.box, event.stamp.size_wh, rgb.shape[1::-1])
                    draw_box(rgb, box + MARGIN, "", RED)
                    name = f"{video.parent.name}-{video.stem}-{event.rule.type}-{index}.jpg"
                    (folder / name).write_bytes(to_jpeg(rgb, 90))


def main(videos, snapshots):
    counts, hours = Counter(), 0.0
    for video in videos:
        site = site_of(video, [{"type": "no_helmet"}])
        tracks = track(site, detect(site))
        events = openings(site, tracks)
        hours += tracks[-1].time_s / 3600
        counts.update({rule.type: 0 for rule in site.rules_of(CAMERA)})
        counts.update(event.rule.type for event in events)
        print(f"{video}: {tracks[-1].time_s:.0f} s", flush=True)
        for event in events:
            print(f"  {event.started_s:6.1f} {event.rule.type}: {event.reason}")
        if snapshots and events:
            save_snapshots(video, events, snapshots)
    for rule, count in counts.items():
        print(f"{rule}: {count} in {hours:.3f} camera-hours, {count / hours:.1f} an hour")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--snapshots", type=Path)
    main(**vars(parser.parse_args()))
