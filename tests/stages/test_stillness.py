from dataclasses import replace

import numpy as np
import pytest

from scenes import START_S, Walker, alerts_from, frames, incidents, play, site

UPRIGHT, LYING = (40, 100), (100, 35)
SPOT = [(0, 700, 400), (200, 700, 400)]


def changing(*sizes):
    """A box's size through (time, width, height) points."""
    times, widths, heights = np.transpose(sizes)
    return lambda time_s: (np.interp(time_s, times, widths), np.interp(time_s, times, heights))


def watch(*walkers, rules=(), seconds=40):
    return play(site(*rules), walkers, seconds, fps=5, jitter=1)


def test_by_default_someone_who_falls_is_reported_after_30_s_until_they_get_up():
    size = changing((3, *UPRIGHT), (3.7, *LYING), (40, *LYING), (42, *UPRIGHT))
    alerts = watch(Walker(SPOT, size=size), seconds=55)
    (incident,) = incidents(alerts)
    assert (incident.rule, incident.severity) == ("stillness", "critical")
    assert alerts[0].time.timestamp() - START_S == pytest.approx(33.7, abs=1)
    assert incident.close_reason == "cleared"


def test_someone_who_was_already_down_is_one_incident_though_often_missed():
    lying = Walker(SPOT, size=LYING, hidden=[(8, 22), (40, 90)])
    (incident,) = incidents(watch(lying, seconds=95))
    assert incident.offset_s == 0
    assert incident.reason.startswith("A person lay for 30 s, 2.")


def test_a_stray_box_does_not_take_someone_who_lies_at_the_edge_out_of_the_picture():
    path = [(0, 60, 400), (19.5, 60, 400), (19.8, 48, 400), (21, 60, 400), (40, 60, 400)]
    (incident,) = incidents(watch(Walker(path, size=LYING, hidden=[(20, 23)]), seconds=32))
    assert incident.offset_s == 0


def test_a_fall_into_a_heap_counts_though_the_box_is_not_wide():
    (incident,) = incidents(watch(Walker(SPOT, size=changing((3, *UPRIGHT), (3.8, 38, 38)))))
    assert "fell to" in incident.reason


@pytest.mark.parametrize(
    "walker",
    [
        Walker(SPOT),
        Walker(SPOT, size=changing((3, *UPRIGHT), (4, 55, 58))),  # Squats to work.
        Walker(SPOT, size=changing((3, *LYING), (25, *LYING), (27, *UPRIGHT))),
        Walker(SPOT, size=LYING, hidden=[(1, 29), (31, 40)]),  # Two glimpses of a sack.
        Walker([(0, 500, 900), (40, 500, 900)], size=(500, 600)),  # Close to the camera.
        # They step behind a wall that hides all but their shoulders.
        Walker(
            [(3, 700, 400), (4, 700, 335), (40, 700, 335)], size=changing((3, 40, 100), (4, 40, 35))
        ),
    ],
)
def test_these_are_not_down(walker):
    assert watch(walker) == []


@pytest.mark.parametrize(("head", "count"), [([685, 330, 715, 365], 0), ([642, 335, 668, 360], 1)])
def test_a_wide_box_with_a_head_on_top_is_someone_behind_a_desk(head, count):
    heads = {"head": np.array([[*head, 0.8]])}
    seen = frames([Walker(SPOT, size=(120, 70))], 35, fps=5)
    messages = [f if i % 5 else replace(f, sightings=heads) for i, f in enumerate(seen)]
    assert len(incidents(alerts_from(site(), messages))) == count


@pytest.mark.parametrize(("wheels_y", "count"), [(480, 0), (405, 1)])
def test_an_occupant_is_never_down_but_someone_on_the_ground_before_a_truck_is(wheels_y, count):
    truck = Walker([(0, 700, wheels_y), (40, 700, wheels_y)], label="truck", size=(300, 200))
    assert len(incidents(watch(truck, Walker(SPOT, size=(60, 35))))) == count


def test_upright_stillness_is_a_setting():
    rule = {"type": "stillness", "upright": True, "min_duration_s": 10}
    strolling = Walker([(0, 100, 200), (15, 400, 200)])
    (incident,) = incidents(watch(Walker(SPOT), strolling, rules=[rule], seconds=15))
    assert (incident.track_ids, incident.reason) == (
        [1],
        "A person did not move from one spot for 12 s.",
    )
