"""Measures where tracks are and how they move: on the floor if it is known, else in pixels."""

from dataclasses import replace

import numpy as np

from yardwatch.core.boxes import sizes_wh
from yardwatch.core.floor import Floor, floor_of
from yardwatch.core.messages import Views
from yardwatch.core.site import Site
from yardwatch.reid.entry import Entry
from yardwatch.reid.mdrs import Gait
from yardwatch.reid.trails import extended, locate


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
        moved = []
        for entry, row in zip(entries, rows, strict=True):
            gait = entry.gait
            trail = entry.trail if entry.trail and entry.trail.plane == frame else None
            if np.isfinite([heights[row], *velocities[row]]).all():
                gait = Gait(frame, float(heights[row]), tuple(velocities[row].tolist()))
            # Each camera sees another side of a vehicle, metres apart, so the floor is no guide.
            if places is not None and np.isfinite(places[row]).all() and not entry.vehicle:
                trail = extended(trail, frame, now_s, places[row])
            moved.append(replace(entry, last_s=now_s, gait=gait, trail=trail))
        return moved
