"""The services' database within its quota."""

import contextlib

from deploy.local.processes import wait_for
from ledgers import store_past, stored_tracks
from yardwatch.alerting.database import Database
from yardwatch.serving.settings import Settings


def test_alerting_deletes_the_oldest_incidents_beyond_the_sites_quota(new_cluster):
    site = {"cameras": {"gate": {"source": "push://"}}, "evidence": {"records_gb": 0.05}}
    site["rules"] = [{"type": "camera_fault", "enabled": False}]
    with (
        new_cluster(site) as cluster,
        contextlib.closing(Database(Settings(data=cluster.folder / "data"))) as database,
    ):
        store_past(database.write, 1400, "why " * 1500)
        cluster.start("alerting")
        wait_for(lambda: len(stored_tracks(database.read)) < 1200, 90)
        cluster["alerting"].stop()
        kept = stored_tracks(database.read)
    assert len(kept) > 1000 and kept == list(range(1400 - len(kept), 1400))
