import pytest

from scenes import START_S, Walker, alerts_from, detections, frames, incidents, length_s, play, site
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.messages import Ending, StreamEnd, Tick
from yardwatch.tracking.stage import TrackingStage

BROW = {"brow": {"camera": "gate", "points": [[0.3, 0.5], [0.7, 0.5]], "inside": [0.5, 0.9]}}
DOWN, UP = [(0, 500, 200), (4, 500, 400)], [(0, 500, 400), (4, 500, 200)]


def crossings(walker, direction="both", seconds=4, **options):
    settings = site({"type": "line_crossing", "line": "brow", "direction": direction}, lines=BROW)
    return incidents(play(settings, [walker], seconds, **options))


@pytest.mark.parametrize(
    ("path", "direction", "count"),
    [(DOWN, "in", 1), (DOWN, "out", 0), (UP, "out", 1), (UP, "in", 0), (UP, "both", 1)],
)
def test_only_the_named_direction_counts(path, direction, count):
    assert len(crossings(Walker(path), direction)) == count


def test_walking_round_the_end_is_no_crossing():
    assert crossings(Walker([(0, 800, 200), (4, 800, 400)])) == []


def test_standing_on_the_line_is_no_crossing():
    swaying = Walker([(second, 500, 300 + 6 * (-1) ** second) for second in range(61)])
    assert crossings(swaying, seconds=60, jitter=3) == []


def test_a_box_that_stretches_over_the_line_for_one_frame_is_no_crossing():
    path = [(0, 500, 280), (1.95, 500, 280), (2, 500, 340), (2.05, 500, 280), (4, 500, 280)]
    assert crossings(Walker(path, size=lambda time_s: (40, 160 if time_s == 2 else 100))) == []


def test_a_crossing_made_while_hidden_counts():
    (incident,) = crossings(Walker([(0, 500, 200), (8, 500, 400)], hidden=[(1.2, 6.8)]), seconds=8)
    assert (incident.line, incident.track_ids) == ("brow", [1, 2])


@pytest.mark.parametrize("end", [1, 0.997])
def test_someone_whose_feet_are_below_the_picture_crosses_a_line_that_reaches_its_edge(end):
    lines = {"brow": {"camera": "gate", "points": [[0.5, 0.2], [0.5, end]], "inside": [1, 0.5]}}
    path = [(3 * leg, 650 if leg % 2 else 350, 700) for leg in range(5)]
    settings = site({"type": "line_crossing", "line": "brow"}, lines=lines)
    assert len(incidents(play(settings, [Walker(path, size=(120, 400))], 12, fps=4, jitter=2))) == 4


@pytest.mark.parametrize(("weak_until_s", "count"), [(3, 1), (7, 0)])
def test_a_score_that_dips_at_the_line_only_delays_the_crossing(weak_until_s, count):
    messages = list(frames([Walker([*DOWN, (9, 500, 400)])], 9, fps=4))
    for message in messages[4 : 4 * weak_until_s]:
        message.scores[:] = 0.35
    settings = site({"type": "line_crossing", "line": "brow"}, lines=BROW)
    assert len(incidents(alerts_from(settings, messages))) == count


@pytest.mark.parametrize("fps", [4, 10])
def test_someone_who_vanishes_half_a_second_past_the_line_has_crossed_it(fps):
    assert len(crossings(Walker(DOWN, hidden=[(2.85, 9)]), fps=fps)) == 1


def pictures(start, stop):
    return [detections([], second) for second in range(start, stop)]


def silence(camera, start, stop):
    lost = StreamEnd(camera, START_S + start, Ending.SOURCE_LOST, "the stream ended")
    return [lost, *(Tick(camera, START_S + second) for second in range(start + 1, stop))]


def test_a_dead_camera_is_one_incident_until_it_returns():
    alerts = alerts_from(site(), [detections([], 0), *silence("gate", 1, 90), *pictures(90, 95)])
    assert [(alert.change, alert.data.rule) for alert in alerts] == [
        ("opened", "camera_fault"),
        ("closed", "camera_fault"),
    ]
    assert length_s(alerts[1].data) == 89
    assert alerts[0].data.reason == "No frames for 15 s: the stream ended."


def test_a_quick_reconnection_is_no_incident():
    assert (
        alerts_from(site(), [*silence("gate", 0, 9), *pictures(9, 14), *silence("gate", 14, 23)])
        == []
    )


def test_cameras_that_fail_together_are_one_incident_and_a_later_failure_is_another():
    outages = silence("gate", 0, 200) + silence("deck", 2, 200) + silence("hold", 100, 200)
    settings = site(cameras=("gate", "deck", "hold"))
    messages = [*sorted(outages, key=lambda message: message.time_s), *pictures(200, 205)]
    found = incidents(alerts_from(settings, messages))
    assert [incident.cameras for incident in found] == [["gate", "deck"], ["hold"]]
    assert found[0].ended_at is None  # The deck is still dark.


def test_a_clock_that_is_set_back_neither_delays_a_fault_nor_ends_it_before_it_began():
    lost = [*silence("gate", 3600, 3601), *silence("gate", 0, 60)]
    assert [alert.change for alert in alerts_from(site(), lost)] == ["opened"]
    (fault,) = incidents(alerts_from(site(), [*silence("gate", 3600, 3660), *pictures(0, 5)]))
    assert length_s(fault) == 0


def test_camera_fault_can_be_switched_off():
    assert (
        alerts_from(site({"type": "camera_fault", "enabled": False}), silence("gate", 0, 90)) == []
    )


@pytest.mark.parametrize("every_s", [11, 22])
def test_a_camera_that_sends_a_frame_now_and_then_is_one_fault(every_s):
    starts = range(0, 300, every_s)
    messages = [m for t in starts for m in (detections([], t), *silence("gate", t, t + every_s))]
    assert [alert.change for alert in alerts_from(site(), messages)] == ["opened"]


def test_a_fault_closes_when_its_schedule_ends():
    settings = site(
        {"type": "camera_fault", "schedule": {"from": "11:00", "to": "12:01"}}, timezone="UTC"
    )
    (incident,) = incidents(alerts_from(settings, silence("gate", 0, 200)))
    assert length_s(incident) == 60


def test_a_line_that_is_moved_over_someone_is_not_crossed():
    tracking, states, events = TrackingStage(), {}, []
    for frame in frames([Walker([(0, 500, 300), (9, 502, 305)])], 6):
        y = 0.4 if frame.stamp.number < 30 else 0.6
        line = {"camera": "gate", "points": [[0, y], [1, y]], "inside": [0.5, 0.1]}
        settings = site({"type": "line_crossing", "line": "brow"}, lines={"brow": line})
        events += BehaviourStage(settings, states).process(tracking.process(frame))[:-1]
    assert events == []
