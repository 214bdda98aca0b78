"""What holds for every tracker, whatever it is shown."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yardwatch.core.boxes import from_cxcywh, iou, usable
from yardwatch.core.colours import unknown_colours
from yardwatch.core.messages import Detections, Stamp
from yardwatch.tracking.tracker import TrackerState
from yardwatch.tracking.trackers import make_tracker

TRACKERS = st.sampled_from(["brs", "botsort", "deepocsort"])
STEPS_S = st.sampled_from([0.001, 0.04, 0.1, 0.1, 0.5, 2, 60])
PLACE, SIDE = st.integers(0, 150), st.integers(1, 150)
ROW = st.tuples(PLACE, PLACE, SIDE, SIDE, st.sampled_from([0.05, 0.3, 0.6, 0.9, 0.9, 1]))
FRAMES = st.lists(st.tuples(STEPS_S, st.lists(ROW, max_size=5)), min_size=2, max_size=12)
JUNK = st.sampled_from([(np.nan, 9, 9, 9, 1), (9, 9, 0, 9, 1), (9, 9, -9, 9, 1), (1e9, 9, 9, 9, 1)])
fewer = settings(max_examples=settings().max_examples // 2)


def scene(frames):
    """Each detection's `helmets` is its row, so that a track tells which one it took."""
    time_s = 1.7e9
    for number, (step_s, rows) in enumerate(frames, 1):
        time_s, table = time_s + step_s, np.array(rows, float).reshape(-1, 5)
        yield Detections(
            Stamp("gate", number, time_s, None, (1000, 600)),
            from_cxcywh(table[:, :4]),
            table[:, 4],
            unknown_colours(len(rows)),
            np.arange(len(rows)) / 10,
        )


def said(tracker, messages):
    found = map(tracker.update, messages)
    return [(one.ids.tolist(), one.confirmed.tolist(), one.boxes.tolist()) for one in found]


@given(TRACKERS, FRAMES)
def test_tracks_are_sound_each_takes_its_own_detection_and_no_id_is_used_again(name, frames):
    tracker, seen_s, confirmed = make_tracker(name, None), {}, set()
    for found in scene(frames):
        tracks, now_s = tracker.update(found), found.stamp.time_s
        ids, rows = tracks.ids.tolist(), np.rint(tracks.helmets * 10).astype(int)
        assert len(set(ids)) == len(set(rows)) == len(ids)
        assert tracks.scores.tolist() == found.scores[rows].tolist()
        assert usable(tracks.boxes * 1.5).all()  # Or Kafka's next reader would refuse the frame.
        assert np.isfinite(tracks.velocities_xy).all()
        assert all(now_s - seen_s.get(one, now_s) < 60 for one in ids)
        assert tracks.confirmed[np.isin(ids, list(confirmed))].all()
        confirmed.update(tracks.ids[tracks.confirmed].tolist())
        seen_s |= dict.fromkeys(ids, now_s)


@fewer
@given(TRACKERS, FRAMES, JUNK)
def test_an_impossible_box_changes_nothing(name, frames, junk):
    spoilt = [(step_s, [junk, *rows]) for step_s, rows in frames]
    clean = said(make_tracker(name, None), scene(frames))
    assert said(make_tracker(name, None), scene(spoilt)) == clean


@fewer
@given(TRACKERS, FRAMES, st.integers(0, 11))
def test_a_tracker_that_goes_on_from_the_state_says_the_same(name, frames, cut):
    messages, first = list(scene(frames)), make_tracker(name, None, state := TrackerState())
    said(first, messages[:cut])
    second = make_tracker(name, None, copy.deepcopy(state))
    assert said(second, messages[cut:]) == said(first, messages[cut:])


@fewer
@given(
    TRACKERS,
    st.lists(st.integers(-40, 40), min_size=1, max_size=4),
    st.lists(st.floats(0.03, 0.5), min_size=2, max_size=15),
    st.randoms(use_true_random=False),
)
def test_walkers_in_their_own_lanes_keep_their_ids_at_any_pace_of_frames(
    name, speeds, steps_s, random
):
    frames = []
    for step_s, time_s in zip(steps_s, np.cumsum(steps_s), strict=True):
        rows = [(500 + v * time_s, 70 + 150 * lane, 40, 100, 0.9) for lane, v in enumerate(speeds)]
        frames.append((step_s, random.sample(rows, len(rows))))
    tracker, lanes = make_tracker(name, None), set()
    for found in scene(frames):
        tracks = tracker.update(found)
        assert iou(found.boxes, tracks.boxes).max(1) == pytest.approx(1, abs=0.5)
        lanes.update(zip(tracks.ids.tolist(), (tracks.boxes[:, 3] // 150).tolist(), strict=True))
    assert len(lanes) == len(speeds)
