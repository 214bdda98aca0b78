"""Small scripted scenes, played through the real tracking, behaviour and alerting stages."""

from dataclasses import dataclass, field

import numpy as np

from yardwatch.alerting.stage import AlertingStage
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.colours import describe
from yardwatch.core.messages import Detections, Ending, Event, Stamp, StreamEnd
from yardwatch.core.site import Site
from yardwatch.tracking.stage import TrackingStage

WIDTH, HEIGHT = 1000, 600
START_S = 1_767_268_800.0  # Thursday 2026-01-01, noon UTC
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]

# Seen from straight above, at 50 pixels a metre.
FLOOR = [{"pixel": [x, y], "metres": [x / 50, y / 50]} for x in (0, 1000) for y in (0, 600)]


@dataclass
class Walker:
    """Walks through (time, foot x, foot y) points, and exists only between the first and last."""

    path: list
    hidden: list = field(default_factory=list)
    helmet: object = 0.0  # As in Detections.helmets, or a function of time.
    clothes: tuple = (40, 60, 160)
    size: tuple = (40, 100)
    score: float = 0.9
    label: object = "person"  # Or any thing's, or a function of time.
    cap: bool = False

    def box(self, time_s):
        times, xs, ys = np.transpose(self.path)
        if not times[0] <= time_s <= times[-1] or any(a <= time_s < b for a, b in self.hidden):
            return None
        x, y = np.interp(time_s, times, xs), np.interp(time_s, times, ys)
        width, height = self.size(time_s) if callable(self.size) else self.size
        return np.array([x - width / 2, y - height, x + width / 2, y])


def detections(walkers, time_s, number=1, jitter=0.0, random=None, start_s=START_S):
    seen = [(walker, box) for walker in walkers if (box := walker.box(time_s)) is not None]
    things = {"car": []} if any(walker.label != "person" for walker in walkers) else {}
    for walker, box in seen:
        if (label := walker.label(time_s) if callable(walker.label) else walker.label) != "person":
            noise = random.normal(0, jitter, 4) if jitter else 0
            things.setdefault(label, []).append([*box + noise, walker.score])
    seen = [(walker, box) for walker, box in seen if walker.label == "person"]
    caps = [[*box, 0.8] for walker, box in seen if walker.cap]
    boxes = np.array([box for _, box in seen]).reshape(-1, 4)
    if jitter:
        boxes += random.normal(0, jitter, boxes.shape)
    swatches = np.array([[walker.clothes for walker, _ in seen]], np.uint8).reshape(1, -1, 3)
    columns = np.array([[i, 0, i + 1, 1] for i in range(len(seen))], float).reshape(-1, 4)
    return Detections(
        Stamp("gate", number, start_s + time_s, time_s, (WIDTH, HEIGHT)),
        boxes.clip(0, (WIDTH, HEIGHT, WIDTH, HEIGHT)),
        np.array([walker.score for walker, _ in seen]),
        describe(swatches, columns),
        np.array([w.helmet(time_s) if callable(w.helmet) else w.helmet for w, _ in seen], float),
        sightings={"fake_helmet": np.array(caps)} if caps else {},
        things={label: np.reshape(rows, (-1, 5)) for label, rows in things.items()},
    )


def frames(walkers, seconds, fps=10, jitter=0.0, start_s=START_S):
    random = np.random.default_rng(0)
    for index in range(round(seconds * fps)):
        yield detections(walkers, index / fps, index + 1, jitter, random, start_s)


def site(*rules, cameras=("gate",), floor=None, **more):
    own = {"floor": floor} if floor else {}
    return Site.model_validate(
        {
            "cameras": {name: {"source": f"rtsp://127.0.0.1/{name}", **own} for name in cameras},
            "zones": {"crane": {"camera": "gate", "polygon": RIGHT_HALF}},
            "rules": list(rules),
            **more,
        }
    )


def alerts_from(settings, messages):
    tracking, behaviour = TrackingStage(settings), BehaviourStage(settings)
    alerting = AlertingStage(settings.site, lambda *_: None)
    return [
        alert
        for message in messages
        for finding in behaviour.process(tracking.process(message))
        if isinstance(finding, Event)
        for alert in alerting.process(finding)
    ]


def play(settings, walkers, seconds, ending=Ending.RECORDING_ENDED, start_s=START_S, **options):
    end = StreamEnd("gate", start_s + seconds, ending)
    return alerts_from(settings, [*frames(walkers, seconds, start_s=start_s, **options), end])


def incidents(alerts):
    """Each incident's last state, in order of opening."""
    return list({alert.subject: alert.data for alert in alerts}.values())


def length_s(incident):
    return (incident.ended_at - incident.started_at).total_seconds()
