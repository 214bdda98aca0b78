"""Running, loitering and crowding."""

import numpy as np
import pytest

from scenes import FLOOR, Walker, incidents, length_s, play, site
from yardwatch.behaviour.api import classify
from yardwatch.core.errors import InvalidInput
from yardwatch.v1 import behaviour_pb2 as pb

SIZE = (34, 85)  # 1.7 m
RULES = {"type": "running"}, {"type": "loitering", "min_duration_s": 15}


def straight(metres_a_second, **more):
    return Walker([(0, 50, 300), (18 / metres_a_second, 950, 300)], size=SIZE, **more)


@pytest.mark.parametrize(
    ("floor", "words"), [(FLOOR, "m a second"), (None, "body heights a second")]
)
def test_a_runner_is_reported_with_a_speed_and_a_walker_is_not(floor, words):
    settings = site(*RULES, floor=floor)
    (incident,) = incidents(play(settings, [straight(4)], 5, jitter=1))
    speed = float(incident.reason.split(" at ")[1].split()[0])
    assert (incident.rule, speed) == ("running", pytest.approx(4 if floor else 4 / 1.7, rel=0.1))
    assert words in incident.reason
    assert play(settings, [straight(1.4)], 13, jitter=1) == []


def test_a_cyclist_does_not_run():
    bicycle = Walker([(0, 50, 310), (4.5, 950, 310)], label="bicycle", size=(90, 55))
    assert play(site(*RULES, floor=FLOOR), [straight(4), bicycle], 5, jitter=1) == []


@pytest.mark.parametrize("floor", [FLOOR, None])
def test_someone_who_paces_about_and_pauses_loiters_once_across_track_changes(floor):
    places = np.random.default_rng(0).uniform((620, 300), (760, 400), (20, 2))
    path = [(4 * i + wait, *place) for i, place in enumerate(places) for wait in (0, 1.5)]
    idler = Walker(path, size=SIZE, hidden=[(12, 17.5)])
    (incident,) = incidents(play(site(*RULES, floor=floor), [idler], 50, fps=5, jitter=1))
    assert (incident.rule, len(incident.track_ids)) == ("loitering", 2)


def test_someone_whose_legs_are_below_the_picture_can_loiter():
    near = Walker([(0, 500, 800), (25, 520, 800)], size=(200, 500))
    assert [incident.rule for incident in incidents(play(site(*RULES), [near], 25, fps=5))] == [
        "loitering"
    ]


def test_classify_labels_each_trajectory():
    times = np.arange(0, 8, 0.2)
    given = [
        pb.Trajectory(id=name, times_s=times, x_m=speed * times, y_m=0 * times)
        for name, speed in [("a", 1.3), ("b", 4)]
    ]
    spans = classify(pb.ClassifyRequest(trajectories=[*given, pb.Trajectory(id="empty")])).spans
    assert [(span.id, span.label) for span in spans] == [("a", "walking"), ("b", "running")]
    assert not classify(pb.ClassifyRequest()).spans


@pytest.mark.parametrize(
    ("times", "xs", "message"),
    [
        ([0, 1], [0], "differ in length"),
        ([0, np.inf], [0, 1], "not seconds and metres"),
        (range(100_001), range(100_001), "at most 100,000"),
    ],
)
def test_classify_refuses_what_is_no_trajectory(times, xs, message):
    with pytest.raises(InvalidInput, match=message):
        classify(pb.ClassifyRequest(trajectories=[pb.Trajectory(times_s=times, x_m=xs, y_m=xs)]))


def crowd(*stays):
    settings = site({"type": "crowding", "zone": "crane", "max_count": 2})
    walkers = [Walker([(a, x, 400), (b, x, 400)]) for x, a, b in stays]
    return incidents(play(settings, walkers, 32, fps=5))


def test_a_crowd_is_one_incident_while_its_members_change():
    (incident,) = crowd((560, 0, 20), (640, 0, 32), (720, 2, 10), (900, 14, 32))
    assert incident.reason == "3 people were in crane, and more than 2 for 5.0 s."
    assert (incident.close_reason, round(length_s(incident))) == ("cleared", 18)


def test_people_who_hide_each_other_for_moments_are_still_a_crowd():
    blinks = [[(s + n / 2, s + n / 2 + 0.2) for s in (1, 4, 7)] for n in range(6)]
    six = [Walker([(0, 100 * n, 400), (9, 100 * n, 400)], blinks[n - 1]) for n in range(1, 7)]
    (incident,) = incidents(play(site({"type": "crowding"}), six, 7))
    assert incident.offset_s == 0


def test_a_shape_that_is_taken_for_a_person_now_and_then_makes_no_crowd():
    ghost = Walker([(0, 700, 400), (9, 700, 400)], [(s + 0.15, s + 0.95) for s in range(9)])
    settings = site({"type": "crowding", "max_count": 1})
    assert play(settings, [Walker([(0, 200, 400), (9, 200, 400)]), ghost], 9) == []


def test_those_outside_the_zone_or_only_passing_make_no_crowd():
    assert crowd((560, 0, 32), (640, 0, 32), (300, 0, 32), (900, 5, 8)) == []
