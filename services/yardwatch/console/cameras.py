"""Pictures, health, the floor plan and routes."""

import base64
import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import numpy as np
from aiohttp import web

from yardwatch.console.backend import Backend
from yardwatch.console.calls import Call, route
from yardwatch.core.boxes import feet_xy
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor, floor_of
from yardwatch.core.messages import StreamEnd, Tracks, first_track
from yardwatch.core.site import Site

Trails = dict[int, list[tuple[float, float, float]]]  # Time, and feet as fractions of the picture.
_TRAIL_S, _GONE_S, _MAX_POINTS = 5, 30, 400
_LEG = ("camera", "track_id", "first_s", "last_s")


def _trails(messages: Iterable[Tracks | StreamEnd], only: set[int] | None = None) -> Trails:
    trails: Trails = defaultdict(list)
    frames = (message for message in messages if isinstance(message, Tracks))
    for tracks in (part for frame in frames for part in (frame, frame.things) if part):
        feet = (feet_xy(tracks.boxes) / tracks.stamp.size_wh).tolist()
        for track_id, confirmed, (x, y) in zip(
            tracks.ids.tolist(), tracks.confirmed, feet, strict=True
        ):
            if confirmed and (only is None or track_id in only):
                trails[track_id].append((tracks.stamp.time_s, x, y))
    return dict(trails)


def _shows(frame: Tracks, ids: set[int]) -> bool:
    return any(part and ids.intersection(part.ids.tolist()) for part in (frame, frame.things))


def _metres(floor: Floor | None, size_wh: tuple[int, int], fractions: Any) -> list[Any]:
    """Points near or above the horizon are left out."""
    if not floor:
        return []
    points = floor.metres(np.reshape(fractions, (-1, 2)) * size_wh, size_wh)
    return list(points[np.isfinite(points).all(1)].round(2).tolist())


def _plane(site: Site, camera: str) -> str:
    """Positions are comparable only within a named plane."""
    return (camera in site.cameras and site.cameras[camera].plane) or f"camera {camera}"


class Cameras:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def routes(self) -> list[web.RouteDef]:
        threads = ThreadPoolExecutor(16, "cameras")  # A dead camera must not hold up incidents.
        calls = {"state": self._state, "view": self._view, "plan": self._plan, "route": self._route}
        return [route("GET", name, work, threads) for name, work in calls.items()]

    def _state(self, _call: Call) -> object:
        facts: dict[str, object] = {"now_s": time.time(), "site": "", "zones": [], "rules": []}
        with contextlib.suppress(InvalidInput):  # The set-up page tells what is wrong with it.
            site = self._backend.site_file().site()
            rules = {rule.title for name in site.cameras for rule in site.rules_of(name)}
            facts |= {"site": site.site, "zones": list(site.zones), "rules": sorted(rules)}
        return facts | asdict(self._backend.state())

    def _view(self, call: Call) -> object:
        view = self._backend.view(camera := call["camera"])
        trails, now_s = _trails(self._backend.tracks(camera, tail=True)), view.time_s or 0
        places: dict[str, object] = {}
        with contextlib.suppress(InvalidInput):
            site = self._backend.site_file().site()
            for kind in ("zones", "lines"):
                places[kind] = {n: p for n, p in getattr(site, kind).items() if p.camera == camera}
        return view.model_dump(exclude={"jpeg"}) | {
            "jpeg": base64.b64encode(view.jpeg).decode(),
            "places": places,
            "trails": [
                [
                    (x, y)
                    for at_s, x, y in trails.get(mark.track_id or 0, ())
                    if 0 <= now_s - at_s < _TRAIL_S
                ]
                for mark in view.marks
            ],
        }

    def _plan(self, _call: Call) -> object:
        site, cameras = self._backend.site_file().site(), []
        over = self._backend.state().phase == "finished"
        for name, camera in site.cameras.items():
            if not (camera.floor and (floor := floor_of(camera))):
                continue
            frames = [t for t in self._backend.tracks(name, tail=True) if isinstance(t, Tracks)]
            size_wh = frames[-1].stamp.size_wh if frames else camera.floor_image
            last_s = frames[-1].stamp.time_s if frames else 0
            silent = camera.live and not over and time.time() - last_s > _GONE_S
            zones, people = {}, {}
            if size_wh:
                for title, zone in site.zones_of(name, site.zones).items():
                    if len(corners := _metres(floor, size_wh, zone.polygon)) == len(zone.polygon):
                        zones[title] = corners
                for track_id, trail in _trails([] if silent else frames).items():
                    recent = [(x, y) for at_s, x, y in trail if last_s - at_s < _TRAIL_S]
                    if trail[-1][0] == last_s and (path := _metres(floor, size_wh, recent)):
                        people[track_id] = path
            given = [point.metres for point in camera.floor]
            facts = {"camera": name, "plane": _plane(site, name), "silent": silent}
            cameras.append(facts | {"given": given, "zones": zones, "people": people})
        return cameras

    def _route(self, call: Call) -> object:
        first_track(identity := call["identity"].strip())  # Refuses what is not a name.
        site, sightings = self._backend.site_file().site(), self._backend.sightings(identity)
        legs: list[dict[str, Any]] = []
        for camera in {one.camera for one in sightings} & site.cameras.keys():
            own = [one for one in sightings if one.camera == camera]
            ids = {one.recorded_id or one.track_id for one in own}
            recorded = self._backend.tracks(camera)
            frames = [t for t in recorded if isinstance(t, Tracks) and _shows(t, ids)]
            trails = _trails(frames, ids)
            floor = floor_of(site.cameras[camera])
            for one in own:
                path, (from_s, to_s) = [], one.span_s
                whole = trails.get(one.recorded_id or one.track_id, ())
                if trail := [point for point in whole if from_s <= point[0] <= to_s]:
                    one.first_s, one.last_s = one.first_s or trail[0][0], trail[-1][0]
                    feet = np.array(trail)[:: 1 + len(trail) // _MAX_POINTS, 1:]
                    path = _metres(floor, frames[-1].stamp.size_wh, feet)
                if trail or len(sightings) > 1 or one.first_s:
                    facts = {name: getattr(one, name) for name in _LEG}
                    legs.append(facts | {"plane": _plane(site, camera), "path": path})
        return sorted(legs, key=lambda leg: leg["first_s"] or 0)
