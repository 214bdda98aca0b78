"""A day of two live cameras in a few minutes, through a run from its detections onward.

python -m benchmarks.replay [--hours 24] [--warm-up 4] [--keep DIR]

People are scripted, one frame a second. Tracking, re-ID with its network, the rules, the database,
snapshots, clips and results are a run's own. It exits with 1 if anything grows by 5% or passes its
quota, or if a frame comes to cost a quarter more.
"""

import contextlib
import itertools
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil
import structlog

from benchmarks import growth
from deploy.local.footage import write_video
from yardwatch import pipeline
from yardwatch.core.alerts import Alert
from yardwatch.core.colours import describe
from yardwatch.core.messages import CROP_WH, Detections, Ending, Frame, Stamp, StreamEnd, Tick
from yardwatch.ingest.decoder import Decoder
from yardwatch.ingest.live import LiveCamera
from yardwatch.ingest.picture import Picture
from yardwatch.results.run_site import RunSite
from yardwatch.runtime.feed import Handler
from yardwatch.runtime.inbox import Inbox

SIZE_WH, CAMERAS = (640, 360), ("gate", "deck")
ARRIVALS_PER_S, STAY_S = 1.2, 5
SHARED, NEAR = 0.1, 0.1  # Of people: in both views; and large enough for re-ID to look at.
OUTAGE_S, OUTAGE_EVERY_S = 40, 1800
MAX_SLOWING = 0.25
_FLOOR = [{"pixel": [x, y], "metres": [x / 20, y / 20]} for x in (0, 640) for y in (0, 360)]
_ZONE = [[0, 0], [0.1, 0], [0.1, 1], [0, 1]]
SITE: dict[str, Any] = {
    "cameras": {
        name: {"source": f"rtsp://127.0.0.1/{name}", "plane": "yard", "floor": _FLOOR}
        for name in CAMERAS  # They are never connected to.
    },
    "zones": {name: {"camera": name, "polygon": _ZONE} for name in CAMERAS},
    "rules": [{"type": "no_helmet"}, *({"type": "intrusion", "zone": n} for n in CAMERAS)],
    "evidence": {"max_gb": 0.01, "records_gb": 0.05},
}


@dataclass
class Visitor:
    began_s: int
    cameras: tuple[str, ...]
    box: np.ndarray
    step: np.ndarray
    crop: np.ndarray
    colours: np.ndarray
    helmet: float


def visitors(second: int, random: np.random.Generator) -> Iterator[Visitor]:
    for _ in range(random.poisson(ARRIVALS_PER_S)):
        shared, near, bare, side = random.random(4) < (SHARED, NEAR, 0.01, 0.5)
        feet, height = random.uniform((30, 100), (610, 330)), 80 if near else 44
        box = np.tile(feet, 2) + np.array([-0.2, -1, 0.2, 0]) * height
        clothes = random.integers(0, 256, (2, 1, 3), np.uint8)
        crop = clothes.repeat(CROP_WH[1] // 2, 0).repeat(CROP_WH[0], 1)
        colours = describe(crop, np.array([[0.0, 0, *CROP_WH]]))
        cameras = CAMERAS if shared else (CAMERAS[int(side)],)
        step = np.tile(random.uniform(-4, 4, 2), 2)
        yield Visitor(second, cameras, box, step, crop, colours, -0.9 if bare else 0.9)


def detections(stamp: Stamp, second: int, present: list[Visitor]) -> Detections:
    seen = [one for one in present if stamp.camera in one.cameras]
    nobody = describe(np.zeros((1, 1, 3), np.uint8), np.empty((0, 4)))
    return Detections(
        stamp,
        np.reshape([one.box + one.step * (second - one.began_s) for one in seen], (-1, 4)),
        np.full(len(seen), 0.9),
        np.concatenate([one.colours for one in seen]) if seen else nobody,
        np.array([one.helmet for one in seen]),
        crops={row: one.crop for row, one in enumerate(seen)},
    )


class Script:
    """Takes the place of a run's `Feed`, and samples the run every ten simulated minutes."""

    def __init__(self, folder: Path, seconds: int) -> None:
        self.inbox, self.samples, self._folder, self._seconds = Inbox(), [], folder, seconds
        self._rgb = np.full((*SIZE_WH[::-1], 3), 90, np.uint8)
        film = write_video(folder / "film.mp4", [self._rgb] * 2, fps=2)
        with contextlib.closing(Decoder(film)) as decoder:
            self._pictures = list(decoder.pictures())

    def __call__(self, sources: Mapping[str, LiveCamera], *_: object) -> "Script":
        self._spools = {name: source.keeping.spool for name, source in sources.items()}
        return self

    def run(self, handle: Handler, _stop: threading.Event) -> None:
        began_s, random, present = time.time() - self._seconds, np.random.default_rng(0), []
        spent, marks = Counter[str](), (time.thread_time(), time.process_time())
        for second in range(self._seconds):
            at = time.thread_time()
            present = [one for one in present if second - one.began_s < STAY_S]
            present += visitors(second, random)
            items = [self._item(name, second, began_s + second, present) for name in CAMERAS]
            spent.update(script=time.thread_time() - at, frames=len(items))
            for item in items:
                handle(*item)
            if second % 600 == 599:
                run = time.thread_time() - marks[0], time.process_time() - marks[1]
                self._sample(second, spent, *(each - spent["script"] for each in run))
                spent, marks = Counter(), (time.thread_time(), time.process_time())

    def _sample(self, second: int, spent: Counter[str], main_s: float, all_s: float) -> None:
        one = {"hour": second / 3600, **growth.sample(psutil.Process(), self._folder / "out")}
        one["ms a frame, main thread"] = 1e3 * main_s / spent["frames"]
        one["ms a frame, all threads"] = 1e3 * all_s / spent["frames"]
        # The script's work never changes, so it shows how fast the machine was meanwhile.
        one["times the script's own cost"] = all_s / spent["script"]
        self.samples.append(one)
        with (self._folder / "samples.jsonl").open("a") as file:
            print(json.dumps(one), file=file)

    def _item(self, camera: str, second: int, time_s: float, present: list[Visitor]) -> tuple:
        if camera == CAMERAS[1] and (down_s := (second + 900) % OUTAGE_EVERY_S) < OUTAGE_S:
            lost = StreamEnd(camera, time_s, Ending.SOURCE_LOST)
            return Tick(camera, time_s) if down_s else lost, None
        self._spools[camera].add(_anew(self._pictures[second % 2]), time_s)
        stamp = Stamp(camera, second + 1, time_s, None, SIZE_WH)
        frame = Frame(stamp, lambda _: self._rgb.copy(), self._rgb, inspect=True)
        return frame, detections(stamp, second, present)


def _anew(picture: Picture) -> Picture:
    own = replace(picture.origin.own)
    return replace(picture, origin=picture.origin._replace(packets=[own], own=own))


def replay(folder: Path, hours: float, warm_up: float) -> bool:
    (folder / "site.yaml").write_text(json.dumps(SITE))
    file, script = RunSite(folder / "site.yaml", [], None), Script(folder, round(hours * 3600))
    made, logged = Counter[str](), Counter[str]()

    def count(alert: Alert) -> None:
        made.update(alerts=1, incidents=alert.change == "opened")

    def count_log(_logger: object, _level: str, line: dict[str, Any]) -> Any:
        logged[line["event"]] += 1
        raise structlog.DropEvent

    structlog.configure(processors=[count_log])
    with mock.patch.object(pipeline, "Feed", script):
        run = pipeline.Pipeline(file, folder / "out", "people", False, count)
        run.run(threading.Event())
    seen = run.results.coverage.values()
    made.update(
        frames=sum(one.analysed for one in seen), people=sum(o.people.total() for o in seen)
    )
    for counts in (made, logged):
        print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    samples = list(itertools.dropwhile(lambda one: one["hour"] < warm_up, script.samples))
    flat = growth.judge(samples, file.first)
    for name in ("ms a frame, main thread", "ms a frame, all threads"):
        print("| {} | {:.2f} | {:.2f} | | | |".format(name, *growth.windows(samples, name)))
    first, last = growth.windows(samples, name := "times the script's own cost")
    steady = last < first * (1 + MAX_SLOWING)
    print(
        f"| {name} | {first:.1f} | {last:.1f} | | +{MAX_SLOWING:.0%} | {growth.verdict(steady)} |"
    )
    return flat and steady and made["incidents"] > 0


if __name__ == "__main__":
    growth.main(replay, __doc__, "hours", 24, 4)
