"""Two cameras without floor points, whose light makes everyone look unlike themselves."""

import numpy as np

from visits import frames, play, site, stay
from yardwatch.reid.stage import ReidStage

LOOKS = np.random.default_rng(0).normal(size=(256, 64)).astype(np.float32)


def embed(crops):
    """A crop's red says who it is, and its blue which camera's light they are in."""
    rows = LOOKS[crops[:, 0, 0, 0]] + LOOKS[crops[:, 0, 0, 2]]
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def found(on_a, on_b, **reid):
    """Someone comes every 4 s and stays for 10."""
    visits = [
        stay(camera, turn, 4 * turn, 4 * turn + 10, (20 * person, 0, light))
        for camera, people, light in (("a", on_a, 1), ("b", on_b, 255))
        for turn, person in enumerate(people)
    ]
    stage = ReidStage(site(reid={"mdrs_share": 0, **reid}), embed)
    return play(stage, frames(*visits))


def test_people_are_paired_once_many_match_at_the_same_time_but_never_as_the_floor_would():
    matches = found(range(8), range(8))
    assert {(m.camera, m.track_id, m.identity) for m in matches} == {
        ("b", turn, f"a/{turn}") for turn in range(8)
    }
    assert not any(match.beside for match in matches)
    assert not found(range(8), range(8), min_score=1)


def test_one_lookalike_among_strangers_is_taken_for_chance():
    assert not found([0, 1, 2, 3, 4, 5, 6], [7, 8, 9, 3, 10, 11, 12])


def test_two_crews_in_uniform_are_not_paired():
    assert not found([0, 1] * 5, [0, 1] * 5)
