"""Alerting as a service, sharded by area. All that it remembers is in the database."""

import asyncio
import functools
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping

import sqlalchemy as sa
import structlog
from aiohttp import web
from aiokafka.errors import KafkaError

from yardwatch.alerting import headcounts, mutes, retention
from yardwatch.alerting.api import AlertingApi
from yardwatch.alerting.bucket import open_shelf
from yardwatch.alerting.courier import Courier
from yardwatch.alerting.database import Database
from yardwatch.alerting.deliveries import owed
from yardwatch.alerting.evidence import EvidenceStore
from yardwatch.alerting.ledger import Ledger, end_mutes
from yardwatch.alerting.local import LocalStore
from yardwatch.alerting.outbox import heartbeat, publish_stored
from yardwatch.alerting.senders import senders_of
from yardwatch.alerting.tables import hazards, incidents
from yardwatch.alerting.watchdog import Watchdog
from yardwatch.core.cause import Cause
from yardwatch.core.site import Site
from yardwatch.serving import codec, metrics, topics
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.codec import Findings
from yardwatch.serving.failures import Outage, patiently
from yardwatch.serving.service import Incoming, Service
from yardwatch.serving.settings import Settings
from yardwatch.v1 import alerting_pb2
from yardwatch.v1.common_pb2 import StateRecord

_CHORES_EVERY_S = 0.5
_HEARTBEAT_EVERY_S = 10
_SWEEP_EVERY_S = 60
_PROBE_S = 3
log = structlog.get_logger()


class AlertingService(Service):
    name, port = "alerting", 7706
    inputs = {topics.EVENTS: codec.unpack_findings, topics.IDENTITIES: codec.unpack_recognitions}
    descriptor = alerting_pb2.DESCRIPTOR.services_by_name["AlertingService"]
    checkpoint_s = 1

    def __init__(self, settings: Settings, site: Site, bus: Bus) -> None:
        super().__init__(settings, site, bus)
        self._database = Database(settings)
        shelf = open_shelf(settings)
        self._evidence = EvidenceStore(self, self._database, shelf, self._holds)
        store = LocalStore(
            self._database,
            shelf,
            lambda: mutes.rule_names(self.site),
            gates=lambda: self.site.gates,
        )
        self.api = AlertingApi(bus, store, self._database)
        self._courier = Courier(self._database, site.notify, senders_of(site))
        self._partitions: set[int] = set()
        self._watchdog = Watchdog()
        self._told: set[tuple[str, frozenset[tuple[Cause, bool]]]] = set()  # To the database.
        self._errands: dict[Callable[[], Awaitable[None]], asyncio.Task[None]] = {}
        self._chores_at = self._heartbeat_at = self._swept_at = 0.0
        self.configure(site)

    def configure(self, site: Site) -> None:
        senders = senders_of(site)
        if site.notify != self.site.notify:
            self._courier.stop(0)
            self._courier = Courier(self._database, site.notify, senders)
        self.site, self._areas = site, {name: site.camera(name).area for name in site.cameras}

    def routes(self) -> list[web.RouteDef]:
        return [web.get(r"/evidence/{name:[0-9a-f-]{36}\.(?:jpg|mp4)}", self._evidence.serve)]

    async def problem(self) -> str | None:
        try:
            async with asyncio.timeout(_PROBE_S):
                await self._database.run(lambda connection: connection.scalar(sa.select(1)))
        except (Outage, TimeoutError) as error:
            return str(error) or "the database does not answer"
        return None

    async def restore(self, partitions: set[int], saved: Mapping[str, StateRecord]) -> None:
        self._partitions = partitions
        if not partitions:  # Their connection to Kafka may be gone.
            self._drop_errands()

    async def handle(self, messages: list[Incoming]) -> list[Outgoing]:
        await patiently(lambda: self._database.run(functools.partial(self._record, messages)))
        for message in messages:
            if isinstance(message.body, Findings):
                self._watchdog.heard(message.envelope.camera)
        await patiently(lambda: publish_stored(self._database, self.bus, self._holds))
        return []

    async def tick(self) -> None:
        if (now := time.monotonic()) - self._chores_at < _CHORES_EVERY_S:
            return
        self._chores_at = now
        self._courier.check()
        self._keep_going(self._evidence.store_snapshots)
        self._keep_going(self._evidence.store_clips)
        if now - self._swept_at >= _SWEEP_EVERY_S:
            self._swept_at = now
            self._keep_going(self._evidence.sweep)
            if 0 in self._partitions:  # One replica, for all.
                self._keep_going(self._trim)
        await patiently(lambda: self._database.run(self._end_mutes))
        unheard = await patiently(self._watch)
        await patiently(lambda: publish_stored(self._database, self.bus, self._holds))
        if now - self._heartbeat_at >= _HEARTBEAT_EVERY_S:
            self._heartbeat_at = now
            metrics.note_undelivered(self.site, await patiently(lambda: self._database.run(owed)))
            live = Counter(area for n, area in self._areas.items() if self.site.cameras[n].live)
            silent = Counter(self._areas.get(name) for name in unheard)
            await self.bus.publish(
                heartbeat(self.site.site, area, live[area], silent[area])
                for area in filter(self._holds, set(self._areas.values()))
            )

    async def close(self) -> None:
        self._drop_errands()
        await asyncio.to_thread(self._courier.stop)
        self._database.close()

    def _holds(self, area: str) -> bool:
        return self.bus.partition(topics.EVENTS, area) in self._partitions

    def _record(self, messages: list[Incoming], connection: sa.Connection) -> None:
        cameras, events = set[str](), []
        for message in messages:
            if isinstance(body := message.body, Findings):
                events += [*body.events, *(body.census or ())]
                if body.census is not None:
                    cameras.add(message.envelope.camera)
        with Ledger(connection, self.site.site, cameras, events) as ledger:
            for message in messages:
                envelope, trace = message.envelope, message.headers.get("traceparent")
                if isinstance(message.body, Findings):
                    offset = envelope.frame_offset if envelope.HasField("frame_offset") else None
                    ledger.add(envelope.camera, envelope.area, message.body, offset, trace)
                    if message.body.departures:
                        headcounts.count(connection, envelope, message.body.departures)
                else:
                    ledger.recognise(message.body, envelope.area, trace)

    def _keep_going(self, errand: Callable[[], Awaitable[None]]) -> None:
        """Beside the main loop, so that a slow or full store delays no alert."""

        async def attempt() -> None:
            try:
                await errand()
            except KafkaError as error:  # It is for the main loop to decide on reconnecting.
                raise Outage("Kafka", repr(error)) from None

        if errand in self._errands and self._errands[errand].done():
            self._errands.pop(errand).result()
        if errand not in self._errands:
            self._errands[errand] = asyncio.create_task(patiently(attempt))

    def _drop_errands(self) -> None:
        while self._errands:
            self._errands.popitem()[1].cancel()

    async def _trim(self) -> None:
        def batch(connection: sa.Connection) -> bool:
            limits = self.site.evidence
            if not (limits.records_gb and retention.database_is_full(connection, limits)):
                return False
            return retention.delete_oldest(connection, limits, delivers=True) > 0

        while await self._database.run(batch):  # Alerts take their turn in between.
            pass

    def _end_mutes(self, connection: sa.Connection) -> None:
        outlived = mutes.outlived(connection, time.time())
        if held := {camera: area for camera, area in outlived.items() if self._holds(area)}:
            end_mutes(connection, self.site.site, held)

    async def _watch(self) -> set[str]:
        """Raise faults for unheard live cameras, and close what a removed camera left open."""
        query = sa.select(hazards.c.camera, incidents.c.area).join(incidents)
        query = query.where(hazards.c.open == sa.true()).distinct()
        rows = await self._database.run(lambda connection: connection.execute(query).all())
        removed = {row.camera: row.area for row in rows if row.camera not in self._areas}
        live = {name: area for name, area in self._areas.items() if self.site.cameras[name].live}
        watched = {name for name, area in (live | removed).items() if self._holds(area)}
        unheard, now_s = self._watchdog.overdue(watched, time.monotonic()), time.time()
        faults = {n: self._watchdog.faults(self.site, n, now_s) for n in unheard & live.keys()}
        told = {(n, frozenset((c, bool(e)) for c, e in due.items())) for n, due in faults.items()}
        changed, gone = sorted(name for name, _ in told - self._told), unheard & removed.keys()

        def record(connection: sa.Connection) -> None:
            with Ledger(connection, self.site.site, {*changed, *gone}, []) as ledger:
                for name in changed:
                    ledger.set_faults(name, live[name], now_s, faults[name])
                for name in gone:
                    ledger.add(name, removed[name], Findings(now_s, [], []))

        if changed or gone:
            await self._database.run(record)
        self._told = told
        return unheard
