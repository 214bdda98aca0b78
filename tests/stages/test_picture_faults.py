"""Frozen, covered and moved cameras, made from a real picture and a sensor's noise."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from scenes import START_S, alerts_from, detections, incidents, length_s, site
from videos import read_video
from yardwatch.detection.stage import signature_of

NOISE = np.random.default_rng(0).normal(0, 2, (1400, 192, 1)).astype(np.float32)


@pytest.fixture(scope="module")
def yard(sample):
    return cv2.resize(read_video(sample, 0, 1)[0], (192, 144), interpolation=cv2.INTER_AREA)


def faults(shown, seconds=70, noisy=lambda second: True, settings=None):
    def signed(second):
        rgb = shown(second) + NOISE[second : second + 144] * noisy(second)
        signature = signature_of(rgb.clip(0, 255).astype(np.uint8))
        return replace(detections([], second), signature=signature)

    return alerts_from(settings or site(), map(signed, range(seconds)))


def turned(yard, share):
    return np.roll(yard, round(192 * share), 1)


def behind_a_truck(yard):
    hidden = yard.copy()
    hidden[40:, :150] = np.where(np.arange(150) % 20 < 4, 60, 200)[:, None]
    return hidden


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda yard: 0 * yard + 8, "covered"),
        (lambda yard: 0 * yard + 230, "covered"),
        (lambda yard: cv2.GaussianBlur(yard, (0, 0), 20), "covered"),
        (lambda yard: turned(yard, 0.05), "shifted by 5%"),
        (lambda yard: yard[::-1, ::-1], "moved"),
    ],
)
def test_a_spoilt_view_is_one_incident_until_it_is_put_right(yard, change, word):
    spoilt = change(yard)
    opened, closed = faults(lambda second: spoilt if 10 <= second < 50 else yard)
    assert (opened.data.rule, opened.time.timestamp() - START_S) == ("camera_fault", 25)
    assert word in opened.data.reason
    assert (closed.data.close_reason, length_s(closed.data)) == ("cleared", 39)


def test_a_frozen_picture_is_a_fault(yard):
    (incident,) = incidents(faults(lambda _: yard, noisy=lambda second: not 10 <= second < 60))
    assert "frozen for 30 s" in incident.reason
    assert incident.close_reason == "cleared"


def test_a_camera_that_is_blind_from_the_start_is_one_fault(yard):
    (incident,) = incidents(faults(lambda _: 0 * yard, noisy=lambda _: False))
    assert "covered" in incident.reason


def test_a_still_scene_is_not_frozen_even_if_only_key_frames_differ(yard):
    assert faults(lambda _: yard) == []
    keys = [yard + NOISE[key : key + 144] for key in range(4)]
    assert faults(lambda second: keys[second // 20], noisy=lambda _: False) == []


def test_a_flash_in_a_still_scene_with_rare_key_frames_is_no_cover(yard):
    assert faults(lambda s: 0 * yard + 255 if s == 18 else yard, 25, noisy=lambda _: False) == []


@pytest.mark.parametrize("dusk_s", [20, 200])
def test_nightfall_and_dawn_are_no_fault(yard, dusk_s):
    times = np.cumsum([5, dusk_s, 40, dusk_s])
    light = np.interp(np.arange(times[-1] + 20), times, [1, 0, 0, 1])
    assert faults(lambda s: yard * light[s], len(light), noisy=lambda s: light[s] > 0) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda yard: yard * 0.15,  # Most lamps go out.
        lambda yard: 255 - yard,  # Infrared, at its worst.
        lambda yard: turned(yard, 0.01),
        behind_a_truck,
    ],
)
def test_a_sudden_change_that_leaves_the_view_is_no_fault(yard, change):
    changed = change(yard)
    assert faults(lambda second: changed if second > 10 else yard, 40) == []


def test_a_moving_camera_is_never_moved_but_can_be_covered(yard):
    settings = site(camera_defaults={"moving": True})
    assert faults(lambda second: turned(yard, second / 50), settings=settings) == []
    assert faults(lambda second: yard * (second < 10), settings=settings)


def test_a_camera_that_stays_turned_is_taken_as_it_is_after_ten_minutes(yard):
    (incident,) = incidents(faults(lambda second: turned(yard, 0.3 * (second > 9)), 700))
    assert (incident.close_reason, length_s(incident)) == ("cleared", 599)


def test_each_kind_can_be_left_out(yard):
    settings = site({"type": "camera_fault", "picture_faults": "frozen"})
    assert faults(lambda second: yard * (second < 10), settings=settings) == []
