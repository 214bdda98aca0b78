"""Measures where tracks are and how they move: on the floor if it is known, else in pixels."""

from dataclasses import replace

import numpy as np

from yardwatch.core.arrays import Boxes, Floats
from yardwatch.core.boxes import feet_xy, sizes_wh
from yardwatch.core.floor import Floor, floor_of
from yardwatch.core.messages import Views
from yardwatch.core.site import Site
from yardwatch.reid.entry import Crossing, Entry
from yardwatch.reid.mdrs import Gait
from yardwatch.reid.trails import Trail, extended, locate, separation

_NEAR = 0.5  # In box heights.
_UNSEEN_S = 1.2
_STRAY_M = 0.25  # How far a walker usually ends up from where their last step pointed.
_CALM = 0.5
_MIN_DOUBT, _MAX_CROSSINGS = 0.1, 15
_ONE_CROSSING_S = 1.2


class Survey:
    def __init__(self, site: Site) -> None:
        self._floors: dict[str, tuple[str, Floor]] = {}
        for name, camera in site.cameras.items():
            if floor := floor_of(camera):
                plane = f"plane {camera.plane}" if camera.plane else f"floor of {name}"
                self._floors[name] = plane, floor

    def moved(self, entries: list[Entry], views: Views, rows: list[int]) -> list[Entry]:
        """The entries, each brought up to date with its row of the frame."""
        camera, now_s = views.stamp.camera, views.stamp.time_s
        frame, floor = self._floors.get(camera, (f"pixels of {camera}", None))
        places, heights, velocities = None, sizes_wh(views.boxes)[:, 1], views.velocities_xy
        if floor:
            places, heights, velocities = locate(views, floor)
            crowding = _crowding(views.boxes)
        moved = []
        for entry, row in zip(entries, rows, strict=True):
            gait, crossings = entry.gait, entry.crossings
            trail = entry.trail if entry.trail and entry.trail.plane == frame else None
            if np.isfinite([heights[row], *velocities[row]]).all():
                gait = Gait(frame, float(heights[row]), tuple(velocities[row].tolist()))
            # Each camera sees another side of a vehicle, metres apart, so the floor is no guide.
            if places is not None and np.isfinite(places[row]).all() and not entry.vehicle:
                if trail and (new := _crossing(entry, trail, now_s, places[row], crowding[row])):
                    crossings = _with(crossings, new)
                trail = extended(trail, frame, now_s, places[row])
            moved.append(replace(entry, last_s=now_s, gait=gait, trail=trail, crossings=crossings))
        return moved


def _with(crossings: tuple[Crossing, ...], new: Crossing) -> tuple[Crossing, ...]:
    """Of steps in quick succession, the most doubtful is kept."""
    if crossings and new.to_s - crossings[-1].to_s < _ONE_CROSSING_S:
        return (*crossings[:-1], max(crossings[-1], new, key=lambda crossing: crossing.doubt))
    return (*crossings, new)[-_MAX_CROSSINGS:]


def _crowding(boxes: Boxes) -> Floats:
    """From 0 to 1: how nearly each box lies on another."""
    feet, heights = feet_xy(boxes) @ [[1], [1j]], sizes_wh(boxes)[:, 1:]
    distances = np.abs(feet - feet.T) / (_NEAR * np.maximum(heights, 1))
    np.fill_diagonal(distances, np.inf)
    return np.asarray(np.exp(-0.5 * np.fmin.reduce(distances, 1, initial=np.inf) ** 2))


def _crossing(
    entry: Entry, trail: Trail, now_s: float, place: Floats, crowding: float
) -> Crossing | None:
    """A step is doubted if it was made among others or unseen, and the more the more it swerves."""
    step_s = now_s - trail.seen_s
    chance = 1 if step_s > _UNSEEN_S else crowding
    if chance < _MIN_DOUBT or not entry.gait:
        return None
    expected = np.array(trail.place)
    expected[:2] += np.multiply(entry.gait.velocity_xy, step_s)
    swerve = separation(expected, place, _STRAY_M * max(step_s, 1))
    return Crossing(trail.seen_s, now_s, round(float(chance * (_CALM + swerve)), 2))
