"""What a subscriber can rely on, however hazards, outages and re-ID's verdicts interleave."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from ledgers import FAULT, INTRUSION
from scenes import START_S
from yardwatch.alerting.stage import AlertingStage
from yardwatch.core.alerts import Evidence
from yardwatch.core.messages import Ending, Event, Recognition, track_name

TRACK = st.tuples(st.sampled_from("abc"), st.integers(1, 2))
RULE = st.sampled_from([INTRUSION] * 4 + [replace(INTRUSION, title="other"), FAULT])
STEP = st.one_of(
    st.tuples(st.just("starts or ends"), TRACK, RULE),
    st.tuples(st.sampled_from(["beside", "beside", "looks like", "withdrawn"]), TRACK, TRACK),
)
STEPS = st.lists(STEP, min_size=8, max_size=40)
more = settings(max_examples=2 * settings().max_examples)


def played(steps):
    """After each step, and after each hazard's end at last: the open hazards, and new alerts."""
    stage = AlertingStage(
        "site", lambda name, e: Evidence(kind="snapshot", camera=e.camera, url=name)
    )
    hazards = {}

    def toggle(track, rule, now_s):
        camera, ids = track[0], () if rule is FAULT else track[1:]
        if event := hazards.pop(place := (camera, ids, rule), None):
            return stage.process(replace(event, time_s=now_s, ending=Ending.CLEARED, ended_s=now_s))
        who = {"track_ids": ids, "identity": track_name(*track) if ids else None}
        hazards[place] = Event(f"{now_s}", camera, rule, now_s - 1, now_s, "why", **who)
        return stage.process(hazards[place])

    for number, (kind, track, other) in enumerate(steps):
        now_s = START_S + 2 * number
        if kind == "starts or ends":
            alerts = toggle(track, other, now_s)
        elif track[0] != other[0]:
            identity = (
                track_name(*track) if kind == "withdrawn" else stage.identities[other].identity
            )
            beside = (track_name(*other),) if kind == "beside" else ()
            alerts = stage.recognise([Recognition(*track, identity, now_s, 0.9, {}, beside)])
        else:
            continue
        yield list(hazards.values()), alerts
    for camera, ids, rule in list(hazards):
        alerts = toggle((camera, *ids), rule, START_S + 100)
        yield list(hazards.values()), alerts


@more
@given(STEPS)
def test_incidents_open_once_count_up_and_close_once(steps):
    latest = {}
    for alert in (alert for _, alerts in played(steps) for alert in alerts):
        incident, before = alert.data, latest.get(alert.subject)
        assert incident.revision == (before.revision + 1 if before else 1)
        assert not (before and before.ended_at)
        closing = "closed" if incident.ended_at else "updated"
        assert alert.change == (closing if before else "opened")
        assert (incident.ended_at or incident.started_at) >= incident.started_at
        assert (incident.close_reason == Ending.MERGED) == bool(incident.merged_into)
        if incident.merged_into:
            elder = latest[incident.merged_into]
            assert not elder.ended_at and elder.started_at <= incident.started_at
            assert elder.rule_name == incident.rule_name
        latest[alert.subject] = incident
    assert all(incident.ended_at for incident in latest.values())


@more
@given(STEPS)
def test_every_hazard_has_an_open_incident_and_two_on_one_camera_never_share_it(steps):
    latest = {}
    for hazards, alerts in played(steps):
        latest |= {alert.subject: alert.data for alert in alerts}
        standing = [incident for incident in latest.values() if not incident.ended_at]
        assert len(standing) <= len(hazards)
        for one in hazards:
            alike = sum((e.camera, e.rule) == (one.camera, one.rule) for e in hazards)
            own = [i for i in standing if one.camera in i.cameras and i.rule_name == one.rule.title]
            assert len(own) >= alike


@given(STEPS)
def test_looks_alone_merge_nothing(steps):
    steps = [("looks like" if kind == "beside" else kind, *rest) for kind, *rest in steps]
    for incident in (alert.data for _, alerts in played(steps) for alert in alerts):
        assert not incident.merged_into
        assert len(incident.cameras) == 1 or incident.rule == "camera_fault"
