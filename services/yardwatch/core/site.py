"""The site file: cameras, zones, lines and rules, and how they refer to each other."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from yardwatch.core.camera import Camera, CameraSettings
from yardwatch.core.evidence import EvidenceSettings
from yardwatch.core.geometry import cross, crosses_itself, polygon_area
from yardwatch.core.limits import MAX_CORNERS
from yardwatch.core.notify import NotifySettings
from yardwatch.core.reid import ReidSettings
from yardwatch.core.review import LONGEST_ADMISSION_S
from yardwatch.core.rule_types import DEFAULT_RULES, AnyRule
from yardwatch.core.rules import (
    Holding,
    LineCrossing,
    NoHelmet,
    Proximity,
    RiderNoHelmet,
    Rule,
    ZoneRule,
)
from yardwatch.core.strict import AnyCase, StrictModel, hint, mistake


def _fraction(value: float) -> float:
    if not 0 <= value <= 1:
        raise mistake(f"{value:g} is outside the picture; use fractions from 0 to 1, not pixels")
    return value


def _file_name(name: str) -> str:
    if not re.fullmatch(r"[^/\\\x00-\x1f]+", name) or len(name.encode(errors="replace")) > 200:
        raise mistake("a camera's name becomes a file name: keep it short, without slashes")
    return name


Point = tuple[
    Annotated[float, AfterValidator(_fraction)], Annotated[float, AfterValidator(_fraction)]
]


class Zone(StrictModel):
    camera: str
    polygon: list[Point] = Field(min_length=3, max_length=MAX_CORNERS)

    @model_validator(mode="after")
    def _encloses_an_area(self) -> Self:
        if crosses_itself(np.array(self.polygon)):
            raise mistake("its sides cross; list the corners in order around the zone", "polygon")
        if polygon_area(np.array(self.polygon)) < 1e-6:
            raise mistake("its corners lie on one line, so it has no area", "polygon")
        return self


class Line(StrictModel):
    camera: str
    points: tuple[Point, Point]
    inside: Point = Field(description="Any point on the side that counts as in.")
    admits: Annotated[Literal["everyone", "on_request"], AnyCase] | None = Field(
        None, description="Who is authorised by going in over it."
    )
    admit_for_s: float = Field(43200, gt=0, le=LONGEST_ADMISSION_S)

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        start, end = np.array(self.points)
        if abs(cross(end - start, self.inside - start)) < 1e-6:
            raise mistake("give two different points, and an inside point off the line", "inside")
        return self


class Link(StrictModel):
    between: tuple[str, str]
    travel_s: tuple[float, float]


class Site(StrictModel):
    site: str = Field("yardwatch", min_length=1)
    timezone: ZoneInfo = ZoneInfo("UTC")
    camera_defaults: CameraSettings = CameraSettings()
    cameras: dict[Annotated[str, AfterValidator(_file_name)], Camera] = {}
    zones: dict[str, Zone] = {}
    lines: dict[str, Line] = {}
    masks: dict[str, Zone] = {}
    links: list[Link] = []
    reid: ReidSettings = ReidSettings()
    rules: list[AnyRule] = []
    evidence: EvidenceSettings = EvidenceSettings()
    notify: NotifySettings = NotifySettings()

    def camera(self, name: str) -> Camera:
        """A camera's settings, with `camera_defaults` where it has none of its own."""
        own = self.cameras[name]
        defaults = self.camera_defaults.model_dump(exclude=own.model_fields_set)
        return own.model_copy(update=defaults)

    def started_s(self, name: str, now_s: float) -> float:
        """The capture time of a recording's first frame."""
        began = self.cameras[name].recorded_at
        return began.replace(tzinfo=began.tzinfo or self.timezone).timestamp() if began else now_s

    @functools.cached_property
    def reid_cameras(self) -> set[str]:
        """The cameras that share their area with another, unless re-ID is switched off."""
        areas = {name: self.camera(name).area for name in self.cameras if self.reid.enabled}
        sizes = Counter(areas.values())
        return {name for name, area in areas.items() if sizes[area] > 1}

    @functools.cached_property
    def helmet_cameras(self) -> set[str]:
        """The cameras on which heads are judged."""
        rules = [r for r in self.rules if isinstance(r, NoHelmet | RiderNoHelmet) and r.enabled]
        return set().union(*map(self._cameras_of, rules))

    @functools.cached_property
    def close_cameras(self) -> set[str]:
        """The cameras on which people are looked at in the source's resolution."""
        rules = [rule for rule in self.rules if isinstance(rule, Holding) and rule.enabled]
        return self.helmet_cameras.union(self.reid_cameras, *map(self._cameras_of, rules))

    @property
    def gates(self) -> list[str]:
        """The lines at which access control may admit someone."""
        return [name for name, line in self.lines.items() if line.admits == "on_request"]

    def rules_of(self, camera: str) -> list[Rule]:
        """The rules in force on a camera, default ones included."""
        rules = list(self._rules.get(camera, ()))
        rules += [usual for usual in DEFAULT_RULES if all(r.type != usual.type for r in rules)]
        return [rule for rule in rules if rule.enabled]

    def zones_of(self, camera: str, names: Iterable[str | None]) -> dict[str, Zone]:
        zones = {name: self.zones[name] for name in names if name and name in self.zones}
        return {name: zone for name, zone in zones.items() if zone.camera == camera}

    @functools.cached_property
    def _rules(self) -> dict[str, list[Rule]]:
        by_camera: dict[str, list[Rule]] = {}
        for rule in self.rules:
            for name in self._cameras_of(rule):
                by_camera.setdefault(name, []).append(rule)
        return by_camera

    @functools.cached_property
    def _members(self) -> dict[str, set[str]]:
        """The cameras that each camera or group name stands for."""
        members = {name: {name} for name in self.cameras}
        for name in self.cameras:
            for group in self.camera(name).groups:
                members.setdefault(group, set()).add(name)
        return members

    def _cameras_of(self, rule: Rule) -> set[str]:
        place: Zone | Line | None = None
        if isinstance(rule, ZoneRule) and rule.zone:
            place = self.zones[rule.zone]
        elif isinstance(rule, LineCrossing):
            place = self.lines[rule.line]
        if not rule.cameras:
            return {place.camera} if place else set(self.cameras)
        named = set().union(*(self._members[name] for name in rule.cameras))
        return named & {place.camera} if place else named

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        def require(name: str, kind: str, known: dict[str, Any], *at: str | int) -> None:
            if name not in known:
                raise mistake(f"there is no {kind} {name!r}; {hint(name, known)}", *at)

        if not self.cameras:
            raise mistake("there are no cameras; add some under `cameras`, or give a SOURCE")
        if len({name.casefold() for name in self.cameras}) < len(self.cameras):
            raise mistake("two names differ only in letter case, so their files clash", "cameras")
        for section in ("zones", "lines", "masks"):
            for name, place in getattr(self, section).items():
                require(place.camera, "camera", self.cameras, section, name, "camera")
        for index, link in enumerate(self.links):
            for name in link.between:
                require(name, "camera", self.cameras, "links", index, "between")
        for index, rule in enumerate(self.rules):
            for name in rule.cameras or []:
                require(name, "camera or group", self._members, "rules", index, "cameras")
            if isinstance(rule, LineCrossing):
                require(rule.line, "line", self.lines, "rules", index, "line")
            if isinstance(rule, ZoneRule):
                if rule.zone is not None:
                    require(rule.zone, "zone", self.zones, "rules", index, "zone")
                for name in rule.exclude_zones:
                    require(name, "zone", self.zones, "rules", index, "exclude_zones")
                if rule.zone in rule.exclude_zones:
                    raise mistake("it excludes its own zone", "rules", index, "exclude_zones")
            if not self._cameras_of(rule):
                raise mistake("its zone or line is on none of these", "rules", index, "cameras")
            if rule.schedule and "timezone" not in self.model_fields_set:
                message = "a schedule needs the site's `timezone`, such as Europe/Amsterdam"
                raise mistake(message, "rules", index, "schedule")
        words = {word for r in (*self.rules, *DEFAULT_RULES) for word in (r.type, r.title)}
        for name, receiver in self.notify.receivers.items():
            for word in sorted({*(receiver.rules or ())} - words):
                raise mistake(
                    f"{name}: the site has no rule {word!r}; {hint(word, words)}", "notify"
                )
        return self

    @model_validator(mode="after")
    def _cameras_serve_their_rules(self) -> Self:
        for index, rule in enumerate(self.rules):
            for name in sorted(self._cameras_of(rule)) if rule.enabled else ():
                if isinstance(rule, Proximity) and not self.cameras[name].floor:
                    lack = f"measures metres, but camera {name!r} has no `floor` points"
                elif rule.needs_fixed_camera and self.camera(name).moving:
                    lack = f"needs a fixed view, but camera {name!r} is `moving`"
                else:
                    continue
                message = f"{rule.type} {lack}; change that, or name other `cameras`"
                raise mistake(message, "rules", index, "type")
        return self
