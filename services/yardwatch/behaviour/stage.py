"""Applies each camera's rules to its tracks."""

import itertools
import math
from dataclasses import replace

from yardwatch.behaviour.observer import Observer
from yardwatch.behaviour.person import Person
from yardwatch.behaviour.rules import conduct
from yardwatch.behaviour.rules.area import Area
from yardwatch.behaviour.rules.crowding import Crowd, CrowdWatch
from yardwatch.behaviour.rules.fire import Blaze, FireWatch
from yardwatch.behaviour.rules.lines import AdmissionWatch, LineWatch
from yardwatch.behaviour.rules.picture import Picture, PictureWatch
from yardwatch.behaviour.rules.proximity import ProximityWatch
from yardwatch.behaviour.rules.silence import Silence, SilenceWatch
from yardwatch.behaviour.rules.watch import Scene, Watch
from yardwatch.behaviour.rules.zones import ZoneWatch
from yardwatch.behaviour.state import CameraState
from yardwatch.core.floor import floor_of
from yardwatch.core.labels import PERSON
from yardwatch.core.messages import (
    LONGEST_STEP_S,
    Assessment,
    Ending,
    Event,
    Headwear,
    Identity,
    Signal,
    StreamEnd,
    Tick,
    Tracks,
)
from yardwatch.core.rules import CameraFault, Crowding, Fire, LineCrossing, Rule, ZoneRule
from yardwatch.core.site import Site

Finding = Event | Identity | Assessment
_LONGEST_HANDOVER_S = 30.0
_WATCHES: dict[str, type[ZoneWatch]] = {
    "intrusion": ZoneWatch,
    "forbidden_vehicle": ZoneWatch,
    "no_helmet": conduct.NoHelmetWatch,
    "fake_helmet": conduct.FakeHelmetWatch,
    "rider_no_helmet": conduct.RiderWatch,
    "phone_use": conduct.HoldingWatch,
    "smoking": conduct.HoldingWatch,
    "loitering": conduct.GaitWatch,
    "running": conduct.GaitWatch,
    "stillness": conduct.StillnessWatch,
    "proximity": ProximityWatch,
}


class BehaviourStage:
    def __init__(self, site: Site, cameras: dict[str, CameraState] | None = None) -> None:
        """It goes on from the state in `cameras`, less that of rules which `site` lacks."""
        self._site = site
        self.cameras = {} if cameras is None else cameras
        self._rules: dict[str, _CameraRules] = {}

    def process(self, message: Tracks | Signal) -> list[Finding]:
        name = message.stamp.camera if isinstance(message, Tracks) else message.camera
        if name not in self._rules:
            state = self.cameras.setdefault(name, CameraState())
            self._rules[name] = _CameraRules(self._site, name, state)
        rules = self._rules[name]
        return rules.see(message) if isinstance(message, Tracks) else rules.signal(message)


def _keyed_rules(site: Site, camera: str) -> dict[str, Rule]:
    """A rule keeps its key, and so its timers and incidents, while others come and go."""
    rules: dict[str, Rule] = {}
    for rule in site.rules_of(camera) if camera in site.cameras else []:
        cause = rule.cause
        stem = f"{camera}/{cause.type}/{cause.title}/{cause.zone or cause.line}/{cause.mode}"
        rules[next(key for n in itertools.count() if (key := f"{stem}/{n}") not in rules)] = rule
    return rules


class _CameraRules:
    def __init__(self, site: Site, camera: str, state: CameraState) -> None:
        self._camera, self._timezone, self._state = camera, site.timezone, state
        settings = site.camera(camera) if camera in site.cameras else site.camera_defaults
        floor = floor_of(site.cameras[camera]) if camera in site.cameras else None
        self._watches: list[Watch] = []  # Their hazards are someone's,
        self._wholes: list[FireWatch | CrowdWatch | PictureWatch] = []  # and these are nobody's.
        self._silences: list[SilenceWatch] = []
        rules = _keyed_rules(site, camera)
        for name, line in site.lines.items():
            if line.admits and line.camera == camera:  # It must not lag a rule on the same line.
                own = [r for r in rules.values() if isinstance(r, LineCrossing) and r.line == name]
                delay_s = min(r.min_duration_s for r in [*own, LineCrossing(type="", line=name)])
                self._watches.append(AdmissionWatch(name, line, delay_s))
        state.keep_only([*rules, *(watch.key for watch in self._watches)])
        self._observer = Observer(camera, settings, floor, list(rules.values()), state)
        for key, rule in rules.items():
            if isinstance(rule, ZoneRule):
                area = Area(rule, site.zones_of(camera, [rule.zone, *rule.exclude_zones]))
                if isinstance(rule, Fire):
                    blaze = state.blazes.setdefault(key, Blaze())
                    self._wholes.append(FireWatch(key, rule, area, blaze))
                elif isinstance(rule, Crowding):
                    crowd = state.crowds.setdefault(key, Crowd())
                    self._wholes.append(CrowdWatch(key, rule, area, crowd))
                else:
                    self._watches.append(_WATCHES[rule.type](key, rule, area, floor))
            elif isinstance(rule, LineCrossing):
                self._watches.append(LineWatch(key, rule, site.lines[rule.line]))
            else:
                assert isinstance(rule, CameraFault)
                silence = state.silences.setdefault(key, Silence())
                self._silences.append(SilenceWatch(key, rule, camera, silence))
                if not rule.picture_faults:
                    state.pictures.pop(key, None)
                    continue
                picture = state.pictures.setdefault(key, Picture())
                self._wholes.append(PictureWatch(key, rule, settings.moving, picture))

    def see(self, tracks: Tracks) -> list[Finding]:
        now_s, live = tracks.stamp.time_s, tracks.stamp.offset_s is None
        findings = self._after_gap(now_s) if live else []
        step_s = 0 if self._state.frame_s is None else now_s - self._state.frame_s
        if live and step_s > LONGEST_STEP_S:
            # The stream never ended, so a service was down: that is no sign that anyone left.
            # Only the longest gap counts, or a camera that is always slow would forget nobody.
            waiting: list[Person | Blaze] = [*self._state.everyone, *self._state.blazes.values()]
            for one in waiting:
                one.unwatched_s = max(one.unwatched_s, step_s)
        gone = self._observer.pop_gone(now_s, step_s)
        findings += self._farewells(gone, now_s, Ending.OUT_OF_VIEW)
        for silence in self._silences:
            on_duty = silence.rule.on_duty(now_s, self._timezone)
            findings += silence.heard(now_s, on_duty, step_s if live else 0)
        scene = self._observer.scene(tracks, step_s)
        self._state.frame_s, self._state.problem = now_s, None
        for whole in self._wholes:
            findings += whole.look(scene, whole.rule.on_duty(now_s, self._timezone))
        for watch in self._watches if scene.people else ():
            findings += watch.update(scene, watch.rule.on_duty(now_s, self._timezone))
        return [*findings, self._assessment(scene)]

    def _assessment(self, scene: Scene) -> Assessment:
        by_id = dict(zip(scene.tracks.ids.tolist(), scene.people, strict=False))
        headwear = {track: person.vote.verdict for track, person in by_id.items()}
        hazards = {t: [e.rule.title for e in p.hazards.values()] for t, p in by_id.items()}
        places: list[Blaze | Crowd] = [*self._state.blazes.values(), *self._state.crowds.values()]
        others = [(p.open.rule.title, p.box) for p in places if p.open and p.box is not None]
        for thing in scene.people[len(by_id) :]:
            others += [(f"{thing.label} {e.rule.title}", thing.box) for e in thing.hazards.values()]
        return Assessment(scene.tracks, headwear, hazards, others)

    def signal(self, message: Signal) -> list[Finding]:
        over = isinstance(message, StreamEnd) and message.ending is not Ending.SOURCE_LOST
        return [*([] if over else self._after_gap(message.time_s)), *self._signal(message)]

    def _after_gap(self, now_s: float) -> list[Finding]:
        """A live camera that went unanalysed for long was as good as lost, whatever the cause."""
        if (last_s := self._state.frame_s) is None or now_s - last_s <= _LONGEST_HANDOVER_S:
            return []
        lost = StreamEnd(self._camera, last_s, Ending.SOURCE_LOST, "its analysis was interrupted")
        return [*self._signal(lost), *self._signal(Tick(self._camera, now_s))]

    def _signal(self, message: Signal) -> list[Finding]:
        now_s, findings = message.time_s, []
        if isinstance(message, StreamEnd):
            self._state.frame_s, self._state.problem = None, message.problem
            findings = self._farewells(self._observer.pop_gone(math.inf), now_s, message.ending)
            findings += [e for whole in self._wholes for e in whole.end(now_s, message.ending)]
        for silence in self._silences:
            if isinstance(message, StreamEnd) and message.ending is not Ending.SOURCE_LOST:
                findings += silence.end(now_s, message.ending)
            else:
                findings += silence.silent(
                    now_s, silence.rule.on_duty(now_s, self._timezone), self._state.problem
                )
        return findings

    def _farewells(self, gone: list[Person], now_s: float, ending: Ending) -> list[Finding]:
        findings: list[Finding] = []
        for person in gone:
            for key, event in person.hazards.items():
                dwell = person.dwells[key]
                why = (
                    Ending.CLEARED if ending is Ending.OUT_OF_VIEW and dwell.has_lapsed else ending
                )
                findings.append(
                    replace(event, time_s=now_s, ending=why, ended_s=dwell.held_until_s)
                )
            if person.label != PERSON:
                continue
            headwear = Headwear.BARE if person.vote.ever_bare else person.vote.verdict
            findings.append(Identity(self._camera, person.name, tuple(person.track_ids), headwear))
        return findings
