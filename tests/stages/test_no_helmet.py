import numpy as np
import pytest

from scenes import Walker, incidents, length_s, play, site
from yardwatch.behaviour.headwear import HeadVote
from yardwatch.models.detector import Objects
from yardwatch.models.heads import tie_heads

SITE = site({"type": "no_helmet"})
HELMET, BARE, UNSEEN = 0.8, -0.8, 0.0


def watch(helmet, seconds=20, **more):
    return incidents(
        play(SITE, [Walker([(0, 200, 400), (seconds, 400, 400)], helmet=helmet, **more)], seconds)
    )


def test_a_bare_head_is_one_incident():
    (incident,) = watch(BARE)
    assert (incident.rule, incident.severity) == ("no_helmet", "medium")
    assert incident.offset_s < 1


@pytest.mark.parametrize("helmet", [HELMET, UNSEEN])
def test_a_helmet_or_an_unknown_head_is_none(helmet):
    assert watch(helmet) == []


@pytest.mark.parametrize("otherwise", [HELMET, UNSEEN])
def test_a_bad_frame_now_and_then_is_outvoted(otherwise):
    assert watch(lambda t: BARE if round(t * 10) % 70 == 30 else otherwise, 120) == []


def test_two_looks_a_second_are_enough():
    (incident,) = watch(lambda t: BARE if round(t * 10) % 5 == 0 else UNSEEN)
    assert incident.offset_s <= 1.5


def test_the_incident_goes_on_while_the_head_is_unseen_and_the_track_changes():
    (incident,) = watch(lambda t: BARE if t < 3 else UNSEEN, hidden=[(8, 13)])
    assert (incident.track_ids, incident.close_reason) == ([1, 2], "recording_ended")


def test_taking_a_helmet_off_opens_and_putting_it_on_closes():
    (incident,) = watch(lambda t: BARE if 5 <= t < 15 else HELMET, 30)
    assert 5 < incident.offset_s < 10
    assert incident.close_reason == "cleared"
    assert incident.offset_s + length_s(incident) == pytest.approx(18, abs=1)


def test_of_two_neighbours_only_the_bare_one_is_reported():
    pair = [Walker([(0, x, 400), (5, x, 400)], helmet=h) for x, h in ((200, HELMET), (230, BARE))]
    assert [incident.track_ids for incident in incidents(play(SITE, pair, 5))] == [[2]]


def tied(people, heads):
    found = Objects(np.array(heads, float).reshape(-1, 4), np.full((len(heads), 1), 0.8))
    return dict(
        zip(*(part.tolist() for part in tie_heads(np.array(people, float), found)), strict=True)
    )


STANDING, ON_TOP = [100, 100, 160, 280], [117, 100, 143, 130]


@pytest.mark.parametrize(
    ("people", "heads", "pairs"),
    [
        ([STANDING], [ON_TOP], {0: 0}),
        ([STANDING], [], {}),
        ([STANDING], [[130, 180, 156, 210]], {}),  # Held at the hip.
        ([STANDING], [[130, 180, 156, 210], ON_TOP], {0: 1}),
        ([STANDING], [[200, 100, 226, 130]], {}),  # On a shelf beside them.
        ([STANDING], [[127, 100, 133, 107]], {}),  # Someone far behind.
        ([STANDING, [130, 95, 190, 275]], [[144, 95, 170, 125]], {1: 0}),  # A neighbour's.
        ([[100, 200, 280, 260]], [[100, 225, 130, 251]], {0: 0}),  # Lying down.
    ],
)
def test_a_head_belongs_only_to_the_person_it_is_on(people, heads, pairs):
    assert tied(people, heads) == pairs


def test_a_cap_is_a_fake_helmet_and_no_helmet_but_a_neighbours_hair_is_only_the_second():
    capped = Walker([(0, 300, 300), (5, 300, 300)], helmet=-0.8, cap=True)
    neighbour = Walker([(0, 325, 300), (5, 325, 300)], helmet=-0.8, clothes=(200, 20, 20))
    settings = site({"type": "no_helmet"}, {"type": "fake_helmet"})
    found = incidents(play(settings, [capped, neighbour], 5, jitter=1))
    assert sorted((incident.rule, *incident.track_ids) for incident in found) == [
        ("fake_helmet", 1),
        ("no_helmet", 1),
        ("no_helmet", 2),
    ]


def test_looks_that_disagree_leave_the_head_unknown():
    vote = HeadVote()
    for index in range(200):
        vote.add(index / 10, HELMET if index % 2 else BARE)
    assert vote.verdict == "unknown"
