"""People in plain clothes, seen from above by cameras whose pixels are 2 cm of floor."""

from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from yardwatch.core.messages import Stamp, Views
from yardwatch.core.site import Site
from yardwatch.reid.stage import Entry, ReidStage

START_S = 1_767_268_800.0
RED, BLUE, GREEN = (200, 30, 30), (30, 30, 200), (30, 200, 30)
STORED = TypeAdapter(Entry)


@dataclass
class Visit:
    """A track that goes through (time, x, y) points in metres."""

    camera: str
    track_id: int
    path: list
    clothes: tuple | None = None


def stay(camera, track_id, start_s, end_s, clothes=None, at=(5, 5)):
    return Visit(camera, track_id, [(start_s, *at), (end_s, *at)], clothes)


def crop(clothes):
    return np.full((128, 64, 3), clothes, np.uint8)


def embed(crops):
    rows = crops[:, 64, 32].astype(np.float32) - 100
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def site(planes=None, shift_m=0.0, **more):
    cameras = {name: {"source": f"{name}.mp4"} for name in "abc"}
    for name, plane in (planes or {}).items():
        corners, shift = [(0, 0), (1000, 0), (1000, 600), (0, 600)], shift_m * (name == "b")
        floor = [{"pixel": (x, y), "metres": (x / 50 + shift, y / 50)} for x, y in corners]
        cameras[name] |= {"plane": plane, "floor": floor}
    return Site.model_validate({"cameras": cameras, **more})


QUAY = dict.fromkeys("abc", "quay")


def frames(*visits):
    times_s = {t for v in visits for t in np.arange(v.path[0][0], v.path[-1][0] + 0.1, 0.5)}
    for time_s in sorted(times_s):
        present = [v for v in visits if v.path[0][0] <= time_s <= v.path[-1][0]]
        for camera in sorted({visit.camera for visit in present}):
            seen, boxes = [visit for visit in present if visit.camera == camera], []
            for visit in seen:
                times, *axes = np.transpose(visit.path)
                x, y = (50 * np.interp(time_s, times, axis) for axis in axes)
                boxes.append((x - 15, y - 85, x + 15, y))
            yield Views(
                Stamp(camera, 1, START_S + time_s, None, (1000, 600)),
                np.array([visit.track_id for visit in seen]),
                np.array(boxes),
                np.zeros((len(seen), 2)),
                {visit.track_id: crop(visit.clothes) for visit in seen if visit.clothes},
            )


def play(stage, messages):
    return [recognition for views in messages for recognition in stage.process(views)]


def told(recognitions):
    return [(f"{r.camera}/{r.track_id}", r.identity) for r in recognitions]


def links(settings, *visits):
    return told(play(ReidStage(settings, embed), frames(*visits)))


def stored(stage):
    return {name: entry and STORED.dump_json(entry) for name, entry in stage.take_changes().items()}
