from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from scenes import Walker, detections, frames
from videos import read_video
from yardwatch.core.boxes import sizes_wh
from yardwatch.core.matching import best_pairs
from yardwatch.ingest.motion import CameraMotion
from yardwatch.tracking.association import Rounds
from yardwatch.tracking.brs import Brs
from yardwatch.tracking.kalman import Kalman
from yardwatch.tracking.stage import TrackingStage
from yardwatch.tracking.tracker import Tracker, TrackerConfig
from yardwatch.tracking.trackers import make_tracker


def follow(messages, **config):
    tracker = Tracker(TrackerConfig(**config))
    return [tracks.only(tracks.confirmed) for tracks in map(tracker.update, messages)]


def ids(history):
    return {track_id for tracks in history for track_id in tracks.ids.tolist()}


@pytest.mark.parametrize("fps", [3, 10, 30])
def test_a_walker_keeps_their_id_behind_a_pillar(fps):
    walker = Walker([(0, 100, 300), (8, 700, 300)], hidden=[(3, 4.2)])
    assert ids(follow(frames([walker], 8, fps, jitter=1))) == {1}


def test_a_runner_who_moves_more_than_a_box_width_between_frames_has_one_id():
    runner = Walker([(0, 50, 300), (3, 950, 300)])  # 60 pixels a frame; the box is 40 wide.
    history = follow(frames([runner], 3, fps=5))
    assert ids(history) == {1}
    assert all(len(tracks.ids) == 1 for tracks in history)


def test_uneven_frame_times_give_the_true_speed():
    walker = Walker([(0, 100, 300), (10, 900, 300)])
    times_s = np.cumsum(np.random.default_rng(0).choice([0.03, 0.1, 0.4], 30))
    history = follow(detections([walker], time_s) for time_s in times_s)
    assert ids(history) == {1}
    assert history[-1].velocities_xy[0] == pytest.approx([80, 0], abs=2)


def test_people_who_pass_each_other_keep_their_ids():
    east, west = Walker([(0, 200, 300), (6, 800, 300)]), Walker([(0, 800, 305), (6, 200, 305)])
    last = follow(frames([east, west], 6, jitter=1))[-1]
    assert last.ids[last.boxes[:, 0].argsort()].tolist() == [2, 1]


def test_someone_who_appears_on_the_spot_much_later_is_a_new_track():
    still = Walker([(0, 300, 300), (100, 300, 300)])
    assert ids(follow(detections([still], t) for t in (0, 0.1, 0.2, 60, 60.1, 60.2))) == {1, 2}


def test_weak_detections_continue_a_track_but_start_none():
    weak = Walker([(0, 300, 300), (5, 400, 300)], score=0.3)
    assert ids(follow(frames([weak], 5))) == set()
    history = follow([detections([replace(weak, score=0.9)], -0.0), *list(frames([weak], 5))[1:]])
    assert all(tracks.ids.tolist() == [1] for tracks in history)


def test_a_box_seen_once_is_never_confirmed():
    assert ids(follow(frames([Walker([(1, 300, 300), (1.05, 300, 300)])], 3))) == set()


@pytest.mark.parametrize("bad", [[np.nan] * 4, [5, 5, 50, 5], [0, 0, np.inf, 9], [50, 50, 5, 5]])
def test_a_broken_box_loses_only_itself(bad):
    messages = list(frames([Walker([(0, x, 300), (2, x, 300)]) for x in (200, 600)], 2))
    messages[5].boxes[0] = bad
    history = follow(messages)
    assert history[5].ids.tolist() == [2]
    assert ids(history) == {1, 2}
    assert all(np.isfinite(tracks.boxes).all() for tracks in history)


def test_brs_steadies_the_size_of_a_noisy_box():
    def jitter(**config):
        history = follow(frames([Walker([(0, 200, 300), (9, 700, 300)])], 9, 30, 2), **config)
        return np.diff([sizes_wh(tracks.boxes)[0] for tracks in history[10:]], axis=0).std()

    assert jitter(brs=Brs()) < 0.9 * jitter(brs=None)


@pytest.mark.parametrize("fps", [5, 30])
def test_brs_follows_a_crouch_within_a_second(fps):
    def size(time_s):
        return np.interp(time_s, [3, 3.4], [40, 55]), np.interp(time_s, [3, 3.4], [100, 55])

    history = follow(frames([Walker([(0, 300, 300), (5, 300, 300)], size=size)], 4.1, fps))
    assert ids(history) == {1}
    assert sizes_wh(history[-1].boxes)[0] == pytest.approx([55, 55], rel=0.1)


def test_the_filter_equals_the_textbook_matrix_form():
    kalman, dt = Kalman(), 0.2
    state = kalman.start(np.array([[10.0, 20, 40, 100]]))
    x, p = np.array([10.0, 0]), np.diag([kalman.measured[0], kalman.first_rate[0]]) ** 2 * 100**2
    f = np.array([[1, dt], [0, 1]])
    q = (100 * kalman.swerve[0]) ** 2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
    q[0, 0] += (100 * kalman.wander[0]) ** 2 * dt
    for z in (14.0, 21.0, 25.0):
        kalman.predict(state, dt)
        state = kalman.updated(state, np.array([[z, 20, 40, 100]]), np.ones(1))
        x, p = f @ x, f @ p @ f.T + q
        gain = p[:, 0] / (p[0, 0] + (100 * kalman.measured[0]) ** 2)
        x, p = x + gain * (z - x[0]), p - np.outer(gain, p[0])
    assert state[0, :, 0] == pytest.approx([*x, p[0, 0], p[0, 1], p[1, 1]])


def test_a_change_of_resolution_keeps_tracks_and_their_pixels():
    stage, walker = TrackingStage(), Walker([(0, 300, 300), (2, 300, 300)])
    stage.process(detections([walker], 0))
    full = detections([walker], 0.1)
    half = replace(full, stamp=replace(full.stamp, size_wh=(500, 300)), boxes=full.boxes / 2)
    tracks = stage.process(half)
    assert (tracks.ids.tolist(), tracks.stamp.size_wh) == ([1], (1000, 600))
    assert tracks.boxes == pytest.approx(full.boxes)


NAMES = ["brs", "botsort", "deepocsort"]


def follow_with(name, messages):
    return [
        t.only(t.confirmed) for t in map(make_tracker(name, None, pixels=True).update, messages)
    ]


@pytest.mark.parametrize("name", NAMES)
def test_a_walker_keeps_their_id_behind_a_lorry_for_four_seconds(name):
    walker = Walker([(0, 100, 300), (10, 700, 300)], hidden=[(3, 7)])
    assert ids(follow_with(name, frames([walker], 10))) == {1}


def test_after_seconds_someone_in_other_clothes_does_not_inherit_the_id():
    first = Walker([(0, 100, 300), (3, 280, 300)])
    second = Walker([(7, 520, 300), (10, 700, 300)], clothes=(200, 60, 160))
    assert ids(follow(frames([first, second], 10))) == {1, 2}


def test_a_jolt_of_the_whole_picture_is_noticed_from_the_boxes():
    group = [
        Walker([(0, x, y), (2, x, y), (2.05, x + 70, y), (4, x + 70, y)])
        for x, y in ((200, 300), (270, 300), (500, 420), (570, 420), (800, 200))
    ]
    assert follow(frames(group, 4))[-1].ids.tolist() == [1, 2, 3, 4, 5]
    assert len(ids(follow(frames(group, 4), jolt=None))) > 5


@pytest.mark.parametrize("name", NAMES)
def test_measured_camera_motion_keeps_an_id_even_across_shed_frames(name, sample):
    scene, person = read_video(sample, 0, 1)[0], np.array([[252, 219, 1], [284, 307, 1]])
    motion, messages = CameraMotion(), []
    for step in range(30):
        matrix = cv2.getRotationMatrix2D((384, 288), 2 * np.sin(step / 2), 1 + step / 300)
        matrix[:, 2] += 90 * np.sin(step / 3), 30 * np.sin(step / 2)
        found = detections([Walker([(0, 300, 300), (9, 300, 300)])], step / 10)
        stamp = replace(found.stamp, size_wh=(768, 576))
        pose = motion.pose(cv2.warpAffine(scene, matrix, (768, 576)), stamp)
        boxes = (person @ matrix.T).reshape(1, 4)
        messages.append(replace(found, stamp=replace(stamp, pose=pose), boxes=boxes))
    kept = messages[::3]
    assert [t.ids.tolist() for t in follow_with(name, kept)] == [[1]] * len(kept)
    unmeasured = [replace(m, stamp=replace(m.stamp, pose=None)) for m in kept]
    assert [t.ids.tolist() for t in follow_with(name, unmeasured)] != [[1]] * len(kept)


def test_deep_oc_sort_tells_by_embeddings_that_two_people_turned_back():
    pair = [
        Walker([(0, 500 + 150 * s, 300), (2, 500, 300), (4, 500 + 150 * s, 300)]) for s in (-1, 1)
    ]
    plain = list(frames(pair, 4))
    embedded = [replace(found, embeddings=np.eye(2, dtype=np.float16)) for found in plain]
    for messages, from_left in ((embedded, [1, 2]), (plain, [2, 1])):
        last = follow_with("deepocsort", messages)[-1]
        assert last.ids[last.boxes[:, 0].argsort()].tolist() == from_left


def test_deep_oc_sort_finds_someone_who_stopped_while_hidden_and_forgets_their_speed():
    walker = Walker([(0, 100, 300), (3, 400, 300), (9, 400, 300)], hidden=[(3.05, 5)])
    history = follow_with("deepocsort", frames([walker], 5.1))
    assert ids(history) == {1}
    assert abs(history[-1].velocities_xy[0, 0]) < 15


def test_only_someone_who_has_just_gone_behind_another_is_predicted():
    front = Walker([(0, 300, 320), (3, 300, 320)], size=(60, 140), clothes=(200, 30, 30))
    behind, vanished = (Walker([(0, x, 300), (1, x, 300)]) for x in (300, 700))
    tracker, predicted = Tracker(TrackerConfig()), []
    for found in frames([front, behind, vanished], 2):
        predicted += tracker.hidden(tracker.update(found).boxes)[0].tolist()
    assert predicted == [2, 2]


@pytest.mark.parametrize("hidden, expected", [([(2, 2.5)], {1, 2}), ([], {1})])
def test_partly_other_colours_are_a_stranger_after_a_gap_and_else_a_shadow(hidden, expected):
    walker = Walker([(0, 100, 300), (4, 300, 300)], hidden)
    other = detections([replace(walker, clothes=(20, 20, 20))], 0).colours

    def changed(found):
        return replace(found, colours=np.sqrt(0.35 * found.colours**2 + 0.65 * other**2))

    history = follow(changed(f) if f.stamp.offset_s >= 2 else f for f in frames([walker], 4))
    assert ids(history) == expected


def from_boxes_alone(messages):
    blind = (replace(found, colours=0 * found.colours) for found in messages)
    return [t.only(t.confirmed) for t in map(make_tracker("brs", None).update, blind)]


@pytest.mark.parametrize("follower", [follow, from_boxes_alone])
@pytest.mark.parametrize("rates", [(2, 10), (10, 2), (2, 5), (5, 5)])
def test_ids_hold_while_people_stop_and_start_and_the_rate_changes(follower, rates):
    def path(x, y, step):
        return [(0, x, y), (3, x + step, y), (6, x + step, y), (9, x + 2 * step, y)]

    people = [Walker(path(200, 300, 240)), Walker(path(800, 340, -210), clothes=(200, 30, 30))]
    times_s = [t for s in range(9) for t in np.arange(s, s + 0.99, 1 / rates[s // 2 % 2])]
    history = follower(detections(people, time_s) for time_s in times_s)
    assert ids(history) == {1, 2}
    assert history[-1].ids[history[-1].boxes[:, 0].argsort()].tolist() == [2, 1]


@pytest.mark.parametrize("follower", [follow, from_boxes_alone])
def test_someone_who_drops_to_half_their_height_between_two_frames_keeps_their_id(follower):
    def size(time_s):
        return 40, 100 if time_s < 2.1 else 50

    assert ids(follower(frames([Walker([(0, 300, 300), (4, 300, 300)], size=size)], 4, 5))) == {1}


def test_the_shortcut_and_the_solver_find_the_best_pairing():
    random = np.random.default_rng(0)
    for share in np.linspace(0, 0.6, 200):
        gains = random.integers(1, 5, (6, 5)) * (random.random((6, 5)) < share) * 1.0
        rounds = Rounds(*gains.nonzero(), gains.shape)
        rounds.play(gains[gains > 0], gains[gains > 0] > 0)
        most = gains[linear_sum_assignment(gains, maximize=True)].sum()
        assert gains[rounds.pairs].sum() == gains[best_pairs(gains)].sum() == most
        assert gains.T[best_pairs(gains.T)].sum() == most
        assert len(set(rounds.pairs[1].tolist())) == len(rounds.pairs[1])
