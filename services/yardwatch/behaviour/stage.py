"""Applies each camera's rules to its tracks."""

import math
from dataclasses import replace

from yardwatch.behaviour.people import People, Person
from yardwatch.behaviour.rules.lines import LineWatch
from yardwatch.behaviour.rules.silence import SilenceWatch
from yardwatch.behaviour.rules.watch import Scene, Watch
from yardwatch.behaviour.rules.zones import IntrusionWatch, NoHelmetWatch
from yardwatch.core.boxes import feet_xy, sizes_wh
from yardwatch.core.messages import (
    Assessment,
    Ending,
    Event,
    Headwear,
    Identity,
    Signal,
    StreamEnd,
    Tracks,
)
from yardwatch.core.rules import CameraFault, LineCrossing, NoHelmet, Rule, ZoneRule
from yardwatch.core.site import Site

Finding = Event | Identity | Assessment


class BehaviourStage:
    def __init__(self, site: Site) -> None:
        self._cameras = {name: _CameraRules(site, name) for name in site.cameras}

    def process(self, message: Tracks | Signal) -> list[Finding]:
        if isinstance(message, Tracks):
            return self._cameras[message.stamp.camera].see(message)
        return self._cameras[message.camera].signal(message)


class _CameraRules:
    def __init__(self, site: Site, camera: str) -> None:
        self._camera, self._timezone = camera, site.timezone
        self._people = People(camera, site.camera(camera).hidden_s)
        self._watches: list[Watch] = []
        self._silences: list[SilenceWatch] = []
        self._frame_s: float | None = None
        self._problem: str | None = None
        for index, rule in enumerate(site.rules_of(camera)):
            key = f"{camera}/{index}/{rule.title}"
            if isinstance(rule, ZoneRule):
                kind = NoHelmetWatch if isinstance(rule, NoHelmet) else IntrusionWatch
                zones = site.zones_of(camera, [rule.zone, *rule.exclude_zones])
                self._watches.append(kind(key, rule, zones))
            elif isinstance(rule, LineCrossing):
                self._watches.append(LineWatch(key, rule, site.lines[rule.line]))
            else:
                assert isinstance(rule, CameraFault)
                self._silences.append(SilenceWatch(key, rule, camera))

    def see(self, all_tracks: Tracks) -> list[Finding]:
        tracks, now_s = all_tracks.only(all_tracks.confirmed), all_tracks.stamp.time_s
        step_s = 0 if self._frame_s is None else now_s - self._frame_s
        findings = self._farewells(self._people.pop_gone(now_s, step_s), now_s, Ending.OUT_OF_VIEW)
        for silence in self._silences:
            findings += silence.heard(now_s)
        people = self._people.update(tracks)
        self._frame_s, self._problem = now_s, None
        if people:
            heights = sizes_wh(tracks.boxes)[:, 1]
            scene = Scene(tracks, people, feet_xy(tracks.boxes), heights, step_s)
            for watch in self._watches:
                findings += watch.update(scene, self._on_duty(watch.rule, now_s))
        by_id = dict(zip(tracks.ids.tolist(), people, strict=True))
        headwear = {track: person.vote.verdict for track, person in by_id.items()}
        hazards = {t: [e.rule.title for e in p.hazards.values()] for t, p in by_id.items()}
        return [*findings, Assessment(tracks, headwear, hazards)]

    def signal(self, message: Signal) -> list[Finding]:
        now_s, findings = message.time_s, []
        if isinstance(message, StreamEnd):
            self._frame_s, self._problem = None, message.problem
            findings = self._farewells(self._people.pop_gone(math.inf), now_s, message.ending)
        for silence in self._silences:
            if isinstance(message, StreamEnd) and message.ending is not Ending.SOURCE_LOST:
                findings += silence.end(now_s, message.ending)
            else:
                findings += silence.silent(now_s, self._on_duty(silence.rule, now_s), self._problem)
        return findings

    def _on_duty(self, rule: Rule, now_s: float) -> bool:
        return rule.schedule is None or rule.schedule.covers(now_s, self._timezone)

    def _farewells(self, gone: list[Person], now_s: float, ending: Ending) -> list[Finding]:
        findings: list[Finding] = []
        for person in gone:
            for key, event in person.hazards.items():
                dwell = person.timers[key]
                why = (
                    Ending.CLEARED if ending is Ending.OUT_OF_VIEW and dwell.has_lapsed else ending
                )
                findings.append(
                    replace(event, time_s=now_s, ending=why, ended_s=dwell.held_until_s)
                )
            headwear = Headwear.BARE if person.vote.ever_bare else person.vote.verdict
            findings.append(Identity(self._camera, person.name, tuple(person.track_ids), headwear))
        return findings
