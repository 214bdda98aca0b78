import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yardwatch.ingest.timing import Metronome, Timeline


def times(timestamps, step_s=0.1, **options):
    return list(map(Timeline(step_s, **options).advance, timestamps))


@pytest.mark.parametrize(
    "timestamps",
    [
        [7.0, 7.1, 7.2, 7.3, 7.4, 7.5],
        [None, 7.1, 7.2, None, 7.4, 7.5],
        [None] * 6,
        [7.0, 7.1, 9000.0, 7.3, 7.4, 7.5],
        [7.0, 7.1, -9000.0, 7.3, 7.4, 7.5],
        [7.0, 7.1, 0.0, 0.1, 0.2, 0.3],
        [9000.0, 7.1, 7.2, 7.3, 7.4, 7.5],
        [0.0] * 6,
        [7.0, 7.1, 9.0, 7.3, 7.4, 7.5],
        [7.0, 7.1, 7.1, 7.3, 7.4, 7.5],
    ],
    ids=[
        "clean",
        "some missing",
        "all missing",
        "far ahead",
        "far behind",
        "restart",
        "bad first",
        "stuck",
        "a little ahead",
        "repeated",
    ],
)
def test_broken_timestamps_give_the_clean_times(timestamps):
    assert times(timestamps) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.5])


def test_a_variable_frame_rate_is_kept():
    assert times([0, 0.04, 0.5, 1.6, 2.0]) == pytest.approx([0, 0.04, 0.5, 1.6, 2.0])


def test_a_sudden_fall_in_the_rate_is_believed_from_its_second_frame():
    assert times([0, 0.1, 1.1, 2.1, 3.1, 4.1]) == pytest.approx([0, 0.1, 0.2, 2.1, 3.1, 4.1])


def test_a_real_gap_counts_in_a_recording_but_not_beyond_a_live_cameras_limit():
    timestamps = [0, 0.1, 600, 600.1, 600.2]
    assert times(timestamps)[-1] == pytest.approx(600.2)
    assert times(timestamps, max_gap_s=10)[-1] == pytest.approx(0.4)


@settings(derandomize=True, database=None)
@given(st.lists(st.none() | st.floats(-1e5, 1e5) | st.floats(0, 3), min_size=2))
def test_time_always_rises(timestamps):
    assert (np.diff(times(timestamps)) > 0).all()


@pytest.mark.parametrize(
    ("fps", "wanted", "picked"), [(30, 10, 10), (25, 10, 10), (7, 10, 7), (10, 10, 10)]
)
def test_frames_are_picked_by_time(fps, wanted, picked):
    jitter = np.random.default_rng(0).uniform(-0.004, 0.004, 60 * fps)
    count = sum(map(Metronome(wanted).due, np.arange(60 * fps) / fps + jitter))
    assert count == pytest.approx(60 * picked, abs=1)


@pytest.mark.parametrize("rate", [0.9995, 1.0005])
def test_a_clock_that_strays_by_43_s_a_day_is_kept_on_time(rate):
    timeline = Timeline(0.5)
    for host_s in np.arange(0, 7200, 0.5):
        timeline.steer(host_s - timeline.advance(host_s * rate), 0.5)
    assert timeline.now_s == pytest.approx(host_s, abs=0.05)
