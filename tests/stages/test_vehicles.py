from dataclasses import replace

import numpy as np
import pytest

from scenes import FLOOR, Walker, alerts_from, frames, incidents, length_s, play, site
from yardwatch.serving import codec
from yardwatch.tracking.stage import TrackingStage
from yardwatch.v1.common_pb2 import Envelope

NO_VEHICLES = site({"type": "forbidden_vehicle", "zone": "crane"})
NEAR = site({"type": "proximity"}, floor=FLOOR)
ACROSS = [(0, 100, 400), (8, 900, 400)]  # 2 m/s
PARKED = [(0, 700, 400), (200, 700, 400)]


def vehicle(path=ACROSS, label="forklift", size=(150, 130), **more):
    return Walker(path, label=label, size=size, **more)


def aboard(path=ACROSS, raised=45, size=(40, 60), **more):
    return Walker([(time_s, x, y - raised) for time_s, x, y in path], size=size, **more)


def standing(x, y, **more):
    return Walker([(0, x, y), (8, x, y)], **more)


def test_a_vehicle_in_the_zone_is_one_incident_that_names_no_person():
    (incident,) = incidents(play(NO_VEHICLES, [vehicle(), standing(700, 550)], 8, jitter=2))
    assert incident.reason == "A forklift was in crane for 1.1 s."
    assert (incident.track_ids, incident.identity) == ([2], "gate/2")  # The person is 1.
    assert incident.offset_s == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(("classes", "count"), [("truck", 1), ("car", 0)])
def test_a_label_that_changes_at_times_is_outvoted(classes, count):
    van = vehicle(label=lambda time_s: "car" if time_s % 2 > 1.5 else "truck")
    assert len(incidents(play(site({"type": "intrusion", "classes": classes}), [van], 8))) == count


def test_one_box_with_two_labels_is_one_vehicle():
    twins = [vehicle(label="truck"), vehicle(label="bus", score=0.5)]
    assert len(incidents(play(NO_VEHICLES, twins, 8))) == 1


def test_a_parked_vehicle_whose_score_dips_and_returns_is_not_repeated():
    parked = vehicle(PARKED, hidden=[(5, 40), (41, 90)])
    assert len(incidents(play(NO_VEHICLES, [parked], 95, fps=5, jitter=2))) == 1


def test_a_vehicle_that_takes_anothers_place_is_reported_too():
    first = vehicle([(0, 700, 400), (5, 700, 400), (8, 990, 400)])
    second = vehicle([(12, 300, 400), (16, 700, 400), (20, 700, 400)])
    assert len(incidents(play(NO_VEHICLES, [first, second], 20))) == 2


@pytest.mark.parametrize(("classes", "count"), [("person", 0), (["person", "reach_stacker"], 1)])
def test_a_line_counts_the_classes_that_it_names(classes, count):
    lines = {"brow": {"camera": "gate", "points": [[0.5, 0], [0.5, 1]], "inside": [1, 0.5]}}
    crossing = {"type": "line_crossing", "line": "brow", "classes": classes}
    settings = site(crossing, {"type": "crowding", "classes": "car"}, lines=lines)
    assert len(incidents(play(settings, [vehicle(label="reach_stacker")], 8))) == count


def test_someone_near_a_moving_vehicle_is_reported_in_metres_and_its_driver_is_not():
    (incident,) = incidents(play(NEAR, [vehicle(), aboard(), standing(600, 450)], 8))
    assert incident.track_ids == [2]
    assert "m from a forklift that moved at 2.0 m/s" in incident.reason
    # 3 m from a point 1 m off its side: its front comes within 2.8 m, and its back leaves.
    assert (incident.offset_s, length_s(incident)) == pytest.approx((2.85, 4.3), abs=0.2)


@pytest.mark.parametrize(("y", "count"), [(540, 1), (560, 0), (200, 1), (180, 0)])
def test_the_distance_is_from_the_nearer_side(y, count):
    assert len(incidents(play(NEAR, [vehicle(), standing(600, y)], 8))) == count


@pytest.mark.parametrize(
    "others",
    [
        [vehicle(PARKED), standing(700, 430)],
        [vehicle(PARKED, size=lambda time_s: (150, 130 - 40 * (time_s > 3))), standing(700, 430)],
        [vehicle(), aboard(raised=12, size=(40, 100))],  # On a pallet truck's step.
        [vehicle(), vehicle(PARKED, "car"), aboard(PARKED)],  # In a cab of their own.
        [vehicle([(0, 100, 560), (8, 900, 560)]), standing(600, 700, size=(80, 200))],  # No feet.
    ],
)
def test_nobody_on_foot_is_near_a_moving_vehicle(others):
    assert play(NEAR, others, 8, jitter=1.5) == []


def test_a_vehicle_that_drives_right_over_someones_spot_does_not_make_them_its_driver():
    kneeling = standing(600, 360, size=(45, 60))
    (incident,) = incidents(play(NEAR, [vehicle(), kneeling], 8))
    assert length_s(incident) > 4


@pytest.mark.parametrize("path", [ACROSS, PARKED])
def test_a_driver_in_a_cab_needs_no_helmet_but_someone_before_it_does(path):
    walkers = [vehicle(path, "truck"), aboard(path, helmet=-0.9), standing(650, 410, helmet=-0.9)]
    # Without a rule about vehicles, they are looked for once a second.
    seen = [f if i % 10 == 0 else replace(f, things={}) for i, f in enumerate(frames(walkers, 8))]
    found = incidents(alerts_from(site({"type": "no_helmet"}), seen))
    assert [incident.track_ids for incident in found] == [[2]]
    assert len(incidents(alerts_from(site({"type": "no_helmet", "cabs": []}), seen))) == 2


@pytest.mark.parametrize(
    ("path", "label", "helmet", "count"),
    [
        (ACROSS, "motorcycle", -0.9, 1),
        (ACROSS, "motorcycle", 0.9, 0),
        (ACROSS, "motorcycle", 0, 0),
        (ACROSS, "bicycle", -0.9, 0),
        (PARKED, "motorcycle", -0.9, 0),  # They only walk past it.
    ],
)
def test_only_a_bare_headed_rider_is_reported(path, label, helmet, count):
    walkers = [vehicle(path, label, (110, 65)), aboard(raised=12, size=(45, 90), helmet=helmet)]
    assert len(incidents(play(site({"type": "rider_no_helmet"}), walkers, 8, jitter=1))) == count


def test_a_rider_is_not_too_near_their_own_motorcycle():
    settings = site({"type": "proximity", "classes": "motorcycle"}, floor=FLOOR)
    walkers = [vehicle(ACROSS, "motorcycle", (110, 65)), aboard(raised=12, size=(45, 90))]
    assert play(settings, walkers, 8, jitter=1) == []


def test_a_followed_vehicle_and_its_own_crop_reach_re_id():
    tracking = TrackingStage(NO_VEHICLES)
    for frame in frames([vehicle(), standing(700, 550)], 0.1):
        crops = {row: np.full((128, 64, 3), 100 * row, np.uint8) for row in (0, 1)}
        views = tracking.views(tracking.process(replace(frame, crops=crops)))
    _, views = codec.unpack_views(codec.pack_views(Envelope(camera="gate", area="site"), views))
    assert (views.ids.tolist(), views.vehicles) == ([1, 2], {2})
    assert {track: round(crop.mean()) for track, crop in views.crops.items()} == {1: 0, 2: 100}
