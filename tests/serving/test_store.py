"""What operators do to incidents, and what is kept of them."""

import functools
import time
from dataclasses import replace

import numpy as np
import pytest

from ledgers import FAULT, INTRUSION, alerts, event, fault, latest, recognised, tell
from scenes import START_S
from yardwatch.alerting import headcounts, mutes
from yardwatch.alerting.examples import export_false
from yardwatch.alerting.files import Archive, Folder, TooLarge, file_name
from yardwatch.alerting.ledger import Ledger, end_mutes
from yardwatch.alerting.local import LocalStore
from yardwatch.core.alerts import instant
from yardwatch.core.errors import InvalidInput
from yardwatch.core.evidence import EvidenceSettings
from yardwatch.core.messages import Ending, Stamp
from yardwatch.core.review import Action, Filter, MuteOrder, Verdict
from yardwatch.runtime.failures import NotFound, Outage
from yardwatch.runtime.images import to_jpeg
from yardwatch.v1.common_pb2 import Envelope

ANN = Action(operator="ann")
RULES = {name: [INTRUSION.title, FAULT.title] for name in ("gate", "deck")}


@pytest.fixture
def store(database, tmp_path):
    return LocalStore(database, Folder(tmp_path), lambda: RULES)


def seen(key, left=100, **more):
    stamp = Stamp("gate", 1, START_S + 1, 1, (1000, 600))
    return event(key, stamp=stamp, box=np.array([left, 100, left + 40, 200.0]), **more)


def mute(store, **target):
    target = target or {"camera": "gate", "rule_name": INTRUSION.title}
    return store.mute(MuteOrder(operator="ann", **{"duration_s": 3600, **target}))


def look_at_mutes(run):
    run(lambda c: end_mutes(c, "site", mutes.outlived(c, time.time())))


def test_each_change_is_announced_and_audited_once(run, store):
    tell(run, event())
    name, watched = latest(run)[0].incident_id[:8], store.watch()
    for operator in ("ann", "bob"):
        store.acknowledge(name, Action(operator=operator, note="on my way"))
        store.mark_false(name, Verdict(operator=operator, actually="nothing"))
    assert [i.false_by for i in store.incidents(Filter(review="false"))] == ["ann"]
    store.mark_false(name, Verdict(operator="bob", withdraw=True))
    tell(run, event(at_s=2, ending=Ending.CLEARED))
    reviews = [next(watched).review for _ in range(4)]
    assert reviews == ["acknowledged", "false", "acknowledged", "acknowledged"]
    assert [(e.operator, e.action, e.note) for e in store.audit(name)] == [
        ("bob", "withdraw_false", ""),
        ("ann", "mark_false", ""),
        ("ann", "acknowledge", "on my way"),
    ]
    assert store.audit("0" * 8) == []
    with pytest.raises(NotFound):
        store.acknowledge("%", ANN)


def test_every_filter_finds_its_own(run, store):
    other = replace(FAULT, type="fire", title="flames", severity="low", mode="trial", zone="hold")
    tell(run, event(ending=Ending.CLEARED))
    tell(run, replace(event("b", camera="deck", rule=other), started_s=START_S + 0.0019))
    first, second = (incident.incident_id for incident in latest(run))
    store.acknowledge(second, ANN)
    between = instant(START_S + 0.001)
    wanted = {"rule": "fire", "rule_name": "flames", "camera": "deck", "zone": "hold"}
    wanted |= {"severity": "low", "mode": "trial", "review": "acknowledged", "open_only": True}
    for name, value in (*wanted.items(), ("start_time", between)):
        assert [i.incident_id for i in store.incidents(Filter(**{name: value}))] == [second]
    assert [i.incident_id for i in store.incidents(Filter(end_time=between))] == [first]
    assert [i.incident_id for i in store.incidents(Filter())] == [second, first]


def test_a_muted_poster_hides_nobody_who_comes_just_after(run, store):
    tell(run, seen("poster"))
    mute(store, incident_id=latest(run)[0].incident_id, spot=True)
    tell(run, seen("poster again", 102), seen("beside it", 125), seen("far", 700))
    tell(run, seen("poster again", 102, at_s=2, ending=Ending.CLEARED))
    assert [(i.mode, i.close_reason) for i in latest(run)] == [
        ("alert", None),
        ("muted", "cleared"),
        ("alert", None),
        ("alert", None),
    ]


def test_a_muted_camera_hides_nothing_that_another_sees(run, store):
    mute(store)
    mute(store, camera="gate", rule_name=FAULT.title)
    recognised(run, "deck", "gate/1", "gate/1")
    for camera in ("gate", "deck"):
        tell(run, event(f"{camera} person", camera=camera), fault(camera))
    found = [(i.cameras, i.mode) for i in latest(run)]
    assert found == [(["gate"], "muted")] * 2 + [(["deck"], "alert")] * 2
    due = {FAULT: replace(fault("gate"), key="gate/unheard")}  # The watchdog's, which is the same.
    run(lambda c: Ledger(c, "site", ["gate"], []).set_faults("gate", "site", START_S + 40, due))
    assert len(alerts(run)) == 4


def test_a_hazard_that_outlasts_its_mutes_opens_a_real_incident(run, store):
    first, second = mute(store), mute(store)
    tell(run, seen("a"))
    for one in (first, second):
        assert [(i.mode, i.ended_at) for i in latest(run)] == [("muted", None)]
        store.unmute(one.mute_id, ANN)
        look_at_mutes(run)
    tell(run, census=[seen("a")], at_s=5)
    look_at_mutes(run)
    tell(run, seen("a", at_s=9, ending=Ending.CLEARED))
    assert [(a.change, a.data.mode) for a in alerts(run)] == [
        (change, mode) for mode in ("muted", "alert") for change in ("opened", "closed")
    ]
    assert [entry.action for entry in store.audit(first.mute_id)] == ["unmute", "mute"]


def test_a_mute_expires(run, store):
    mute(store, camera="gate", rule_name=INTRUSION.title, duration_s=1e-6)
    tell(run, event())
    assert (store.mutes(), latest(run)[0].mode) == ([], "alert")


def test_a_mute_that_would_be_idle_or_hide_a_fire_is_refused(run, store):
    tell(run, seen("lamp", rule=replace(INTRUSION, type="fire")))
    with pytest.raises(InvalidInput, match="exclude_zones"):
        mute(store, incident_id=latest(run)[0].incident_id, spot=True)
    with pytest.raises(NotFound, match="did you mean 'gate'"):
        mute(store, camera="gat", rule_name=FAULT.title)
    with pytest.raises(NotFound, match="did you mean 'camera_fault'"):
        mute(store, camera="gate", rule_name="camera-fault")
    assert store.mutes() == store.audit() == []


@pytest.mark.parametrize("alone", [False, True])
def test_evidence_keeps_to_its_quota_and_age_and_spares_unknown_files(database, tmp_path, alone):
    (folder := tmp_path / "evidence").mkdir()
    (folder / "theirs.jpg").write_bytes(bytes(5000))
    archive, limits = Archive(database, Folder(folder), alone), EvidenceSettings(max_gb=2500e-9)

    def kept():
        return sorted(path.stem for path in folder.glob("*.jpg"))

    for name in "abcc":
        archive.put({f"{name}.jpg": bytes(1000)}, limits)
    with pytest.raises(TooLarge):
        archive.put({"d.jpg": bytes(3000)}, limits)
    (folder / "plain").write_text("A file where a folder should be.")
    with pytest.raises(Outage):
        archive.put({"plain/e.jpg": bytes(2000)}, limits)
    archive.sweep(limits, time.time() + 29 * 86400)
    assert kept() == ["b", "c", "theirs"]
    archive.sweep(limits, time.time() + 31 * 86400)
    assert kept() == ["theirs"]


def test_people_are_counted_once_though_their_message_comes_twice(run):
    for sequence, gone in (
        (1, ["bare", "helmet"]),
        (1, ["bare", "helmet"]),
        (4, ["bare", "unknown"]),
    ):
        envelope = Envelope(camera="gate", epoch=2**41, sequence=sequence)
        run(functools.partial(headcounts.count, envelope=envelope, departures=gone))
    (one,) = run(headcounts.totals)
    assert (one.camera, one.helmet, one.bare, one.unknown) == ("gate", 1, 2, 1)


def test_a_false_incident_trains_the_detector_of_what_it_was_taken_for(run, store, tmp_path):
    jpeg = to_jpeg(np.zeros((64, 96, 3), np.uint8), 90)
    unlabelled = [
        replace(seen(what), reason=f"A {what} was in view.") for what in ("person", "bus")
    ]
    for one in seen("a", label="truck"), seen("b", label="person"), *unlabelled:
        tell(run, one)
        Folder(tmp_path).write(file_name("site", one, "plain"), jpeg)
    for incident in latest(run):
        store.mark_false(incident.incident_id, Verdict(operator="ann"))
    assert export_false(store, tmp_path / "data", "people") == {"scene": 2, "people": 2}
