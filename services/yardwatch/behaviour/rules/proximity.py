"""`proximity`: a person's feet are near the outline of a moving vehicle, on the floor."""

from typing import NamedTuple

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.behaviour.rules.watch import Scene
from yardwatch.behaviour.rules.zones import ZoneWatch
from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import centres_xy, cut_below, feet_xy, sizes_wh
from yardwatch.core.geometry import cross, segment_distances
from yardwatch.core.labels import CABS, PERSON, RIDDEN
from yardwatch.core.messages import Event
from yardwatch.core.rules import Proximity

SPEED_OVER_S = 1.0
_MIN_SPEED_OVER_S = 0.5
_EDGE_MOVED = 0.04  # Of the box's smaller side. Less is the detector's jitter.
# Usual lengths and widths in metres, since a box shows only the near side.
_SIZES = {"car": (4.4, 1.8), "truck": (8, 2.5), "bus": (11, 2.5), "forklift": (3, 1.2)}
_SIZES |= dict.fromkeys(RIDDEN, (2, 0.8))


class _Near(NamedTuple):
    distance_m: float
    speed_m_s: float
    label: str


class ProximityWatch(ZoneWatch):
    rule: Proximity
    _near: dict[Person, _Near]  # On this frame.

    def update(self, scene: Scene, on_duty: bool) -> list[Event]:
        self._near, size_wh = {}, scene.stamp.size_wh
        vehicles = [one for one in scene.people if one.label in self.rule.classes]
        if moving := [(one, *how) for one in vehicles if (how := self._moving(one, size_wh))]:
            self._note_near(scene, moving)
        return super().update(scene, on_duty)

    def _note_near(self, scene: Scene, moving: list[tuple[Person, Floats, float]]) -> None:
        assert self._floor
        reach_m, size_wh = self.rule.distance_m, scene.stamp.size_wh
        places = self._floor.metres(scene.feet_xy, size_wh)
        places[cut_below(scene.boxes, size_wh)] = np.nan
        for vehicle, corners, speed in moving:
            about = (places >= corners.min(0) - reach_m) & (places <= corners.max(0) + reach_m)
            near_by = np.flatnonzero(about.all(1)).tolist()
            if not (rows := [row for row in near_by if self._on_foot(scene.people[row], vehicle)]):
                continue
            for row, distance_m in zip(rows, _distances(places[rows], corners), strict=True):
                if distance_m <= reach_m:
                    near, person = _Near(distance_m, speed, vehicle.label), scene.people[row]
                    self._near[person] = min(near, self._near.get(person, near))

    def _on_foot(self, person: Person, vehicle: Person) -> bool:
        if (seat := person.seat) and seat.label in RIDDEN:
            return not (seat.rode and seat.track_id in vehicle.track_ids)
        return person.label == PERSON and not person.sits_in([*CABS, *self.rule.classes])

    def _moving(self, vehicle: Person, size_wh: tuple[int, int]) -> tuple[Floats, float] | None:
        """The corners of the floor that it covers, and its speed."""
        assert self._floor
        then_s, *then = vehicle.trail.oldest
        boxes, over_s = np.array([then, vehicle.box]), vehicle.seen_s - then_s
        # Someone who passes before a parked vehicle moves just one edge of its box.
        moved = np.abs(boxes[1] - boxes[0]) > _EDGE_MOVED * sizes_wh(vehicle.box).min()
        if over_s < _MIN_SPEED_OVER_S or moved.sum() < 2:
            return None
        feet = centres_xy(boxes) if cut_below(boxes, size_wh).any() else feet_xy(boxes)
        left, top, right, bottom = vehicle.box
        upward = [[feet[1, 0], y] for y in (top, bottom, bottom - 1)]
        pixels = np.array([*feet, [left, bottom], [right, bottom], *upward])
        before, now, start, end, beyond, near, nearly = self._floor.metres(pixels, size_wh)
        if not (speed := float(np.linalg.norm(now - before)) / over_s) >= self.rule.min_speed_m_s:
            return None
        heading, away = (now - before) / (speed * over_s), nearly - near
        away /= np.linalg.norm(away)
        across_m = float(np.linalg.norm(end - start))
        length, width = _SIZES.get(vehicle.label, (across_m, across_m / 2))
        depth = length * abs(heading @ away) + width * abs(cross(heading, away))
        back = away * np.fmin(depth, np.linalg.norm(beyond - near))  # It lies within its box.
        return np.array([start, end, end + back, start + back]), speed

    def _breaks_rule(self, person: Person) -> bool:
        return person in self._near

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        distance_m, speed, label = self._near[person]
        return (
            f"A person was {distance_m:.1f} m from a {label} that moved at {speed:.1f} m/s, and "
            f"within {self.rule.distance_m:g} m of one for {held_s:.1f} s."
        )


def _distances(points: Floats, corners: Floats) -> Floats:
    """To a convex outline: 0 within it, and NaN for a point that is not on the floor."""
    following = np.roll(corners, -1, 0)
    sides = cross(following - corners, points[:, None] - corners)
    within = (sides > 0).all(1) | (sides < 0).all(1)
    return np.where(within, 0, segment_distances(points, corners, following).min(1))
