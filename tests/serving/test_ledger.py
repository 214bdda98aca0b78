"""The incident database, on SQLite and on a real PostgreSQL."""

import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ledgers import FAULT, INTRUSION, alerts, event, fault, latest, recognised, tell
from scenes import START_S, site
from yardwatch.alerting import queries, tables
from yardwatch.alerting.database import Database, _engine, migrate
from yardwatch.alerting.deliveries import UNROUTED
from yardwatch.alerting.ledger import Ledger
from yardwatch.alerting.records import store
from yardwatch.alerting.stage import AlertingStage, revise
from yardwatch.alerting.watchdog import Watchdog
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending, Recognition
from yardwatch.core.review import Filter
from yardwatch.serving.codec import Findings
from yardwatch.serving.failures import patiently


def test_the_migrations_make_the_tables_that_the_code_expects(run, settings):
    with _engine(settings).begin() as connection:
        migrate(connection)
    assert run(lambda c: compare_metadata(MigrationContext.configure(c), tables.METADATA)) == []
    assert run(lambda c: MigrationContext.configure(c).get_current_revision()) == tables.VERSION


def test_a_database_of_the_first_version_goes_on(run, settings):
    with _engine(settings).begin() as connection:
        migrate(connection, "1")
        (opened,) = AlertingStage("site", lambda *_: None).process(event())
        old = sa.MetaData()
        old.reflect(connection)
        hazard = tables.hazard_id(event()), opened.subject, "gate", True
        for name, row in {
            "incidents": (
                opened.subject,
                "site",
                "intrusion",
                START_S,
                True,
                opened.data.model_dump_json(),
            ),
            "hazards": (*hazard, tables.EVENT.dump_json(event()).decode(), None),
            "alerts": (0, opened.subject, 1, opened.model_dump_json(), None, True),
        }.items():
            connection.execute(old.tables[name].insert().values(row))
    wanted = Filter(camera="gate", severity="high", review="new", open_only=True)
    assert run(lambda c: queries.list_incidents(c, 9, "", wanted)) == [opened.data]
    assert run(lambda c: c.execute(UNROUTED).all()) == []  # No receiver is told of the past.
    tell(run, event(at_s=2, ending=Ending.CLEARED))
    assert [i.close_reason for i in run(lambda c: queries.list_incidents(c, 9))] == ["cleared"]


def test_a_newer_database_is_refused_and_left_alone(run, settings):
    run(lambda c: c.exec_driver_sql("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(InvalidInput, match="newer"):
        asyncio.run(Database(settings).run(lambda _: None))


def test_a_replay_from_any_point_changes_nothing(run):
    story = [event(), event(at_s=2, track_ids=(1, 2))]
    story.append(replace(story[-1], time_s=START_S + 3, ending=Ending.CLEARED))
    for start, told in (0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3):
        for one in story[start:told]:
            tell(run, one, census=[] if one.ending else [one])
    assert [alert.change for alert in alerts(run)] == ["opened", "updated", "closed"]


def test_a_transaction_that_fails_leaves_neither_incident_nor_alert(run):
    def crash(connection):
        Ledger(connection, "site", ["gate"], []).add("gate", "site", Findings(0, [event()], None))
        raise KeyError

    with pytest.raises(KeyError):
        run(crash)
    assert (alerts(run), run(lambda c: queries.list_incidents(c, 9))) == ([], [])


def test_a_census_opens_what_was_missed_and_closes_what_is_gone(run):
    tell(run, census=[event()], at_s=5)
    tell(run, census=[], at_s=0.5)  # Older than the hazard, so it says nothing of it.
    tell(run, census=[], at_s=6, camera="deck")
    assert [alert.change for alert in alerts(run)] == ["opened"]
    tell(run, census=[], at_s=10)
    assert alerts(run)[-1].data.close_reason == "stopped"


def test_a_hazard_whose_start_was_lost_is_still_reported(run):
    tell(run, event(ending=Ending.OUT_OF_VIEW))
    assert [alert.change for alert in alerts(run)] == ["opened", "closed"]


def test_cameras_that_fail_together_are_one_incident_until_the_last_is_back(run):
    faults = [event(name, camera=name, rule=FAULT, track_ids=(), identity=None) for name in "ab"]
    for one in (*faults, *(replace(f, ending=Ending.CLEARED) for f in faults)):
        assert not any(alert.data.ended_at for alert in alerts(run))
        tell(run, one)
    assert [(a.change, a.data.cameras) for a in alerts(run)][1:] == [
        ("updated", ["a", "b"]),
        ("closed", ["a", "b"]),
    ]


def test_an_identity_reaches_incidents_that_open_before_and_after_it(run):
    tell(run, event())
    found = [Recognition("gate", 1, "deck/7", START_S, 0.9)]
    for _ in range(2):
        run(lambda c: Ledger(c, "site", ["gate"], []).recognise(found, "site", None))
    tell(run, event("b"))
    assert [alert.data.identity for alert in alerts(run)] == ["gate/1", "deck/7", "deck/7"]


def test_of_two_replicas_that_revise_at_once_the_slower_reads_again(run):
    tell(run, event())
    stale = [alerts(run)[0].data]
    tell(run, event(at_s=2, track_ids=(1, 2)))

    def acknowledge(connection):
        read = stale.pop() if stale else queries.list_incidents(connection, 1)[0]
        store(connection, revise("site", read, START_S, acknowledged_by="ops"))

    run(acknowledge)
    last = alerts(run)[-1].data
    assert (last.revision, last.track_ids, last.acknowledged_by) == (3, [1, 2], "ops")


def test_pages_hold_each_matching_incident_once(run):
    for index in range(7):
        tell(run, event(f"k{index}", camera="gate" if index < 5 else "deck"))
    tell(run, event("k0", ending=Ending.CLEARED))
    first = run(lambda c: queries.list_incidents(c, 3, "", Filter(camera="gate")))
    rest = run(lambda c: queries.list_incidents(c, 3, first[-1].incident_id, Filter(camera="gate")))
    assert len({incident.incident_id for incident in first + rest}) == len(first + rest) == 5
    assert len(run(lambda c: queries.list_incidents(c, 9, "", Filter(open_only=True)))) == 6
    assert run(lambda c: queries.list_incidents(c, 9, "", Filter(rule="' OR 1=1 --"))) == []


def test_the_watchdog_does_not_blame_cameras_for_its_own_pause():
    watchdog = Watchdog()
    assert [watchdog.overdue({"gate"}, clock_s) for clock_s in (1, 500)] == [set(), set()]
    for clock_s in range(501, 530):
        watchdog.heard("deck")
        overdue = watchdog.overdue({"gate", "deck"}, clock_s)
    assert overdue == {"gate"}


def test_an_unheard_camera_gets_each_fault_rule_in_its_time_until_the_rule_goes(run):
    trial, real = (
        {"type": "camera_fault", "mode": "trial"},
        {"type": "camera_fault", "min_duration_s": 60},
    )
    watchdog, clock = Watchdog(), iter(range(1, 999))

    def after(seconds, settings):
        for _ in range(seconds):
            watchdog.overdue({"gate"}, now_s := next(clock))
        due = watchdog.faults(settings, "gate", now_s)
        run(lambda c: Ledger(c, "site", ["gate"], []).set_faults("gate", "site", now_s, due))
        return [(alert.change, alert.data.mode) for alert in alerts(run)]

    assert after(40, site(trial, real)) == [("opened", "trial")]
    assert after(40, site(trial, real))[1:] == [("opened", "alert")]
    assert after(1, site(trial))[2:] == [("closed", "alert")]


def test_an_outage_that_replicas_write_at_once_is_one_incident_and_closes(run, settings):
    def replica(database, cameras, **more):
        for name in cameras:
            tell(
                lambda work: asyncio.run(patiently(lambda: database.run(work))), fault(name, **more)
            )

    shares = [[f"{area}{n}" for n in range(5)] for area in "abcdef"]
    databases = [Database(settings) for _ in shares]
    for database in databases:  # Alembic cannot run in two threads of one process at once.
        asyncio.run(database.run(lambda _: None))
    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(replica, databases, shares))
        list(pool.map(functools.partial(replica, ending=Ending.CLEARED), databases, shares))
    (incident,) = run(lambda c: queries.list_incidents(c, 9))
    assert (len(incident.cameras), incident.close_reason) == (30, "cleared")


def test_many_cameras_that_fail_in_one_batch_make_two_alerts(run):
    events = [fault(f"camera-{n}") for n in range(200)]

    def record(connection):
        with Ledger(connection, "site", [e.camera for e in events], events) as ledger:
            for one in events:
                ledger.add(one.camera, "site", Findings(one.time_s, [one], None))

    run(record)
    assert [(a.data.revision, len(a.data.cameras)) for a in alerts(run)] == [(1, 1), (2, 200)]


@pytest.mark.parametrize("order", ["gate", "deck"])
def test_one_person_in_two_views_opens_one_incident_that_closes_with_the_last(run, order):
    recognised(run, "deck", "gate/1", "gate/1")
    first, second = sorted(("gate", "deck"), key=lambda camera: camera != order)
    for camera in (first, second):
        tell(run, event(camera, camera=camera))
    tell(run, event(first, 5, first, ending=Ending.OUT_OF_VIEW))
    assert [(i.cameras, i.ended_at) for i in latest(run)] == [([first, second], None)]
    tell(run, event(second, 6, second, ending=Ending.CLEARED))
    assert [(i.identity, i.close_reason) for i in latest(run)] == [("gate/1", "cleared")]


def test_a_later_match_merges_the_younger_and_its_withdrawal_parts_them(run):
    tell(run, event("gate"))
    tell(run, replace(event("deck", 2, "deck"), started_s=START_S + 1))
    for _ in range(2):
        recognised(run, "deck", "gate/1", "gate/1")
    elder, younger = latest(run)
    assert (elder.cameras, elder.revision) == (["gate", "deck"], 2)
    assert (younger.close_reason, younger.merged_into) == ("merged", elder.incident_id)
    recognised(run, "deck", "deck/1", at_s=9)
    tell(run, event("deck", 10, "deck", ending=Ending.CLEARED))
    elder, _, apart = latest(run)
    assert (elder.cameras, elder.ended_at) == (["gate"], None)
    assert (apart.cameras, apart.identity, apart.close_reason) == (["deck"], "deck/1", "cleared")


@pytest.mark.parametrize(
    ("beside", "rule"), [((), INTRUSION), (("gate/1",), replace(INTRUSION, type="no_helmet"))]
)
def test_looks_alone_or_another_hazard_merge_nothing(run, beside, rule):
    tell(run, event("gate"))
    tell(run, event("deck", camera="deck", rule=rule))
    recognised(run, "deck", "gate/1", *beside)
    assert [(i.cameras, i.ended_at) for i in latest(run)] == [(["gate"], None), (["deck"], None)]


def test_a_shared_incident_ends_when_the_condition_last_held_on_any_camera(run):
    recognised(run, "deck", "gate/1", "gate/1")
    for camera in ("gate", "deck"):
        tell(run, event(camera, camera=camera))
    for camera, at_s, held_s in (("gate", 103, 100), ("deck", 105, 95)):
        tell(run, event(camera, at_s, camera, ending=Ending.CLEARED, ended_s=START_S + held_s))
    assert [i.ended_at.timestamp() - START_S for i in latest(run)] == [100]


def test_a_match_withdrawn_after_the_first_person_has_gone_still_parts_them(run):
    recognised(run, "deck", "gate/1", "gate/1")
    for camera in ("gate", "deck"):
        tell(run, event(camera, camera=camera))
    tell(run, event("gate", 5, ending=Ending.OUT_OF_VIEW))
    recognised(run, "deck", "deck/1", at_s=9)
    assert [(i.cameras, bool(i.ended_at)) for i in latest(run)] == [
        (["gate"], True),
        (["deck"], False),
    ]
