"""The alerting stage with the database as its memory.

Each transaction reads the hazards that it touches, and writes incidents together with their alerts.
So replicas hand nothing over, and a message that comes twice changes nothing.
"""

import functools
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import sqlalchemy as sa

from yardwatch.alerting import admissions, mutes
from yardwatch.alerting.hazards import FAULT, Hazards
from yardwatch.alerting.queries import incident_of
from yardwatch.alerting.records import store
from yardwatch.alerting.stage import AlertingStage
from yardwatch.alerting.watchdog import Faults
from yardwatch.core.alerts import Alert, Doubt, Evidence, Incident
from yardwatch.core.cause import ADMISSION
from yardwatch.core.messages import Ending, Event, Recognition, track_of
from yardwatch.core.review import Mute

if TYPE_CHECKING:
    from yardwatch.serving.codec import Findings


def _is_replay(before: Event, event: Event) -> bool:
    """A hazard that has ended stays so, unless it ended because its person was spared."""
    if event.ending:
        return bool(before.ending)
    return before.ending not in (None, Ending.AUTHORISED) or event.time_s <= before.time_s


class Ledger:
    """One transaction's worth of work. Use it as a context."""

    def __init__(
        self, connection: sa.Connection, site: str, cameras: Collection[str], events: list[Event]
    ) -> None:
        """`events` are all that it will be given, besides new faults. It reads the whole of
        `cameras` at once, and of any other once that is needed."""
        self._connection = connection
        self._stage = AlertingStage(site, lambda _, event: self._shown.get(event.key))
        self._shown: dict[str, Evidence] = {}  # By key: a snapshot from its earlier incident.
        self._now_s = time.time()  # For mutes.
        self.begun: dict[str, str] = {}  # By key: the mode of each hazard that is new to it.
        self._unsent: dict[str, Alert] = {}  # By incident.
        self._hazards = Hazards(connection, self._stage)
        self._hazards.read(cameras, events)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:
            for alert in self._unsent.values():
                store(self._connection, alert)
            self._hazards.rehome()

    def add(
        self,
        camera: str,
        area: str,
        findings: "Findings",
        frame_offset: int | None = None,
        trace: str | None = None,
    ) -> None:
        for event in findings.events:
            fired_here = event.stamp and event.stamp.time_s == findings.time_s
            self.tell(event, area, frame_offset if fired_here else None, trace)
        if findings.census is None:
            return
        for event in findings.census:
            self.tell(event, area, None, trace)
        listed = {event.key for event in findings.census}
        for event in self._hazards.open_on(camera):
            if event.key not in listed and event.time_s < findings.time_s:
                # The watchdog's own fault is over; of anything else, the rule is gone.
                ending = Ending.CLEARED if event.key.endswith("/unheard") else Ending.STOPPED
                self.tell(replace(event, time_s=findings.time_s, ending=ending), area, None, trace)

    def set_faults(self, camera: str, area: str, now_s: float, due: Faults) -> None:
        """For an unheard camera: open the faults that are due, and end those without a rule."""
        events = [event for event in self._hazards.open_on(camera) if event.rule.type == FAULT]
        faults = {mutes.unmuted(event).rule: event for event in events}
        for cause, event in faults.items():
            if cause not in due:
                self.tell(replace(event, time_s=now_s, ending=Ending.STOPPED), area)
        for cause, new in due.items():
            if new and cause not in faults:
                self.tell(new, area)

    def recognise(self, recognitions: Sequence[Recognition], area: str, trace: str | None) -> None:
        tracks = {(found.camera, found.track_id) for found in recognitions}
        tracks |= {track_of(name) for found in recognitions for name in found.beside}
        self._hazards.read({camera for camera, _ in tracks}, tracks=tracks)
        for alert in self._stage.recognise(recognitions):
            store(self._connection, alert, area, trace)
        if recognitions:
            self._hazards.write_identities(tracks, recognitions[0].time_s)

    def unmute(self, camera: str, area: str) -> None:
        """A hazard that no mute covers any more leaves its muted incident for a real one."""
        for event in [e for e in self._hazards.open_on(camera) if e.rule.mode == "muted"]:
            if mute := mutes.covering(self._mutes, event):
                self._hazards.update(event, mute_id=mute.mute_id)
                continue
            self._show_again(event, self._stage.open[event.key].incident)
            if not event.stamp or event.stamp.offset_s is None:
                event = replace(event, time_s=max(event.time_s, self._now_s))
            self._apply(replace(event, ending=Ending.STOPPED), area, None, {})
            event = replace(event, started_s=event.time_s)  # Or it would be listed as old news.
            self._apply(mutes.unmuted(event), area, None, {"mute_id": None}, "/unmuted")

    def _show_again(self, event: Event, earlier: Incident) -> None:
        for item in earlier.evidence:
            if (item.kind, item.camera) == ("snapshot", event.camera):
                self._shown[event.key] = item

    @functools.cached_property
    def _mutes(self) -> list[Mute]:
        return mutes.in_force(self._connection, self._now_s)

    def tell(
        self, event: Event, area: str, frame_offset: int | None = None, trace: str | None = None
    ) -> None:
        """With the `frame_offset` of the frame that fired it, its evidence falls due."""
        if event.rule.type == ADMISSION:
            return admissions.note_crossing(self._connection, event)
        before, doubt = self._hazards.stored.get(event.key), None
        if before and _is_replay(before, event):
            return None
        if event.rule.spares_authorised:
            is_open, known = bool(before and not before.ending), self._stage.identities
            if not (judged := admissions.judged(self._connection, known, event, is_open)):
                return None
            event, doubt = judged
        if before:
            return self._go_on(before, event, area, trace, doubt)
        mute = mutes.covering(self._mutes, event) if event.rule.mode == "alert" else None
        event = mutes.in_mode(event, "muted") if mute else event
        self.begun[event.key] = event.rule.mode
        values: dict[str, object] = {"frame_offset": frame_offset, "mute_id": mute and mute.mute_id}
        return self._apply(event, area, trace, values, "", doubt)

    def _go_on(
        self, before: Event, event: Event, area: str, trace: str | None, doubt: Doubt | None
    ) -> None:
        """It keeps its mode, and its evidence is of the moment at which it first fired."""
        event = replace(mutes.in_mode(event, before.rule.mode), stamp=before.stamp, box=before.box)
        if before.ending:  # They were spared for a while, so this is a second incident.
            self._show_again(event, incident_of(self._connection, event))
        self._apply(event, area, trace, {}, f"/{event.time_s:.3f}" if before.ending else "", doubt)

    def _apply(
        self,
        event: Event,
        area: str,
        trace: str | None,
        values: dict[str, object],
        again: str = "",
        doubt: Doubt | None = None,
    ) -> None:
        if event.rule.type == FAULT:
            self._hazards.hold_faults()
        entry = self._stage.open.get(event.key)
        alerts = self._stage.process(event, again, doubt)
        for alert in alerts:
            if event.rule.type == FAULT and alert.change == "updated":
                # A thousand cameras that join at once make one revision, not a thousand.
                self._unsent[alert.subject] = alert
                entry = entry or self._stage.open[event.key]
                entry.incident = alert.data.model_copy(update={"revision": alert.data.revision - 1})
            else:
                self._unsent.pop(alert.subject, None)
                store(self._connection, alert, area, trace)
        entry = self._stage.open.get(event.key, entry)
        incident = entry.incident if entry else alerts[0].data
        self._hazards.write(event, incident.incident_id, values)


def end_mutes(connection: sa.Connection, site: str, areas: Mapping[str, str]) -> None:
    """On the cameras that `mutes.outlived` gave."""
    with Ledger(connection, site, areas, []) as ledger:
        for camera, area in areas.items():
            ledger.unmute(camera, area)
