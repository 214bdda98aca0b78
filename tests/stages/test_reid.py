import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from visits import (
    BLUE,
    GREEN,
    QUAY,
    RED,
    START_S,
    STORED,
    Visit,
    crop,
    embed,
    frames,
    links,
    play,
    site,
    stay,
    stored,
    told,
)
from yardwatch.reid.stage import ReidStage, Sighting


def test_someone_is_recognised_once_on_each_later_camera_and_the_match_is_explained():
    stage = ReidStage(site(), embed)
    visits = stay("a", 7, 0, 3, RED), stay("b", 1, 9, 12, RED), stay("b", 2, 9, 12, BLUE)
    found = play(stage, frames(*visits, stay("c", 4, 20, 22, RED)))
    assert told(found) == [("b/1", "a/7"), ("c/4", "a/7")]
    looks = dict.fromkeys(("embedding", "colour", "texture", "shape"), 1)
    assert found[0].parts == pytest.approx(looks | {"motion": 0, "size": 0, "time": 0.9}, abs=0.01)
    assert stage.identity("a/7")[:2] == [
        Sighting("a", 7, START_S, START_S + 3),
        Sighting("b", 1, START_S + 9, START_S + 12),
    ]
    assert stage.identity("c/4") == stage.identity("a/7")
    assert stage.identity("nobody") == []


def test_two_in_uniform_on_one_camera_are_never_one_and_a_third_could_be_either():
    assert not links(
        site(), stay("a", 1, 0, 5, RED), stay("a", 2, 2, 8, RED), stay("b", 1, 20, 25, RED)
    )


def test_two_in_uniform_who_arrive_together_do_not_draw_lots_for_an_identity():
    assert not links(
        site(), stay("a", 1, 0, 5, RED), stay("b", 1, 9, 12, RED), stay("b", 2, 9, 12, RED)
    )


def test_two_in_uniform_in_different_places_are_never_one():
    visits = stay("a", 1, 0, 5, RED), stay("b", 1, 0, 5, RED, at=(15, 5))
    assert not links(site(QUAY), *visits)
    assert links(site({"a": "quay", "b": "deck"}), *visits) == [("b/1", "a/1")]


@pytest.mark.parametrize(("arrival_s", "linked"), [(1, False), (5, False), (20, True), (80, False)])
def test_a_link_allows_only_its_travel_times(arrival_s, linked):
    settings = site(links=[{"between": ["b", "a"], "travel_s": [5, 60]}])
    visits = stay("a", 1, 0, 3, RED), stay("b", 1, arrival_s, arrival_s + 9, RED)
    assert bool(links(settings, *visits)) == linked


@pytest.mark.parametrize(("arrival_s", "linked"), [(3.5, False), (9, True)])
def test_nobody_crosses_the_floor_faster_than_they_can_run(arrival_s, linked):
    visits = stay("a", 1, 0, 3, RED, (2, 5)), stay("b", 1, arrival_s, 12, RED, (18, 5))
    assert bool(links(site(QUAY), *visits)) == linked


def abreast(seconds):
    return [
        Visit(camera, track_id, [(0, x, 3), (seconds, x, 11)], RED)
        for camera, track_id, x in (("a", 1, 5), ("a", 2, 6.2), ("b", 8, 5), ("b", 9, 6.2))
    ]


def test_the_floor_pairs_uniforms_even_if_a_calibration_is_off_by_half_their_distance():
    found = play(ReidStage(site(QUAY, shift_m=0.65), embed), frames(*abreast(8)))
    assert sorted(told(found)) == [("b/8", "a/1"), ("b/9", "a/2")]
    assert found[0].parts["floor"] > 0.5


def test_someone_hidden_for_a_moment_does_not_lose_their_match_to_a_neighbour():
    def without_first(views):
        return replace(views, ids=views.ids[1:], boxes=views.boxes[1:], crops={})

    messages = [
        without_first(v) if v.stamp.camera == "a" and v.stamp.time_s == START_S + 6 else v
        for v in frames(*abreast(8))
    ]
    found = play(ReidStage(site(QUAY, shift_m=0.75), embed), messages)
    assert sorted(told(found)) == [("b/8", "a/1"), ("b/9", "a/2")]


def test_someone_midway_between_two_people_is_neither():
    visits = stay("a", 1, 0, 9, at=(4.5, 5)), stay("a", 2, 0, 9, at=(5.5, 5)), stay("b", 1, 0, 9)
    assert not links(site(QUAY), *visits)


def test_feet_below_the_frame_give_no_position():
    assert not links(site(QUAY), stay("a", 1, 0, 9, at=(5, 12)), stay("b", 1, 0, 9, at=(5, 12)))


def test_a_match_is_withdrawn_when_the_two_walk_apart():
    leaver = Visit("b", 1, [(0, 5, 5), (4, 5, 5), (12, 15, 5)])
    assert links(site(QUAY), stay("a", 1, 0, 12), leaver) == [("b/1", "a/1"), ("b/1", "b/1")]


def test_the_others_are_renamed_if_it_is_the_first_track_that_walks_away():
    leaver = Visit("a", 1, [(0, 5, 5), (6, 5, 5), (14, 15, 5)])
    found = links(site(QUAY), leaver, stay("b", 1, 1, 14), stay("c", 1, 2, 14))
    assert dict(found[:2]) == {"b/1": "a/1", "c/1": "a/1"}
    assert dict(found[2:]) == {"b/1": "b/1", "c/1": "b/1"}


@pytest.mark.parametrize("late", "ab")
def test_a_camera_may_run_twenty_seconds_behind(late):
    messages = sorted(
        frames(*abreast(40)), key=lambda v: v.stamp.time_s + 20 * (v.stamp.camera == late)
    )
    found = play(ReidStage(site(QUAY), embed), messages)
    assert sorted(told(found)) == [("b/8", "a/1"), ("b/9", "a/2")]


def test_a_restart_with_a_replay_ends_like_an_unbroken_run():
    messages = list(frames(*abreast(40), stay("c", 1, 50, 55, BLUE), stay("a", 3, 70, 72, BLUE)))
    whole, broken = ReidStage(site(QUAY), embed), ReidStage(site(QUAY), embed)
    expected, found = play(whole, messages), play(broken, messages[:-8])
    saved = stored(broken)
    assert max(map(len, saved.values())) < 7000
    again = ReidStage(site(QUAY), embed, map(STORED.validate_json, saved.values()))
    assert not play(again, messages[20:-8])
    assert not again.take_changes()
    assert found + play(again, messages[-8:]) == expected
    assert told(expected)[-1] == ("a/3", "c/1")
    assert saved | stored(again) == stored(whole)


def test_a_failed_embedding_changes_nothing_so_the_frame_can_be_tried_again():
    outages = []

    def flaky(crops):
        if outages:
            raise outages.pop()
        return embed(crops)

    stage = ReidStage(site(), flaky)
    *earlier, last = frames(stay("a", 1, 0, 3, RED), stay("b", 1, 9, 9, RED))
    play(stage, earlier)
    stage.take_changes()
    outages.append(TimeoutError())
    with pytest.raises(TimeoutError):
        stage.process(last)
    assert not stage.take_changes()
    assert told(stage.process(last)) == [("b/1", "a/1")]


def test_entries_of_another_embedder_are_dropped():
    old = ReidStage(site(), lambda crops: np.pad(embed(crops), ((0, 0), (0, 5))))
    play(old, frames(stay("a", 1, 0, 3, RED), stay("a", 2, 0, 3, BLUE)))
    stage = ReidStage(site(), embed, old.take_changes().values())
    assert not play(stage, frames(stay("a", 2, 4, 5, BLUE), stay("b", 1, 9, 12, RED)))
    changes = stage.take_changes()
    assert changes["a/1"] is None
    assert changes["a/2"].appearance.embeddings.shape[1] == 3


def test_an_unknown_camera_a_broken_box_and_a_broken_embedding_stop_nothing():
    assert links(site(QUAY), stay("a", 1, 0, 3, RED), stay("x", 1, 9, 12, RED)) == [("x/1", "a/1")]
    stage = ReidStage(site(QUAY), lambda crops: np.nan * embed(crops))
    (views,) = frames(stay("a", 1, 0, 0, RED), stay("a", 2, 0, 0, RED))
    stage.process(replace(views, boxes=views.boxes * [[1], [np.nan]]))
    assert {name: e.appearance for name, e in stage.take_changes().items()} == {"a/1": None}


def test_a_track_id_that_is_used_again_does_not_inherit_an_identity():
    visits = stay("a", 1, 0, 3, RED), stay("b", 1, 9, 12, RED), stay("a", 1, 200, 203, BLUE)
    assert links(site(), *visits) == [("b/1", "a/1"), ("b/1", "b/1")]


def test_a_reused_id_does_not_take_the_name_of_someone_beside_it():
    visits = stay("a", 1, 0, 3, RED), stay("a", 2, 9, 80, RED), stay("a", 1, 75, 80, BLUE)
    assert links(site(), *visits) == [("a/2", "a/1"), ("a/2", "a/2")]


def test_search_by_picture_and_by_track():
    stage = ReidStage(site(), embed)
    assert stage.search(crop(RED), 5) == []
    visits = stay("a", 1, 0, 3, RED), stay("a", 2, 0, 3, BLUE), stay("b", 5, 9, 12, RED)
    play(stage, frames(*visits, stay("c", 1, 9, 12, GREEN)))
    best, second = stage.search(np.full((300, 110, 3), BLUE, np.uint8), 2)
    assert (best.identity, best.time_s) == ("a/2", START_S + 3)
    assert best.score > 0.9 > second.score
    matches = stage.search_track("a", 1, 9)
    assert [(m.camera, m.track_id, m.identity) for m in matches] == [
        ("b", 5, "a/1"),
        ("c", 1, "c/1"),
    ]
    assert stage.search_track("a", 99, 9) == []


def test_someone_forgotten_is_neither_found_nor_recognised():
    stage = ReidStage(site(), embed)
    play(stage, frames(stay("a", 1, 0, 3, RED), stay("a", 2, 0, 3, BLUE), stay("b", 1, 9, 12, RED)))
    stage.take_changes()
    assert (stage.forget("a/1"), stage.forget("a/1")) == (2, 0)
    assert stage.take_changes() == {"a/1": None, "b/1": None}
    assert [match.identity for match in stage.search(crop(RED), 9)] == ["a/2"]
    assert not play(stage, frames(stay("c", 1, 20, 23, RED)))


def test_tracks_expire_by_capture_time_and_an_identity_outlives_its_first():
    stage = ReidStage(site(reid={"keep_s": 100}), embed)
    visits = [stay("abc"[index], 1, 80 * index, 80 * index + 3, RED) for index in range(3)]
    assert told(play(stage, frames(*visits))) == [("b/1", "a/1"), ("c/1", "a/1")]
    assert [sighting.camera for sighting in stage.identity("a/1")] == ["b", "c"]
    assert not play(stage, frames(stay("a", 2, 400, 403, RED)))
    assert [name for name, entry in stage.take_changes().items() if entry] == ["a/2"]


def test_a_recording_of_yesterday_keeps_its_tracks_beside_one_of_today():
    today = frames(stay("a", 1, 86_400, 86_420))
    yesterday = frames(stay("b", 1, 0, 3, RED), stay("b", 2, 9, 12, RED))
    messages = [views for pair in zip(today, yesterday, strict=False) for views in pair]
    assert told(play(ReidStage(site(), embed), messages)) == [("b/2", "b/1")]


def test_memory_is_flat_over_many_tracks():
    stage, random, sizes = (
        ReidStage(site(QUAY, reid={"max_tracks": 20}), embed),
        np.random.default_rng(0),
        [],
    )
    tracemalloc.start()
    for index in range(120):
        clothes = tuple(random.integers(0, 256, 3))
        play(stage, frames(stay("abc"[index % 3], index, 30 * index, 30 * index, clothes)))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert len(stage.search(crop(RED), 100)) == 20 + 1  # The limit, and the latest frame's.
    assert len(stage.take_changes()) < 50
    assert sizes[-1] - sizes[50] < 100_000


def test_a_changed_site_takes_effect():
    stage = ReidStage(site(), embed)
    stage.configure(site(reid={"enabled": False}))
    assert not play(stage, frames(stay("a", 1, 0, 3, RED), stay("b", 1, 9, 12, RED)))
    assert not stage.take_changes()


def test_the_floor_backing_a_match_by_looks_is_announced_once():
    visits = stay("a", 1, 0, 15, RED), stay("b", 1, 3.2, 15, RED)
    out_of_step = sorted((f for v in visits for f in frames(v)), key=lambda f: f.stamp.time_s)
    found = play(ReidStage(site(QUAY), embed), out_of_step)
    assert {recognition.identity for recognition in found} == {"a/1"}
    assert [bool(recognition.beside) for recognition in found] == [False, True]


def as_vehicles(messages, *ids):
    return [replace(views, vehicles=frozenset(ids) & set(views.ids.tolist())) for views in messages]


def test_a_vehicle_is_known_again_by_mdrs_and_is_never_a_person():
    visits = [stay("a", 1, 0, 2, RED), stay("b", 2, 4, 6, RED), stay("c", 3, 7, 9, RED)]
    visits.append(stay("b", 4, 10, 12, BLUE))
    stage = ReidStage(site(QUAY), embed)
    (found,) = play(stage, as_vehicles(frames(*visits), 1, 2, 4))
    assert (found.camera, found.track_id, found.identity) == ("b", 2, "a/1")
    assert [match.track_id for match in stage.search_track("a", 1, 9)] == [2, 4]
    assert [match.track_id for match in stage.search(crop(RED), 9)] == [3]
