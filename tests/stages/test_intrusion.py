from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from scenes import START_S, Walker, alerts_from, frames, incidents, length_s, play, site
from yardwatch.core.messages import Ending

RULE = {"type": "intrusion", "zone": "crane"}
CRANE = site(RULE)
ORANGE = (240, 120, 10)


def standing(x, seconds, **more):
    return Walker([(0, x, 400), (seconds, x, 400)], **more)


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_a_visit_opens_and_closes_one_incident_at_the_right_times(fps):
    alerts = play(
        CRANE, [Walker([(0, 300, 400), (6, 700, 400), (12, 300, 400), (20, 300, 400)])], 20, fps=fps
    )
    (closed,) = incidents(alerts)
    assert (alerts[0].change, alerts[0].data.ended_at, alerts[-1].change) == (
        "opened",
        None,
        "closed",
    )
    assert [alert.data.revision for alert in alerts] == list(range(1, len(alerts) + 1))
    assert (closed.rule, closed.zone, closed.close_reason) == ("intrusion", "crane", "cleared")
    assert closed.offset_s == pytest.approx(3.2, abs=0.4)
    assert length_s(closed) == pytest.approx(6, abs=0.6)


def test_a_track_id_that_changes_twice_is_one_incident():
    walker = Walker([(0, 600, 400), (45, 900, 400)], hidden=[(10, 16), (30, 36)])
    alerts = play(CRANE, [walker], 45, jitter=1)
    assert [alert.change for alert in alerts] == ["opened", "updated", "updated", "closed"]
    assert alerts[-1].data.track_ids == [1, 2, 3]
    assert length_s(alerts[-1].data) > 44


def test_the_dwell_timer_runs_on_while_someone_is_hidden():
    alerts = play(site({**RULE, "min_duration_s": 10}), [standing(700, 12, hidden=[(3, 9)])], 12)
    assert (alerts[0].time - alerts[0].data.started_at).total_seconds() == pytest.approx(
        10, abs=0.2
    )
    assert alerts[0].data.offset_s == 0


def test_two_glimpses_with_a_gap_between_are_no_dwell():
    assert play(CRANE, [standing(700, 5.3, hidden=[(0.2, 5)])], 8) == []


def test_two_people_side_by_side_are_both_reported():
    found = incidents(play(CRANE, [standing(700, 5), standing(735, 5)], 5, jitter=1))
    assert sorted(incident.track_ids for incident in found) == [[1], [2]]
    assert found[0].identity != found[1].identity


def test_someone_who_enters_where_another_just_left_is_reported_even_in_the_same_uniform():
    first, second = (
        Walker([(0, 700, 400), (4, 1010, 400)]),
        Walker([(5.5, 1010, 400), (9, 700, 400)]),
    )
    found = incidents(play(CRANE, [first, second], 9))
    assert [incident.close_reason for incident in found] == ["out_of_view", "recording_ended"]


def test_other_clothes_on_a_hidden_persons_spot_are_another_incident():
    second = Walker([(7, 700, 400), (12, 700, 400)], clothes=ORANGE)
    assert len(incidents(play(CRANE, [standing(700, 3), second], 12))) == 2


def test_the_same_clothes_far_from_a_hidden_person_are_another_incident():
    second = Walker([(6, 950, 150), (12, 950, 150)])
    assert len(incidents(play(CRANE, [standing(550, 3), second], 12))) == 2


def test_a_person_hidden_for_too_long_ends_when_last_seen():
    (incident,) = incidents(play(CRANE, [standing(700, 4)], 20))
    assert (incident.close_reason, round(length_s(incident))) == ("out_of_view", 4)


def test_a_poster_that_is_found_only_at_times_is_one_incident():
    poster = Walker([(0, 700, 400), (100, 700, 400)], hidden=[(12, 50), (53, 95)])
    assert len(incidents(play(CRANE, [poster], 100, fps=5))) == 1


def test_waiting_for_a_poster_does_not_excuse_someone_beside_it():
    visitor = Walker([(30, 750, 400), (35, 750, 400)])
    assert len(incidents(play(CRANE, [standing(700, 12), visitor], 35, fps=5))) == 2


def test_someone_who_stands_on_the_edge_never_enters():
    assert play(CRANE, [standing(500, 120)], 120, jitter=3) == []


def test_someone_who_enters_and_then_stands_on_the_edge_does_not_flap():
    walker = Walker([(0, 600, 400), (3, 600, 400), (5, 500, 400), (120, 500, 400)])
    assert [alert.change for alert in play(CRANE, [walker], 120, jitter=3)] == ["opened", "closed"]


def test_a_box_that_stretches_over_the_edge_for_one_frame_is_no_entry():
    messages = list(frames([standing(485, 6)], 6))
    messages[30].boxes[0, 2] += 60
    assert alerts_from(CRANE, messages) == []


def test_feet_cut_off_by_the_frame_are_inside_a_zone_that_reaches_its_edge():
    assert len(incidents(play(CRANE, [Walker([(0, 700, 640), (3, 700, 640)])], 3))) == 1


def test_a_brief_visit_just_before_a_real_one_does_not_mask_it():
    path = [
        (0, 470, 400),
        (1, 515, 400),
        (2, 470, 400),
        (4, 470, 400),
        (5, 560, 400),
        (9, 560, 400),
    ]
    (incident,) = incidents(play(CRANE, [Walker(path)], 9))
    assert incident.offset_s == pytest.approx(4.4, abs=0.3)


def test_an_excluded_zone_is_exempt():
    settings = site({"type": "intrusion", "exclude_zones": ["crane"]})
    (incident,) = incidents(play(settings, [standing(700, 3), standing(200, 3)], 3))
    assert incident.track_ids == [2]


def test_a_lost_stream_closes_the_incident_as_source_lost():
    (incident,) = incidents(play(CRANE, [standing(700, 9)], 5, Ending.SOURCE_LOST))
    assert incident.close_reason == "source_lost"


@pytest.mark.parametrize(("local", "count"), [("18:30", 0), ("19:30", 1)])
def test_the_schedule_is_in_the_sites_time_zone(local, count):
    settings = site({**RULE, "schedule": {"from": "19:00", "to": "07:00"}}, timezone="Asia/Kolkata")
    start = datetime.fromisoformat(f"2026-03-02 {local}").replace(tzinfo=ZoneInfo("Asia/Kolkata"))
    assert len(incidents(play(settings, [standing(700, 3)], 3, start_s=start.timestamp()))) == count


def test_a_replay_gives_the_same_alerts():
    walkers = [standing(700, 9, hidden=[(2, 8)]), standing(900, 5)]
    first = play(CRANE, walkers, 9, jitter=2)
    assert len({alert.id for alert in first}) == 5
    assert play(CRANE, walkers, 9, jitter=2) == first


def test_someone_who_walks_on_behind_a_long_truck_is_one_incident():
    walker = Walker([(0, 50, 400), (10, 900, 400)], hidden=[(2, 8)])
    (incident,) = incidents(play(site({"type": "intrusion"}), [walker], 10))
    assert incident.track_ids == [1, 2]


def test_a_stranger_who_comes_the_other_way_is_not_the_hidden_person():
    first, second = Walker([(0, 80, 400), (3, 380, 400)]), Walker([(9, 985, 400), (12, 685, 400)])
    assert len(incidents(play(site({"type": "intrusion"}), [first, second], 12))) == 2


def test_a_bad_box_just_after_an_occlusion_does_not_close_the_incident():
    path = [
        (0, 520, 400),
        (8, 520, 400),
        (9, 488, 400),
        (9.3, 488, 400),
        (9.4, 520, 400),
        (15, 520, 400),
    ]
    assert len(incidents(play(CRANE, [Walker(path, hidden=[(3, 9)])], 15))) == 1


def test_a_stream_lost_just_after_a_bad_box_is_still_source_lost():
    walker = Walker([(0, 512, 400), (4.5, 512, 400), (4.7, 485, 400), (9, 485, 400)])
    (incident,) = incidents(play(CRANE, [walker], 5, Ending.SOURCE_LOST))
    assert incident.close_reason == "source_lost"


def test_people_in_plain_view_are_kept_however_short_hidden_s_is():
    settings = site(RULE, camera_defaults={"hidden_s": 0})
    assert len(incidents(play(settings, [standing(700, 9)], 9, fps=1))) == 1


def test_something_that_looked_like_a_person_for_one_moment_raises_nothing():
    messages = list(frames([standing(700, 30, score=0.25)], 30))
    for message in messages[:2]:
        message.scores[:] = 0.7
    assert alerts_from(CRANE, messages) == []


@pytest.mark.parametrize("fps", [2, 4, 30])
@pytest.mark.parametrize("entry_s", [3.05, 3.3])
def test_the_onset_is_when_the_edge_was_crossed_whatever_the_frame_rate(fps, entry_s):
    walker = Walker([(0, 500 - 60 * entry_s, 400), (entry_s + 3, 680, 400)])
    (incident,) = incidents(play(CRANE, [walker], 6, fps=fps))
    assert incident.offset_s == pytest.approx(entry_s, abs=0.05)


def test_someone_who_turns_up_inside_is_timed_from_their_first_frame():
    (incident,) = incidents(play(CRANE, [standing(700, 4, hidden=[(0, 2)])], 5, fps=2))
    assert incident.offset_s == 2


def test_someone_who_enters_behind_a_pillar_is_timed_from_the_edge():
    walker = Walker([(0, 320, 400), (5, 620, 400)], hidden=[(2, 4)])
    (incident,) = incidents(play(CRANE, [walker], 5))
    assert incident.offset_s == pytest.approx(3, abs=0.1)


def test_one_stretched_box_is_no_entry_at_the_lowest_rate_either():
    messages = list(frames([standing(499, 9)], 9, fps=1))
    messages[4].boxes[0, 2] += 30
    assert alerts_from(site({**RULE, "min_duration_s": 0.5}), messages) == []


def test_a_long_wait_on_the_edge_does_not_delay_the_alert():
    walker = Walker([(0, 502, 400), (20, 502, 400), (22, 600, 400)])
    assert 20 < play(CRANE, [walker], 22)[0].time.timestamp() - START_S < 21


def test_someone_who_walks_behind_another_just_after_both_appeared_is_not_taken_for_them():
    behind = Walker([(0, 640, 400), (0.7, 698, 400)])
    found = incidents(play(CRANE, [behind, Walker([(0, 740, 400), (3, 590, 400)])], 3))
    assert [incident.track_ids for incident in found] == [[2]]


def test_a_stranger_who_barely_fits_a_hidden_person_in_both_place_and_size_is_reported():
    second = Walker([(4, 790, 420), (7, 790, 420)], size=(56, 140))
    assert len(incidents(play(CRANE, [standing(700, 3), second], 7))) == 2


@pytest.mark.parametrize("fps", [2, 4, 10])
def test_one_bad_box_of_someone_who_waits_on_the_edge_opens_nothing_at_any_rate(fps):
    path = [(0, 502, 400), (9.99, 502, 400), (10, 510, 400), (10.01, 502, 400), (13, 502, 400)]
    assert not play(CRANE, [Walker(path)], 13, fps=fps)


def test_time_hidden_just_outside_is_not_all_taken_for_time_inside():
    path = [(0, 499, 400), (6.5, 499, 400), (7, 520, 400), (8, 520, 400), (8.3, 480, 400)]
    walker = Walker([*path, (12, 480, 400)], hidden=[(3, 7)])
    assert not play(site({**RULE, "min_duration_s": 4}), [walker], 12)
