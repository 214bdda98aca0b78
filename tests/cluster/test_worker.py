"""The loop of every service, on a real broker, around a handler that is slow."""

import asyncio
import json
import uuid

import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.client import AIOKafkaClient
from aiokafka.errors import KafkaError

from yardwatch.serving import topics, worker
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.service import Service
from yardwatch.serving.settings import Settings
from yardwatch.serving.site_file import SiteFile
from yardwatch.v1.common_pb2 import Envelope

CAMERAS = "ad"  # In different partitions.


class Slow(Service):
    name, batch, checkpoint_s = "slow", 1, 0
    cameras, padding = CAMERAS, ""
    inputs = {topics.TRACKS: lambda value: (Envelope.FromString(value), None)}

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.handled, self.tenures = [], 0

    async def restore(self, partitions, saved):
        self.tenures += 1

    async def handle(self, messages):
        await self.dawdle(len(self.handled))
        self.handled += [message.envelope.sequence for message in messages]
        return []


def message_of(camera, sequence, padding=""):
    envelope = Envelope(camera=camera, sequence=sequence, area=padding)
    return Outgoing(topics.TRACKS, camera, envelope.SerializeToString())


def bus_of(kafka):
    settings = Settings(kafka=kafka.address, topic_prefix=uuid.uuid4().hex, partitions=2)
    return settings, Bus(settings, "slow")


async def work_through(count, dawdle, kafka, folder, kind=Slow):
    """Messages of one camera, beside another that sends none."""
    site = {"cameras": {name: {"source": "push://"} for name in kind.cameras}}
    (folder / "site.yaml").write_text(json.dumps(site))
    (settings, bus), file, stop = bus_of(kafka), SiteFile(folder / "site.yaml"), asyncio.Event()
    service = kind(settings, file.first, bus)
    service.dawdle = dawdle
    async with asyncio.timeout(60), bus.connected():
        assert len({bus.partition(topics.TRACKS, name) for name in CAMERAS}) == 2
        await bus.publish(message_of("a", n, kind.padding) for n in range(count))
        work = asyncio.create_task(worker.Worker(service, file).run(stop))
        while count - 1 not in service.handled and not work.done():
            await asyncio.sleep(0.05)
        stop.set()
        await work
    return service


def test_a_handler_that_stalls_past_the_poll_interval_rejoins_and_misses_nothing(
    kafka, tmp_path, monkeypatch
):
    def impatient(**options):
        return AIOKafkaConsumer(**options | {"max_poll_interval_ms": 1000})

    stalls_s = {2: 2.5}
    monkeypatch.setattr(worker, "AIOKafkaConsumer", impatient)
    stalling = work_through(6, lambda done: asyncio.sleep(stalls_s.pop(done, 0)), kafka, tmp_path)
    service = asyncio.run(stalling)
    assert service.tenures >= 2
    assert list(dict.fromkeys(service.handled)) == list(range(6))


def test_no_fetch_waits_on_idle_partitions_while_a_busy_one_holds_unread_messages(
    kafka, tmp_path, monkeypatch
):
    """It rests on a private setting of aiokafka's."""
    send, fetches, counts = AIOKafkaClient.send, [], []

    def noting(client, node, request, **options):
        fetches.extend([request] * type(request).__name__.startswith("Fetch"))
        return send(client, node, request, **options)

    async def dawdle(_):
        counts.append(len(fetches))
        await asyncio.sleep(0.2)

    monkeypatch.setattr(AIOKafkaClient, "send", noting)
    asyncio.run(work_through(7, dawdle, kafka, tmp_path))
    assert 0 < counts[0] == counts[-2]


def test_a_backlog_does_not_hide_a_camera_that_the_site_file_lacks(kafka, tmp_path):
    class Behind(Slow):
        cameras, batch, padding = "a", 2, "x" * 200_000  # A fetch brings five: three batches.

        async def handle(self, messages):
            await super().handle(messages)
            return [message_of("d", 99)] if len(self.handled) == 2 else []

    def dawdle(done):
        return asyncio.sleep(0 if done else worker._SWEEP_S)

    handled = asyncio.run(work_through(15, dawdle, kafka, tmp_path, Behind)).handled
    assert 99 in handled[:11]


def test_only_a_busy_replica_has_the_broker_gather_messages(kafka, tmp_path, monkeypatch):
    """It rests on private settings of aiokafka's."""
    send, waits, latest = AIOKafkaClient.send, [], []

    def noting(client, node, request, **options):
        if type(request).__name__.startswith("Fetch"):
            waits.append((request._max_wait_ms, request._min_bytes))
        return send(client, node, request, **options)

    class Bulky(Slow):
        padding = "x" * 200_000  # A fetch brings five, so some are sent amid the work.

    async def dawdle(_):
        latest.append(waits[-1])
        await asyncio.sleep(0.2)

    monkeypatch.setattr(AIOKafkaClient, "send", noting)
    monkeypatch.setattr(worker, "_BUSY_PER_S", 0)
    asyncio.run(work_through(15, dawdle, kafka, tmp_path, Bulky))
    assert (waits[0], latest[-1]) == ((500, 1), (worker._GATHER_MS, worker._GATHER_BYTES))


def test_a_send_that_the_broker_refuses_late_is_raised_and_then_a_dead_letter(kafka, tmp_path):
    (_, bus), large = bus_of(kafka), [Outgoing(topics.TRACKS, "a", bytes(500_000))]

    async def main():
        async with asyncio.timeout(60), bus.connected():
            admin = AIOKafkaAdminClient(bootstrap_servers=kafka.address)
            await admin.start()
            name, lower = bus.layout(topics.TRACKS).name, {"max.message.bytes": "200000"}
            await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, lower)])
            await admin.close()
            with pytest.raises(KafkaError):
                while True:  # The broker takes a moment to apply it.
                    await bus.publish(large)
        async with bus.connected():  # As a service does next, with its input uncommitted.
            return await bus.publish(large)

    (place,) = asyncio.run(main())
    assert place.topic.endswith(".dead-letters")
