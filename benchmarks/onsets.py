"""What the default rate costs in intrusion alerts, against analysing every frame.

python benchmarks/onsets.py SEQUENCE|VIDEO ... [--zones 20] [--seed 0] [--control]

Zones are drawn, and alerts given to labelled people, as in intrusion.py. Only true intrusions of
2 s or more count. A video without labels takes the every-frame run's tracks for them.
With --control the second run analyses every frame too, only at a slightly other size. That shows
how much two runs differ by chance.
"""

import argparse
from pathlib import Path

import numpy as np
from footage import detect, openings, site_of, track
from intrusion import OTHERS_OFF, SLACK_S, Labels

from yardwatch.core.geometry import Region

LEAST_S, LATE_S = 2, 0.5


def first_alerts(labels, stays, events):
    """By stay, the onset that its first alert states, and when that alert was raised."""
    found, slack = {}, SLACK_S * labels.fps
    for event in events:
        person, number = labels.owner(event.stamp.number, event.box), event.stamp.number
        for stay in stays:
            if stay[0] == person and stay[1] - slack <= number <= stay[2] + slack:
                found.setdefault(stay, np.array([event.started_s, event.time_s]))
    return found


def compare(path, seeds, control=False):
    """For each intrusion: whether each run alerted, and the default's two delays."""
    video, rows = path / "video.mp4" if path.is_dir() else path, []
    second = {"analyse_fps": 120, "detect_px": 608} if control else {}
    sites = site_of(video, OTHERS_OFF, analyse_fps=120), site_of(video, OTHERS_OFF, **second)
    every, default = (track(site, detect(site)) for site in sites)
    labels = Labels(video, None if path.is_dir() else every[:-1])
    for seed in seeds:
        corners = labels.zone(np.random.default_rng(seed))
        rules = [{"type": "intrusion", "zone": "zone"}, *OTHERS_OFF]
        site, stays = (
            site_of(video, rules, corners.tolist()),
            labels.stays(Region(corners, labels.size_wh)),
        )
        stays = [stay for stay in stays if stay[2] - stay[1] >= LEAST_S * labels.fps]
        a, b = (first_alerts(labels, stays, openings(site, tracks)) for tracks in (every, default))
        rows += [
            (s in a, s in b, *(b.get(s, np.nan) - a.get(s, np.full(2, np.nan)))) for s in stays
        ]
    print(f"{path.stem}: {len(default) / len(every):.0%} of the frames analysed")
    return np.array(rows, float)


def report(rows):
    every, default, delays_s = rows[:, 0] > 0, rows[:, 1] > 0, rows[:, 2:]
    print(
        f"  {len(rows)} intrusions. Caught: {every.sum()} from every frame, {default.sum()} by "
        f"default, which lost {(every & ~default).sum()} and gained {(default & ~every).sum()}"
    )
    for title, own_s in zip(("Onset", "Alert"), delays_s[every & default].T, strict=True):
        late, early = (own_s > LATE_S).sum(), (own_s < -LATE_S).sum()
        print(
            f"  {title}: median {np.median(own_s):+.2f} s, worst {own_s.max():+.1f} s; "
            f"{late} over {LATE_S} s later, and {early} as much earlier"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--zones", type=int, default=20, help="For each video.")
    parser.add_argument("--seed", type=int, default=0, help="Of the first zone.")
    parser.add_argument("--control", action="store_true")
    given, tables = parser.parse_args(), []
    for path in given.paths:
        tables.append(compare(path, range(given.seed, given.seed + given.zones), given.control))
        report(tables[-1])
    print("All:")
    report(np.vstack(tables))
