"""Alerting within `yardwatch run`: the service's ledger, on SQLite in the results folder."""

import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
import structlog

from yardwatch.alerting import mutes, records, retention
from yardwatch.alerting.courier import Courier
from yardwatch.alerting.database import Database
from yardwatch.alerting.journal import append_alerts, unpublished
from yardwatch.alerting.ledger import Ledger, end_mutes
from yardwatch.alerting.senders import Sender
from yardwatch.core.alerts import Alert
from yardwatch.core.messages import Event, Part, Recognition
from yardwatch.core.site import Site
from yardwatch.runtime.failures import Outage
from yardwatch.runtime.files import replacing
from yardwatch.runtime.lane import Lane
from yardwatch.runtime.stopwatch import Work
from yardwatch.serving.settings import Settings

T = TypeVar("T")
_QUEUED = 1000
_PATIENCE_S, _LAST_TRY_S = 30, 3
log = structlog.get_logger()


class Recorder:
    """Its transactions run in a thread of their own, so no frame waits for the disk."""

    def __init__(
        self,
        site: Site,
        out: Path,
        announce: Callable[[Alert], None],
        senders: Mapping[str, Sender],
    ) -> None:
        self._site, self._out, self._announce = site, out, announce
        self._areas = {name: site.camera(name).area for name in site.cameras}
        self.database = Database(Settings(data=out))
        self._lane = Lane("ledger", _QUEUED, Work.EVIDENCE)
        self._turn = threading.Lock()  # So that each alert is announced once.
        self._deadline = math.inf  # Of an outage. It is shared, or each queued write would wait.
        self._lane.submit(self._begin)
        self._courier = Courier(self.database, site.notify, senders) if senders else None

    def configure(self, site: Site) -> None:
        """Take other rules, on the same cameras."""
        self._site = site
        self._lane.submit(self._begin)

    def tell(self, camera: str, events: list[Event]) -> Future[dict[str, str]]:
        """It comes to give `Ledger.begun`, once all are stored."""

        def work(connection: sa.Connection) -> dict[str, str]:
            with Ledger(connection, self._site.site, [], events) as ledger:
                for event in events:
                    ledger.tell(event, self._areas[camera])
                return ledger.begun

        return self._lane.submit(self.write, work)

    def recognise(self, camera: str, found: list[Recognition]) -> None:
        def work(connection: sa.Connection) -> None:
            with Ledger(connection, self._site.site, [], []) as ledger:
                ledger.recognise(found, self._areas[camera], None)

        self._lane.submit(self.write, work)

    def renumber(self, camera: str, parts: Mapping[int, list[Part]]) -> None:
        if parts:
            self._lane.submit(self.write, lambda c: records.renumber(c, camera, parts))

    def tick(self) -> None:
        """Call it about once a second. It also raises what an earlier transaction failed with."""

        def chores() -> None:
            if areas := self.database.read(lambda c: mutes.outlived(c, time.time())):
                self.write(lambda connection: end_mutes(connection, self._site.site, areas))
            if any(camera.live for camera in self._site.cameras.values()):
                self._trim()

        self._lane.submit(chores)
        if self._courier:
            self._courier.check()

    def write(self, work: Callable[[sa.Connection], T]) -> T:
        """Commit and publish, from any thread. A short outage is waited out."""

        def stored(connection: sa.Connection) -> tuple[T, list[str]]:
            return work(connection), unpublished(connection)

        with self._turn:
            result, bodies = self._commit(stored)
            if bodies:  # If its marks are lost, the journal shows what it has already.
                self._commit(lambda c: append_alerts(c, self._out), durable=False)
        for body in bodies:
            self._announce(Alert.model_validate_json(body))
        return result

    def close(self) -> None:
        try:
            self._lane.close()
            for name, count in self._courier.drain(_LAST_TRY_S).items() if self._courier else ():
                what = "alerts not delivered; `yardwatch alerts deliver` sends them later"
                log.warning(what, receiver=name, count=count)
        finally:
            self.database.close()

    def _commit(self, work: Callable[[sa.Connection], T], durable: bool = True) -> T:
        while True:
            try:
                result = self.database.write(work, durable)
            except Outage as outage:
                self._deadline = min(self._deadline, time.monotonic() + _PATIENCE_S)
                if time.monotonic() > self._deadline:
                    raise
                log.warning("waiting for a dependency", cause=str(outage))
                time.sleep(1)
            else:
                self._deadline = math.inf
                return result

    def _trim(self) -> None:
        limits = self._site.evidence
        if retention.journal_is_full(self._out, limits):
            self.write(lambda c: retention.rotate_journal(c, self._out))
        if self.database.read(lambda c: retention.database_is_full(c, limits)):
            self.write(lambda c: retention.delete_oldest(c, limits, bool(self._courier)))

    def _begin(self) -> None:
        self.write(lambda _: None)
        for name, known in ("gates", self._site.gates), ("cameras", mutes.rule_names(self._site)):
            with replacing(self._out / f"{name}.json") as draft:
                draft.write_text(json.dumps(known), encoding="ascii")
