"""What a live run and the services keep over days."""

import csv
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from ledgers import event, store_past, stored_tracks
from scenes import START_S, site
from yardwatch.alerting import retention, tables
from yardwatch.alerting.files import Folder
from yardwatch.alerting.recognitions import Recognitions
from yardwatch.alerting.recorder import Recorder
from yardwatch.alerting.store import open_store
from yardwatch.core.evidence import EvidenceSettings
from yardwatch.core.messages import Ending, Headwear, Identity, Recognition
from yardwatch.core.review import Filter
from yardwatch.results.folder import ResultsFolder
from yardwatch.runtime.failures import Outage

QUOTA_BYTES = 1e6  # Below what a site file may set.


def record(out, source, count):
    """The first incident stays open."""
    settings = site().model_copy(
        update={"evidence": EvidenceSettings.model_construct(records_gb=QUOTA_BYTES / 1e9)}
    )
    settings.cameras["gate"] = settings.cameras["gate"].model_copy(update={"source": source})
    results = ResultsFolder(out, settings, False, lambda *_: None)
    recorder = Recorder(settings, out, lambda _: None, {})
    for first in range(0, count, 10):
        began = [
            replace(event(f"{n}", n + 1, track_ids=(n,)), started_s=START_S + n)
            for n in range(first, first + 10)
        ]
        ended = [replace(one, ending=Ending.CLEARED) for one in began if one.key != "0"]
        recorder.tell("gate", began + ended)
        for _ in range(12):
            recorder.tick()
        for one in began:
            results.add(Identity("gate", f"gate/{one.key}", one.track_ids, Headwear.UNKNOWN))
    recorder.close()
    results.close()
    return [one.track_ids[0] for one in open_store(str(out)).incidents(Filter(), 1000)], results


def test_a_live_runs_records_keep_to_their_quota_and_lose_only_the_oldest_closed(tmp_path):
    kept, results = record(tmp_path, "rtsp://127.0.0.1/gate", 400)
    assert 20 < len(kept) < 200
    assert kept == [*range(399, 400 - len(kept), -1), 0]
    records = [path for pattern in ("alerts*", "i*") for path in tmp_path.glob(pattern)]
    assert sum(path.stat().st_size for path in records) < QUOTA_BYTES
    journal = "".join(p.read_text() for p in sorted(tmp_path.glob("alerts*"), reverse=True))
    assert 100 < results.incidents.total() == journal.count("incident.opened") < 400
    tables_of = [(tmp_path / f"identities{part}.csv").read_text() for part in (".older", "")]
    ids = [int(row["track_id"]) for text in tables_of for row in csv.DictReader(text.splitlines())]
    assert ids == list(range(ids[0], 400)) and ids[0] > 0
    engine = sa.create_engine(f"sqlite:///{tmp_path}/incidents.db")
    with engine.connect() as connection:
        for table in (tables.hazards, tables.alerts, tables.listings):
            assert len(set(connection.scalars(sa.select(table.c.incident_id)))) == len(kept)
    engine.dispose()


def test_a_full_database_loses_its_oldest_incidents_unless_something_waits_for_them(run):
    limits = EvidenceSettings.model_construct(records_gb=QUOTA_BYTES / 1e9)
    store_past(run, 200)
    oldest = sa.select(tables.incidents.c.id).order_by(tables.incidents.c.started_s).limit(6)
    *ids, owed, still_open = run(lambda c: c.scalars(oldest).all())
    waits = [
        (tables.alerts, {"published": False}),
        (tables.alerts, {"unrouted": True}),
        (tables.hazards, {"frame_offset": 0}),
        (tables.hazards, {"clip_due_s": START_S}),
    ]

    def hold(connection):
        for one, (table, values) in zip(ids, waits, strict=True):
            connection.execute(table.update().where(table.c.incident_id == one), values)
        connection.execute(tables.deliveries.insert().values(("pager", owed, 1, 0, 0, 0)))
        reopened = tables.incidents.update().where(tables.incidents.c.id == still_open)
        connection.execute(reopened, {"open": True})

    run(hold)
    while run(lambda c: retention.database_is_full(c, limits)):
        assert run(lambda c: retention.delete_oldest(c, limits, True))
    kept = stored_tracks(run)
    assert 20 < len(kept) < 100
    assert kept == [*range(6), *range(206 - len(kept), 200)]


def test_a_run_of_recordings_keeps_all(tmp_path):
    kept, results = record(tmp_path, "gate.mp4", 200)
    assert len(kept) == results.incidents.total() == 200
    assert not list(tmp_path.glob("*older*"))


def test_a_database_that_stays_unwritable_is_waited_for_once_and_not_by_each_write(
    tmp_path, monkeypatch
):
    (tmp_path / "incidents.db").mkdir()
    waits_s = []
    clock = SimpleNamespace(sleep=waits_s.append, monotonic=lambda: sum(waits_s))
    monkeypatch.setattr("yardwatch.alerting.recorder.time", clock)
    recorder = Recorder(site(), tmp_path, lambda _: None, {})
    for _ in range(3):
        with pytest.raises(Outage):
            recorder.write(lambda _: None)
    with pytest.raises(Outage):
        recorder.close()
    assert 30 <= sum(waits_s) < 60


def test_the_latest_recognitions_are_kept_for_the_end_of_a_run(tmp_path):
    kept = Recognitions(tmp_path, kept_bytes=1000)
    for n in range(500):
        kept.add(Recognition("gate", n, f"deck/{n}", 0, 0.9, {}, (f"hold/{n}",)))
    assert [kept.identity("gate", (n,)) for n in (0, 480)] == [None, "deck/480"]
    assert kept.identity("hold", (499,)) == "deck/499"
    assert not any(tmp_path.iterdir())


def test_evidence_leaves_the_last_of_a_disk_to_the_database(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(total=100e9, free=200.5e6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    Folder(tmp_path).write("small.jpg", bytes(100_000))
    with pytest.raises(Outage, match="nearly full"):
        Folder(tmp_path).write("large.mp4", bytes(900_000))
    assert [path.name for path in tmp_path.iterdir()] == ["small.jpg"]
