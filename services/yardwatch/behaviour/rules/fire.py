"""`fire`: flames keep being seen in a zone. All those in one rule's area are one fire."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from yardwatch.behaviour.rules.area import Area
from yardwatch.behaviour.rules.watch import Scene
from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import (
    areas,
    around,
    centres_xy,
    from_cxcywh,
    intersections,
    iou,
    sizes_wh,
    to_cxcywh,
    usable,
)
from yardwatch.core.matching import best_pairs
from yardwatch.core.messages import Ending, Event, Pose, Stamp, Tracks
from yardwatch.core.rules import Fire

_LOOKS = 10  # A place is judged on its last so many.
_MIN_HITS, _MIN_SHARE, _FLICKER_SHARE = 3, 0.6, 0.5
_FORGET_S = 2.5  # For a place that has not convinced.
_MAX_PLACES = 32
_MIN_SIDE = 0.045  # Of the picture. Any smaller, and a traffic cone looks the same.
_NEAR = 0.5  # In its own size: a fire stays where it is, unlike headlights and warning lamps.
_STEADY_IOU = 0.8  # A lamp or a sunset keeps its outline from look to look.
_SURE_SCORE = 0.8  # From here on, flames need not be seen to flicker.
_WORN_SHARE = 0.7


class Look(NamedTuple):
    time_s: float
    score: float = 0.0  # If nothing was seen.
    flickered: bool = False


@dataclass(slots=True)
class Place:
    """Where flames have been seen. Each is judged alone, so that a lamp cannot hide a fire."""

    box: Floats
    looks: list[Look]
    since_s: float | None = None  # Set while its looks are those of a fire.
    burning: bool = False  # They have been so for long enough.

    @property
    def hits(self) -> list[Look]:
        return [look for look in self.looks if look.score]

    def add(self, look: Look) -> None:
        self.looks = [*self.looks, look][-_LOOKS:]
        hits = self.hits
        often = len(hits) >= max(_MIN_HITS, _MIN_SHARE * len(self.looks))
        flickers = sum(hit.flickered for hit in hits) >= _FLICKER_SHARE * len(hits)
        sure = sum(hit.score for hit in hits) >= _SURE_SCORE * len(hits)
        self.since_s = (self.since_s or hits[0].time_s) if often and (flickers or sure) else None


@dataclass(slots=True)
class Blaze:
    places: list[Place] = field(default_factory=list)
    pose: Pose | None = None
    open: Event | None = None
    seen_s: float = 0.0  # When a burning place last showed, and the box around all that did.
    box: Floats | None = None
    unwatched_s: float = 0.0  # As a person's.


class FireWatch:
    def __init__(self, key: str, rule: Fire, area: Area, state: Blaze) -> None:
        self._key, self.rule, self._area, self._state = key, rule, area, state

    def look(self, scene: Scene, on_duty: bool) -> list[Event]:
        state, tracks, stamp, now_s = self._state, scene.tracks, scene.stamp, scene.stamp.time_s
        if not all(label in tracks.sightings for label in self.rule.classes):
            return []
        rows = np.vstack([tracks.sightings[label] for label in self.rule.classes])
        rows = rows[usable(rows[:, :4])]
        if not (state.places or state.open or len(rows)):
            return []
        self._follow_camera(stamp)
        seen = self._update_places(self._in_area(rows, tracks)[: _MAX_PLACES * on_duty], now_s)
        for place in seen:
            if place.since_s:  # Looks do not come on the second.
                place.burning |= now_s - place.since_s >= self.rule.min_duration_s - 0.2
        if not (burning := [place for place in seen if place.burning]):
            over = state.open and now_s - state.seen_s - state.unwatched_s >= self.rule.clear_s
            return self.end(now_s, Ending.CLEARED) if over else []
        state.seen_s, state.box = now_s, around(np.array([place.box for place in burning]))
        state.unwatched_s = 0
        if state.open:
            return []
        hits, looks, since_s = burning[0].hits, len(burning[0].looks), burning[0].since_s or now_s
        what = (
            "Flames"
            if self.rule.classes == ["fire"]
            else " or ".join(self.rule.classes).capitalize()
        )
        state.open = Event(
            key=f"{self._key}/{since_s:.3f}",
            camera=stamp.camera,
            rule=self.rule.cause,
            started_s=since_s,
            time_s=now_s,
            reason=f"{what} showed for {now_s - since_s:.1f} s, on {len(hits)} of {looks} looks.",
            confidence=sum(hit.score for hit in hits) / len(hits),
            stamp=stamp,
            box=state.box,
        )
        return [state.open]

    def end(self, now_s: float, ending: Ending) -> list[Event]:
        state = self._state
        event, state.open, state.places = state.open, None, []
        return [replace(event, time_s=now_s, ending=ending, ended_s=state.seen_s)] if event else []

    def _follow_camera(self, stamp: Stamp) -> None:
        if stamp.pose:
            turn, shift = stamp.pose.since(self._state.pose, stamp.size_wh[0])
            for place in self._state.places:
                x, y, *size = to_cxcywh(place.box)
                middle = turn * complex(x, y) + shift
                place.box = from_cxcywh(np.r_[middle.real, middle.imag, abs(turn) * np.array(size)])
        self._state.pose = stamp.pose

    def _update_places(self, rows: Floats, now_s: float) -> list[Place]:
        """Give those that these flames are at."""
        places, boxes = self._state.places, rows[:, :4]
        last = np.reshape([place.box for place in places], (-1, 4))
        gaps = np.maximum(last[:, None, :2], boxes[:, :2]) - np.minimum(
            last[:, None, 2:], boxes[:, 2:]
        )
        reach = _NEAR * np.maximum(sizes_wh(last).max(1)[:, None], sizes_wh(boxes).max(1))
        overlap = iou(last, boxes)
        found_at = dict(zip(*best_pairs((gaps.max(2) < reach) * (overlap + 0.01)), strict=True))
        seen, unseen = [], []
        for index, place in enumerate(places):
            if (row := found_at.get(np.int64(index))) is not None:
                place.add(Look(now_s, float(rows[row, 4]), bool(overlap[index, row] < _STEADY_IOU)))
                place.box = boxes[row]
                seen.append(place)
            elif place.burning or now_s - place.hits[-1].time_s < _FORGET_S:
                place.add(Look(now_s))
                unseen += [place] * bool(place.hits)
        new = np.delete(rows, list(found_at.values()), 0)
        seen += [Place(row[:4], [Look(now_s, float(row[4]))]) for row in new]
        self._state.places = [*seen, *unseen][:_MAX_PLACES]
        return seen

    def _in_area(self, rows: Floats, tracks: Tracks) -> Floats:
        boxes, size_wh = rows[:, :4], tracks.stamp.size_wh
        inside = self._area.depths(centres_xy(boxes), sizes_wh(boxes)[:, 1], size_wh) > 0
        inside &= sizes_wh(boxes).max(1) >= _MIN_SIDE * max(size_wh)
        # On someone who is more plainly a person, it is a hand or a bright vest.
        worn = intersections(boxes, tracks.boxes) > _WORN_SHARE * areas(boxes)[:, None]
        worn &= (tracks.scores > rows[:, 4:]) & tracks.trusted
        return np.asarray(rows[inside & ~worn.any(1)])
