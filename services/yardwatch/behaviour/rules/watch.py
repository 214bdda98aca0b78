"""What the rules about people and things have in common."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.core.arrays import Boxes, Floats, Mask
from yardwatch.core.boxes import feet_xy, sizes_wh
from yardwatch.core.messages import Event, Stamp, Tracks, track_name
from yardwatch.core.rules import Rule


class Scene:
    """One frame's confirmed tracks, row by row: the people, and then any things."""

    def __init__(
        self, tracks: Tracks, things: Tracks | None, people: list[Person], step_s: float
    ) -> None:
        """`step_s` is the time since the frame before."""
        self.tracks, self.people, self.step_s = tracks, people, step_s
        self.stamp: Stamp = tracks.stamp
        self.boxes: Boxes = np.vstack([tracks.boxes, things.boxes]) if things else tracks.boxes
        self.scores: Floats = np.append(tracks.scores, things.scores) if things else tracks.scores
        self.trusted: Mask = np.append(tracks.trusted, things.trusted) if things else tracks.trusted

    @cached_property
    def feet_xy(self) -> Floats:
        return feet_xy(self.boxes)

    @cached_property
    def heights(self) -> Floats:
        return sizes_wh(self.boxes)[:, 1]


class Watch(ABC):
    """One rule on one camera. Its timers live on each `Person`, so they outlast a track ID."""

    def __init__(self, key: str, rule: Rule) -> None:
        self.key, self.rule = key, rule

    @abstractmethod
    def update(self, scene: Scene, on_duty: bool) -> list[Event]: ...

    def _event(self, scene: Scene, row: int, started_s: float, reason: str, score: float) -> Event:
        person, stamp = scene.people[row], scene.stamp
        return Event(
            key=f"{self.key}/{person.name}/{started_s:.3f}",
            camera=stamp.camera,
            rule=self.rule.cause,
            started_s=started_s,
            time_s=stamp.time_s,
            reason=reason,
            confidence=float(score),
            stamp=stamp,
            box=person.box,
            track_ids=tuple(person.track_ids),
            identity=track_name(stamp.camera, person.track_ids[0]),
            label=person.label,
        )
