"""Ingest as a service. A replica reads the cameras of the partitions that its group gives it."""

import asyncio
import contextlib
import time
from collections.abc import Mapping

from yardwatch.core.site import Site
from yardwatch.ingest.api import IngestApi
from yardwatch.ingest.footage import FootageDesk
from yardwatch.ingest.reader import Lease, Reader
from yardwatch.serving import footage, metrics, states, topics
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.service import Incoming, Service
from yardwatch.serving.settings import Settings
from yardwatch.v1 import ingest_pb2
from yardwatch.v1.common_pb2 import StateRecord

_JOIN_S = 3


class IngestService(Service):
    name, port = "ingest", 7701
    inputs = {topics.LEASES: footage.unpack_request}
    descriptor = ingest_pb2.DESCRIPTOR.services_by_name["IngestService"]
    state_topic = topics.INGEST_STATE
    checkpoint_s = 2

    def __init__(self, settings: Settings, site: Site, bus: Bus) -> None:
        super().__init__(settings, site, bus)
        self.api = IngestApi(self)
        self._desk = FootageDesk(bus, site)
        self._partitions: set[int] = set()
        self._readers: dict[str, Reader] = {}
        self._stopped: list[Reader] = []
        metrics.FRAME_AGES.readers = self._readers

    def configure(self, site: Site) -> None:
        self.site = site
        self._desk.configure(site)
        self._start_readers({}, {})
        for reader in self._readers.values():
            reader.configure(site)

    async def restore(self, partitions: set[int], saved: Mapping[str, StateRecord]) -> None:
        """A camera that stays with this replica is not interrupted."""
        self._partitions = partitions
        for name, reader in list(self._readers.items()):
            read_elsewhere = name in saved and saved[name].epoch > reader.outlet.epoch
            if read_elsewhere or not self._holds(name):
                self._stop(name)
        self._start_readers(states.from_records(Lease, saved), saved)

    async def handle(self, messages: list[Incoming]) -> list[Outgoing]:
        for message in messages:
            self._desk.take(message, self._readers.get(message.envelope.camera))
        return []

    async def tick(self) -> None:
        self._desk.settle()
        for reader in self._readers.values():
            if reader.task.done():
                reader.task.result()  # A reader's failure is the service's.

    def snapshot(self, advanced: set[int]) -> dict[str, StateRecord]:
        return {name: reader.record() for name, reader in self._readers.items()}

    async def close(self) -> None:
        self._desk.close()
        await self.restore(set(), {})
        deadline = time.monotonic() + _JOIN_S
        for thread in filter(None, (reader.thread for reader in self._stopped)):
            await asyncio.to_thread(thread.join, max(0, deadline - time.monotonic()))

    def _holds(self, name: str) -> bool:
        return (
            bool(self._partitions) and self.bus.partition(topics.LEASES, name) in self._partitions
        )

    def _start_readers(self, leases: dict[str, Lease], saved: Mapping[str, StateRecord]) -> None:
        wanted = {name: self.site.camera(name) for name in self.site.cameras if self._holds(name)}
        wanted = {name: camera for name, camera in wanted.items() if not camera.pushed}
        for name in wanted.keys() | leases.keys() | self._readers.keys():
            lease, epoch = leases.get(name, Lease()), saved[name].epoch if name in saved else 0
            if reader := self._readers.get(name):
                if reader.camera == wanted.get(name):
                    continue
                lease, epoch = reader.lease, reader.outlet.epoch
                self._stop(name)
            if name in wanted or lease.source:
                self._readers[name] = Reader(self, name, wanted.get(name), lease, epoch)

    def _stop(self, name: str) -> None:
        (reader := self._readers.pop(name)).stop()
        self._stopped = [r for r in (*self._stopped, reader) if r.thread and r.thread.is_alive()]
        with contextlib.suppress(KeyError):
            metrics.LAST_FRAME.remove(name)
