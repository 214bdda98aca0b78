"""Tracks that change person, from re-ID's finding to the files of a run."""

import contextlib
import csv
from dataclasses import replace

import numpy as np
import pytest

from ledgers import event, latest, tell
from visits import QUAY, START_S, STORED, Visit, embed, frames, play, site, stored, told
from yardwatch.alerting.database import Database
from yardwatch.alerting.identities import Identities
from yardwatch.alerting.recorder import Recorder
from yardwatch.alerting.records import renumber
from yardwatch.console.cameras import Cameras
from yardwatch.console.local import RunFolder
from yardwatch.core.colours import unknown_colours
from yardwatch.core.messages import Ending, Headwear, Identity, Stamp, Stretch, Tracks
from yardwatch.reid.stage import ReidStage
from yardwatch.results.folder import ResultsFolder
from yardwatch.results.monitor import Monitor
from yardwatch.results.status import Origin
from yardwatch.results.stretches import Stretches
from yardwatch.serving.settings import Settings

EAST, WEST = [(0, 2, 5), (8, 10, 5), (16, 18, 5)], [(0, 18, 5.3), (8, 10, 5.3), (16, 2, 5.3)]


def passing(swapping):
    """Two people pass each other after 8 s, and there one camera's tracks change over."""
    turned = EAST[:2] + WEST[2:], WEST[:2] + EAST[2:]
    return [
        Visit(camera, track_id, path)
        for camera in "ab"
        for track_id, path in enumerate(turned if camera == swapping else (EAST, WEST), 1)
    ]


def run(out, messages, people, numbered=True):
    """Who is at the left and right of each camera on each frame, by the files."""
    known, settings = Identities(), site(QUAY)
    results = ResultsFolder(out, settings, False, known.identity)
    (out / "site.yaml").write_text(settings.model_dump_json(exclude_defaults=True))
    monitor = Monitor(
        out, settings, Origin(config="site.yaml", sources=[], model=""), results.coverage
    )
    recorder = Recorder(settings, out, lambda _: None, {})

    def note(stretch):
        monitor.cut(stretch)
        if numbered:
            results.add(stretch)

    stage = ReidStage(settings, embed, note=note)
    for views in messages:
        number, ones = round(2 * (views.stamp.time_s - START_S)) + 1, np.ones(len(views.ids))
        stamp, sure = replace(views.stamp, number=number, offset_s=number / 2), ones > 0
        moving, colours = (views.boxes, views.velocities_xy), unknown_colours(len(ones))
        results.add(tracks := Tracks(stamp, views.ids, sure, sure, *moving, ones, colours, ones))
        monitor.add(tracks, None)
        for found in stage.process(views):
            known.add(found)
            recorder.recognise(stamp.camera, [found])
    for camera, *ids in people:
        results.add(Identity(camera, f"{camera}/{ids[0]}", tuple(ids), Headwear.UNKNOWN))
    for camera, cuts in results.cuts.items():
        monitor.renumber(camera, cuts.parts())
    for part in (recorder, results, monitor):
        part.close()
    rows = list(csv.reader((out / "identities.csv").read_text().splitlines()))[1:]
    names, seen = {(camera, int(track)): name for camera, track, name in rows}, {}
    assert len(names) == len(rows)
    for camera in "ab":
        table = np.loadtxt(out / "tracks" / f"{camera}.txt", delimiter=",")
        for frame, track_id in table[table[:, 2].argsort(), :2].astype(int).tolist():
            seen.setdefault((camera, frame), []).append(names[camera, track_id])
    return seen


def with_velocities(messages):
    last = {}
    for views in messages:
        before = last.get(views.stamp.camera, views.boxes)
        last[views.stamp.camera] = views.boxes
        yield replace(views, velocities_xy=2 * (views.boxes - before)[:, :2])


@pytest.mark.parametrize(("swapping", "behind_s"), [("a", 0), ("b", 0), ("a", 10), ("b", 10)])
def test_a_swap_on_one_camera_is_undone_in_the_files(tmp_path, swapping, behind_s):
    messages = sorted(
        with_velocities(frames(*passing(swapping))),
        key=lambda views: views.stamp.time_s + behind_s * (views.stamp.camera == "b"),
    )
    seen = run(tmp_path, messages, [(camera, i) for camera in "ab" for i in (1, 2)])
    east, west = seen["a", 1]
    assert east != west
    for camera in "ab":
        assert all(seen[camera, frame] == [east, west] for frame in range(1, 16))
        assert all(seen[camera, frame] == [west, east] for frame in range(20, 34))


@pytest.mark.parametrize("swapping", "ab")
@pytest.mark.parametrize("numbered", [True, False])
def test_the_consoles_routes_follow_people_through_a_swap(tmp_path, swapping, numbered):
    """A live camera's stretches get no numbers."""
    messages = with_velocities(frames(*passing(swapping)))
    run(tmp_path, messages, [(camera, i) for camera in "ab" for i in (1, 2)], numbered)
    cameras, steady = Cameras(RunFolder(tmp_path, None)), "ab".replace(swapping, "")
    for track_id, heading in (1, 1), (2, -1):
        legs = cameras._route({"identity": f"{steady}/{track_id}"})
        own = [leg for leg in legs if leg["camera"] == swapping]
        assert len(legs) == 3
        assert [leg["track_id"] for leg in own] == [track_id + 2 * numbered, 3 - track_id]
        steps_m = heading * np.diff([x for leg in own for x, _ in leg["path"]])
        assert len(steps_m) > 28 and steps_m.min() >= -0.5 and steps_m.sum() == pytest.approx(16)


def test_people_who_pass_without_a_swap_are_not_cut():
    cuts = []
    found = play(ReidStage(site(QUAY), embed, note=cuts.append), frames(*passing(None)))
    assert (sorted(told(found)), cuts) == ([("b/1", "a/1"), ("b/2", "a/2")], [])


def test_a_cut_survives_a_restart_and_is_forgotten_with_its_person():
    stage = ReidStage(site(QUAY), embed)
    play(stage, with_velocities(frames(*passing("b"))))
    stage = ReidStage(site(QUAY), embed, map(STORED.validate_json, stored(stage).values()))
    route = [(s.camera, s.track_id, s.first_s > START_S) for s in stage.identity("a/1")]
    assert route == [("a", 1, False), ("b", 1, False), ("b", 2, True)]
    assert (stage.forget("a/1"), len(stage.identity("a/2"))) == (3, 3)


def test_one_cameras_guess_does_not_join_two_whom_another_saw_at_once(tmp_path):
    left, right = [(0, 3, 5), (20, 3, 5)], [(0, 15, 5), (20, 15, 5)]
    visits = [Visit("a", 1, left), Visit("a", 2, right), Visit("b", 1, [left[0], (8, 3, 5)])]
    visits.append(Visit("b", 2, [(12, 15, 5), right[1]]))
    seen = run(tmp_path, frames(*visits), [("a", 1), ("a", 2), ("b", 1, 2)])
    assert (seen["a", 1], seen["b", 1], seen["b", 40]) == (["a/1", "a/2"], ["a/1"], ["a/2"])


def test_an_offset_between_two_floors_is_learnt_and_kept_until_the_points_change():
    walk = [(8 * leg, 3 + 12 * (leg % 2), 3 + leg) for leg in range(7)]
    stage = ReidStage(site(QUAY, shift_m=0.9), embed)
    play(stage, frames(Visit("a", 1, walk), Visit("b", 1, walk)))
    saved = [STORED.validate_json(entry) for entry in stored(stage).values()]
    # On b, the first stands just where a's floor puts the second.
    spots = [("a", 2, 8), ("a", 3, 8.9), ("b", 2, 8)]
    pair = [Visit(camera, i, [(60, x, 5), (66, x, 5)]) for camera, i, x in spots]
    for shift_m, partner in ((0.9, "a/2"), (0.91, "a/3")):
        again = ReidStage(site(QUAY, shift_m=shift_m), embed, saved)
        assert told(play(again, frames(*pair))) == [("b/2", partner)]


def test_an_incident_from_before_a_swap_names_the_renumbered_track(tmp_path):
    cuts, ones = Stretches(tmp_path / "gate.txt"), np.ones(1)
    for second in range(20):
        rest = ones > 0, ones > 0, np.ones((1, 4)), np.ones((1, 2)), ones, unknown_colours(1), ones
        stamp = Stamp("gate", second + 1, START_S + second, second, (640, 480))
        truck = Tracks(stamp, np.array([2]), *rest)
        cuts.see(Tracks(stamp, np.array([1]), *rest, things=truck))
    cuts.add(Stretch("gate", 1, START_S + 8, "deck/1"))
    with contextlib.closing(Database(Settings(data=tmp_path))) as database:
        for start_s, end_s in (1, 5), (6, 12), (13, 15):
            began = replace(event(f"{start_s}", end_s), started_s=START_S + start_s)
            tell(database.write, began, replace(began, ending=Ending.CLEARED))
        database.write(lambda connection: renumber(connection, "gate", cuts.parts()))
        assert [incident.track_ids for incident in latest(database.write)] == [[3], [3, 1], [1]]
