"""The rules on a live camera that is analysed slowly, or not at all for a while."""

from dataclasses import replace

import numpy as np
import pytest

from scenes import Walker, alerts_from, detections, incidents, site


def standing(x, start_s=0, end_s=999, **more):
    return Walker([(start_s, x, 400), (end_s, x, 400)], **more)


def live(walkers, times):
    seen = [detections(walkers, float(time_s)) for time_s in times]
    return [replace(found, stamp=replace(found.stamp, offset_s=None)) for found in seen]


def outcomes(settings, messages):
    return [(one.rule, one.close_reason) for one in incidents(alerts_from(settings, messages))]


def test_a_crowd_outlasts_a_handover():
    messages = live([standing(100 * n) for n in range(1, 8)], np.r_[0:7:0.5, 27:34:0.5])
    assert outcomes(site({"type": "crowding"}), messages) == [("crowding", None)]


@pytest.mark.parametrize("step_s", [4.5, 5])
def test_a_lasting_crowd_is_reported_on_the_slowest_camera_that_can_be_tracked(step_s):
    messages = live([standing(100 * n) for n in range(1, 8)], np.r_[0:40:step_s])
    settings = site({"type": "crowding", "min_duration_s": 30})
    assert outcomes(settings, messages) == [("crowding", None)]


def test_a_handover_is_no_sign_that_a_fire_is_out():
    times = np.r_[0:10, 35:45]
    flames = [[[200, 340, 230, 400, 0.85]] * int(not 5 < time_s < 37) for time_s in times]
    messages = [
        replace(found, sightings={"fire": np.reshape(rows, (-1, 5))})
        for found, rows in zip(live([], times), flames, strict=True)
    ]
    assert outcomes(site(), messages) == [("fire", None)]


def test_someone_who_has_gone_is_forgotten_though_every_frame_comes_late():
    messages = live([standing(700, 0, 5), standing(200, 100, 200)], np.r_[0:120:2.5])
    expected = [("intrusion", "out_of_view"), ("intrusion", None)]
    assert outcomes(site({"type": "intrusion"}), messages) == expected


@pytest.mark.parametrize(("step_s", "expected"), [(3, []), (8, [("camera_fault", "cleared")])])
def test_frames_too_far_apart_to_track_anyone_are_a_fault(step_s, expected):
    assert outcomes(site(), live([], np.r_[0:60:step_s, 60:65])) == expected


def test_frames_that_are_only_at_times_too_far_apart_are_one_fault_until_that_stops():
    wavering = [5.1, 5.1, 5.1, 5.1, 4.9, 4.9] * 5
    assert outcomes(site(), live([], np.cumsum(wavering))) == [("camera_fault", None)]
    mended = live([], np.cumsum(wavering + [3] * 45))
    assert outcomes(site(), mended) == [("camera_fault", "cleared")]


def test_a_slow_camera_that_was_only_away_is_soon_in_order_again():
    assert outcomes(site(), live([], np.r_[0:9:3, 60:69:3])) == [("camera_fault", "cleared")]


@pytest.mark.parametrize("fps", [1, 2])
def test_a_helmet_that_is_taken_off_is_noticed_on_a_slow_camera_too(fps):
    worker = standing(700, helmet=lambda time_s: 0.8 if time_s < 5 else -0.5)
    messages = live([worker], np.r_[0 : 15 : 1 / fps])
    assert outcomes(site({"type": "no_helmet"}), messages) == [("no_helmet", None)]


def test_one_bad_look_after_a_gap_accuses_nobody():
    worker = standing(700, helmet=lambda time_s: -0.95 if time_s == 20 else 0.6 * (time_s < 5))
    assert outcomes(site({"type": "no_helmet"}), live([worker], np.r_[0:25])) == []
