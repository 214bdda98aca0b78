"""The bundled forest, on paths written here and not by its simulator."""

import numpy as np
import pytest

from yardwatch.behaviour.trajectory.classifier import LABELS, Classifier, Track, in_body_heights
from yardwatch.behaviour.trajectory.features import FEATURES, describe
from yardwatch.behaviour.trajectory.paths import resample

CLASSIFIER = Classifier()
PATHS = {
    "stroll": ("walking", lambda t: 0.7 * t),
    "walk": ("walking", lambda t: 1.4 * t),
    "hurry": ("walking", lambda t: 1.9 * t),
    "round a corner": ("walking", lambda t: 1.3 * (np.minimum(t, 20) + 1j * np.maximum(t - 20, 0))),
    "jog": ("running", lambda t: 2.7 * t),
    "run": ("running", lambda t: 3.5 * t),
    "sprint": ("running", lambda t: 8 * t),
    "laps": ("running", lambda t: 6 * np.exp(3.5j * t / 6)),
    "stand": ("still", lambda t: 0 * t),
    "pace 2 m": ("loitering", lambda t: np.abs(0.6 * t % 4 - 2)),
    "pace 4 m": ("loitering", lambda t: np.abs(1.1 * t % 8 - 4)),
    "circle": ("loitering", lambda t: 2 * np.exp(0.4j * t)),
    "meander": ("loitering", lambda t: 1.5 * np.sin(0.4 * t) + 1j * np.sin(0.7 * t + 1)),
}


def seen(path, seconds=40, hz=5, jitter_m=0.0, seed=0):
    times = np.arange(round(seconds * hz) + 1) / hz
    places = path(times) + 0j
    noise = np.random.default_rng(seed).normal(0, jitter_m, (len(times), 2))
    return Track(times, np.column_stack([places.real, places.imag]) + noise)


def by_speeds(*legs):
    """A straight path, from pairs of seconds and metres a second."""
    seconds, speeds = np.transpose([(0, 0), *legs])
    return lambda t: np.interp(t, seconds.cumsum(), (seconds * speeds).cumsum())


def story(track):
    return [(span.label, span.start_s, span.end_s) for span in CLASSIFIER.spans([track])]


def near(seconds):
    return pytest.approx(seconds, abs=0.7)


@pytest.mark.parametrize("name", PATHS)
@pytest.mark.parametrize("hz", [1, 2.5, 5, 25])
@pytest.mark.parametrize("jitter_m", [0, 0.08])
def test_plain_cases_get_one_span_and_the_same_label_live(name, hz, jitter_m):
    label, path = PATHS[name]
    track = seen(path, 40, hz, jitter_m)
    assert story(track) == [(label, 0, 40)]
    assert LABELS[CLASSIFIER.latest([track]).argmax()] == label


def test_a_three_second_sprint_and_a_halt_are_found_within_a_walk():
    path = by_speeds((12, 1.4), (3, 4.5), (10, 1.4), (15, 0))
    assert story(seen(path, jitter_m=0.04)) == [
        ("walking", 0, near(12)),
        ("running", near(12), near(15)),
        ("walking", near(15), near(25)),
        ("still", near(25), 40),
    ]


def test_a_sprint_shows_live_within_two_seconds():
    path = by_speeds((12, 1.4), (3, 4.5))
    votes = CLASSIFIER.latest([seen(path, 12), seen(path, 14)])
    assert [LABELS[index] for index in votes.argmax(1)] == ["walking", "running"]


@pytest.mark.parametrize("name", ["walk", "stand"])
def test_one_wild_position_changes_nothing(name):
    label, path = PATHS[name]
    track = seen(path, jitter_m=0.03)
    track.points_m[100] += 3
    assert story(track) == [(label, 0, 40)]


def test_uneven_shuffled_and_missing_samples_on_a_map_and_the_unix_clock():
    random = np.random.default_rng(0)
    times, points = seen(PATHS["walk"][1], hz=10)
    points[50:80] = np.nan
    kept = random.permutation(np.r_[0, 400, random.integers(0, 400, 120)])
    track = Track(times[kept] + 1.8e9, points[kept] + (431_000, 5_757_000))
    assert story(track) == [("walking", 1.8e9, 1.8e9 + 40)]


def test_nothing_is_said_of_a_long_gap():
    times, points = seen(PATHS["walk"][1], 20)
    track = Track(np.r_[times, times + 1e6], np.r_[points, points * 0])
    assert story(track) == [("walking", 0, 20), ("still", 1e6, 1e6 + 20)]


@pytest.mark.parametrize("name", ["walk", "run", "stand"])
@pytest.mark.parametrize("seconds", [0.4, 1, 3])
def test_short_tracks(name, seconds):
    label, path = PATHS[name]
    assert story(seen(path, seconds)) == [(label, 0, seconds)]


def test_a_glimpse_is_unknown_and_leaves_the_others_alone():
    run, empty = seen(PATHS["run"][1], 5), Track(np.empty(0), np.empty((0, 2)))
    back_after_a_gap = Track(np.r_[run.times_s, 60], np.r_[run.points_m, [(0, 0)]])
    votes = CLASSIFIER.latest([empty, seen(np.sin, 0), seen(np.sin, 1), back_after_a_gap, run])
    assert not votes[:4].any()
    assert votes[4] == pytest.approx(CLASSIFIER.latest([run])[0])
    assert votes[4].sum() == pytest.approx(1)
    assert [span.track for span in CLASSIFIER.spans([empty, seen(np.sin, 0), run])] == [2]
    assert CLASSIFIER.latest([]).shape == (0, 4)
    assert CLASSIFIER.spans([empty]) == []


@pytest.mark.parametrize("name", ["walk", "run", "stand", "pace 4 m"])
@pytest.mark.parametrize("height_px", [40, 300])
def test_body_heights_stand_in_for_a_floor(name, height_px):
    label, path = PATHS[name]
    times, metres = seen(path, jitter_m=0.03)
    heights = np.random.default_rng(0).normal(height_px, height_px / 25, len(times))
    assert story(in_body_heights(times, metres * height_px / 1.75, heights)) == [(label, 0, 40)]


def features(track):
    paths = resample([track])
    return describe(paths.points, paths.views())


@pytest.mark.parametrize("axes", [[[0.6, 0.8], [-0.8, 0.6]], [[0, 1], [1, 0]], [[-1, 0], [0, -1]]])
def test_features_ignore_how_the_axes_were_drawn(axes):
    track = seen(PATHS["meander"][1], jitter_m=0.05)
    turned = Track(track.times_s, track.points_m @ axes + (100, -50))
    assert features(turned) == pytest.approx(features(track), abs=1e-3)


def test_the_nine_features_of_seven_metres_out_and_three_back():
    row = features(seen(by_speeds((7.2, 1), (2.8, -1)), 10, hz=2.5))[0]
    named = dict(zip(FEATURES, row, strict=True))
    assert named["path_length"] == pytest.approx(10, abs=0.25)  # Averaging rounds the turn.
    assert named["displacement"] == pytest.approx(4.4)
    assert named["straightness"] == pytest.approx(0.44, abs=0.02)
    assert named["backtracking_along"] == pytest.approx(2.8, abs=0.15)
    assert named["speed_change_along"] == pytest.approx(0.8 / 24, rel=1e-3)
    assert named["curvature_entropy"] == pytest.approx(0.25, abs=0.001)  # One turn in 24.
    assert named["primary_direction"] == 0
    assert named["backtracking_across"] + named["speed_change_across"] < 1e-4
