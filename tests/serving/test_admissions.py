"""Crew or intruder: scenes through tracking, behaviour, the codec and the ledger."""

import time
from dataclasses import replace

import pytest

from ledgers import INTRUSION, event, latest, recognised, tell
from scenes import START_S, Walker, frames, site
from yardwatch.alerting.files import Folder
from yardwatch.alerting.local import LocalStore
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Event
from yardwatch.core.review import Action, AdmissionOrder
from yardwatch.runtime.failures import NotFound
from yardwatch.serving import codec
from yardwatch.tracking.stage import TrackingStage
from yardwatch.v1.common_pb2 import Envelope

RULE = {"type": "intrusion", "zone": "crane", "except": "authorised"}
SPARING = replace(INTRUSION, spares_authorised=True)
CREW = Walker([(0, 200, 500), (6, 700, 500), (30, 700, 500)])
CLIMBER = Walker([(0, 700, 200), (30, 700, 200)], clothes=(200, 30, 30))


@pytest.fixture
def store(database, tmp_path):
    cameras = {"gate": [], "deck": []}
    return LocalStore(database, Folder(tmp_path), lambda: cameras, gates=lambda: ["brow"])


def play(run, walkers, seconds, start_s=START_S, rules=(RULE,), at=None, **line):
    """`at` holds what to do before a frame, by its number. Every message comes twice."""
    brow = {"camera": "gate", "points": [[0.3, 0.6], [0.3, 1]], "inside": [0.9, 0.8], **line}
    tracking, behaviour = TrackingStage(), BehaviourStage(site(*rules, lines={"brow": brow}))
    for frame in frames(walkers, seconds, start_s=start_s):
        (at or {}).get(frame.stamp.number, list)()
        found = [
            one for one in behaviour.process(tracking.process(frame)) if isinstance(one, Event)
        ]
        packed = codec.pack_findings(
            Envelope(camera="gate", area="site"), codec.Findings(frame.stamp.time_s, found, None)
        )
        for _ in range(2 if found else 0):
            tell(run, *codec.unpack_findings(packed)[1].events)
    return latest(run)


def admit(store, **target):
    return store.admit(AdmissionOrder(operator="turnstile", **{"duration_s": 3600, **target}))


def test_whoever_came_over_the_line_is_spared_and_one_who_did_not_is_not(run):
    (incident,) = play(run, [CREW, CLIMBER], 10, admits="everyone")
    assert (incident.track_ids, incident.authorisation, incident.offset_s) == ([2], "none", 0)


def test_a_rule_without_the_exception_spares_nobody(run):
    rules = [{"type": "intrusion", "zone": "crane"}]
    (incident,) = play(run, [CREW], 10, rules=rules, admits="everyone")
    assert "authorisation" not in incident.model_dump()


def test_an_admission_expires_on_someone_who_stays(run):
    (incident,) = play(run, [CREW], 20, admits="everyone", admit_for_s=10)
    assert (incident.ended_at, incident.authorisation) == (None, "none")
    assert 11.5 < incident.offset_s < 12.5
    assert 8 < float(incident.reason.split()[-2]) < 11  # They came into the zone after 3.6 s.


def test_one_badge_admits_one_person_and_not_the_one_behind(run, store):
    behind = Walker([(0, 100, 420), (7, 700, 420), (30, 700, 420)], clothes=(200, 30, 30))
    admit(store, line="brow", note="badge 7")
    rules = RULE, {"type": "line_crossing", "line": "brow", "except": "Authorized"}
    found = play(run, [CREW, behind], 10, time.time(), rules, admits="on_request")
    assert [(one.rule, one.track_ids) for one in found] == [
        ("line_crossing", [2]),
        ("intrusion", [2]),
    ]
    assert [(one.track, one.note) for one in store.admissions()] == [("gate/1", "badge 7")]


@pytest.mark.parametrize("wait_s", [20, -20])
def test_a_badge_shown_long_before_or_after_admits_nobody(run, store, wait_s):
    admit(store, line="brow")
    assert len(play(run, [CREW], 8, time.time() + wait_s, admits="on_request")) == 1


def test_an_operator_admits_the_person_in_an_incident_and_takes_that_back(run, store):
    at = {
        30: lambda: admit(store, incident_id=latest(run)[0].incident_id),
        90: lambda: store.revoke(store.admissions()[0].admission_id, Action(operator="ann")),
    }
    first, second = play(run, [CLIMBER], 14, time.time() + 60, at=at)
    assert (first.close_reason, second.close_reason) == ("authorised", None)
    assert [entry.action for entry in store.audit()] == ["revoke", "admit"]


def test_looks_alone_leave_someone_unverified_and_the_floor_spares_them(run, store):
    admit(store, track="gate/1", duration_s=86400)
    recognised(run, "deck", "gate/1")
    tell(run, event("deck", 4, "deck", SPARING))
    assert [one.authorisation for one in latest(run)] == ["unverified"]
    recognised(run, "deck", "gate/1", "gate/1", at_s=5)
    tell(run, event("deck", 6, "deck", SPARING))
    assert [one.close_reason for one in latest(run)] == ["authorised"]


def test_an_admission_names_someone_who_can_be_found(store):
    with pytest.raises(NotFound, match="did you mean 'brow'"):
        admit(store, line="brw")
    with pytest.raises(NotFound, match="no camera 'dock'"):
        admit(store, track="dock/1")
    with pytest.raises((InvalidInput, ValueError), match="one of"):
        admit(store, line="brow", track="gate/1")
