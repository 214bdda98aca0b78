"""The loop of every service: read, handle, publish, save the state, and only then commit."""

import asyncio
import contextlib
import math
import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

import structlog
from aiokafka import (
    AIOKafkaConsumer,
    ConsumerRebalanceListener,
    ConsumerRecord,
    OffsetAndMetadata,
    TopicPartition,
)
from aiokafka.errors import KafkaError
from google.protobuf.message import DecodeError

from yardwatch.core.errors import InvalidInput
from yardwatch.serving import kafka, metrics, states
from yardwatch.serving.assignor import LoadAssignor
from yardwatch.serving.bus import Outgoing
from yardwatch.serving.service import Incoming, Service
from yardwatch.serving.site_file import SiteFile

_POLL_MS = 250
_SAVE_S = 4  # The longest that a checkpoint may hold up the work or a rebalance.
_STALLED_S = 10
_IDLE_S, _SWEEP_S = 60, 0.5
_FETCH_BYTES = 8 << 20
_BUSY_PER_S, _GATHER_MS, _GATHER_BYTES = 100, 10, 256 << 10
log = structlog.get_logger()


@dataclass(eq=False)
class _Tenure:
    """The holding of one assignment."""

    partitions: set[int]
    restored: bool = False
    settled: bool = True  # False while the state is ahead of the outputs that Kafka has.
    offsets: dict[TopicPartition, int] = field(default_factory=dict)  # The next to read.
    advanced: set[int] = field(default_factory=set)  # Since the last checkpoint.
    heard_at: dict[TopicPartition, float] = field(default_factory=dict)
    paused: set[TopicPartition] = field(default_factory=set)
    swept_at: float = 0.0  # When a fetch last took in every partition.


class Worker(ConsumerRebalanceListener):  # type: ignore[misc]
    """One membership of a service's consumer group. After a KafkaError, make another."""

    def __init__(self, service: Service, site_file: SiteFile) -> None:
        self._service, self._bus, self._site_file = service, service.bus, site_file
        self._topics = {self._bus.layout(topic).name: topic for topic in service.inputs}
        self._topic = next(iter(service.inputs))
        self._tenure: _Tenure | None = None
        self._turn = asyncio.Lock()
        self._deliveries = deque[asyncio.Task[None]]()  # Of batches, oldest first.
        self._used: tuple[object, dict[int, float]] = None, {}  # A site, and its `_loads`.
        self._turned_at: float | None = None
        self._counted, self._counted_at = 0, time.monotonic()  # Messages, and since when.
        self._consumer = AIOKafkaConsumer(
            **self._bus.options,
            group_id=self._bus.group(service.name),
            partition_assignment_strategy=[LoadAssignor(self._loads)],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=round(service.settings.takeover_s * 1000),
            heartbeat_interval_ms=500,
            rebalance_timeout_ms=15_000,
            max_poll_interval_ms=round(service.settings.takeover_s * 5000),
            max_poll_records=service.batch,
            fetch_max_bytes=_FETCH_BYTES,
        )

    @property
    def problem(self) -> str | None:
        if self._turned_at is None:
            return "it has not joined its consumer group yet"
        return "its work is stalled" if time.monotonic() - self._turned_at > _STALLED_S else None

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` is set; then finish the batches in hand, save, and leave the group."""
        try:
            self._consumer.subscribe(list(self._topics), listener=self)
            await self._consumer.start()
            # After this long, aiokafka fetches without the partitions that hold unread messages.
            # If the rest are idle, that fetch blocks the busy ones for half a second.
            self._consumer._fetcher._prefetch_backoff = _STALLED_S
            saved_at = time.monotonic()
            while not stop.is_set():
                waiting = not self._tenure or self._tenure.restored
                batches = await self._consumer.getmany(timeout_ms=_POLL_MS if waiting else 0)
                if (tenure := self._tenure) is None:
                    await asyncio.sleep(0.01)
                    continue
                count = sum(map(len, batches.values()))
                self._spare_idle(tenure, batches.keys(), drained=count < self._service.batch)
                self._gather(count)
                async with self._turn:
                    await self._work(tenure, [r for batch in batches.values() for r in batch])
                    self._turned_at = time.monotonic()
                    if self._turned_at - saved_at >= self._service.checkpoint_s:
                        saved_at = self._turned_at
                        await self._checkpoint(tenure)
                await asyncio.sleep(0)  # With a backlog, nothing above lets other tasks run.
            await self._settle(0)
            await self.on_partitions_revoked(set())
        finally:
            self._tenure = None
            for delivery in self._deliveries:
                delivery.cancel()
            await asyncio.gather(*self._deliveries, return_exceptions=True)
            await kafka.stop(self._consumer.stop())

    async def on_partitions_revoked(self, _revoked: set[TopicPartition]) -> None:
        tenure, self._tenure = self._tenure, None
        with contextlib.suppress(TimeoutError, KafkaError):
            async with asyncio.timeout(_SAVE_S), self._turn:
                if tenure:
                    await self._checkpoint(tenure)

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        """The work is left to the loop, since aiokafka would swallow an error raised here."""
        self._tenure = _Tenure({place.partition for place in assigned})

    def _spare_idle(
        self, tenure: _Tenure, heard: Collection[TopicPartition], drained: bool
    ) -> None:
        """Leave partitions without cameras out of most fetches: each costs CPU in every one.

        No fetch is sent until the last is `drained`, and a pause drops what was fetched.
        """
        now = time.monotonic()
        tenure.heard_at.update(dict.fromkeys(heard, now))
        if not heard or now - tenure.swept_at > _SWEEP_S:
            if drained:
                tenure.swept_at = now
            self._consumer.resume(*tenure.paused)
            tenure.paused = set()
        elif drained and not tenure.paused:
            if self._used[0] is not self._service.site:
                self._used = self._service.site, self._loads()
            tenure.paused = {
                place
                for place in self._consumer.assignment()
                if not self._used[1][place.partition]
                and now - tenure.heard_at.get(place, -math.inf) > _IDLE_S
            }
            self._consumer.pause(*tenure.paused)

    def _gather(self, count: int) -> None:
        """A fetch costs more than most messages do, so a busy replica lets some gather for each."""
        self._counted += count
        if (passed_s := time.monotonic() - self._counted_at) > 1:
            busy, fetcher = self._counted / passed_s > _BUSY_PER_S, self._consumer._fetcher
            fetcher._fetch_min_bytes = _GATHER_BYTES if busy else 1
            fetcher._fetch_max_wait_ms = _GATHER_MS if busy else 500
            self._counted, self._counted_at = 0, time.monotonic()

    async def _work(self, tenure: _Tenure, records: list[ConsumerRecord]) -> None:
        tenure.settled = False
        if not tenure.restored:
            await self._restore(tenure)
        messages, dead_letters = self._unpack(records)
        # Ingest may have seen a new camera in the site file a moment before this replica would.
        strangers = any(m.envelope.camera not in self._service.site.cameras for m in messages)
        await self._site_file.refresh(self._service, at_once=strangers)
        if records:
            before = self._deliveries[-1] if self._deliveries else None
            delivery = self._deliver(tenure, records, messages, dead_letters, before)
            self._deliveries.append(asyncio.create_task(delivery))
        await self._settle(self._service.overlap - 1)
        tenure.settled = True
        await self._service.tick()

    async def _deliver(
        self,
        tenure: _Tenure,
        records: list[ConsumerRecord],
        messages: list[Incoming],
        dead_letters: list[Outgoing],
        before: asyncio.Task[None] | None,
    ) -> None:
        outputs = await self._service.handle(messages)
        if before:
            await before  # Later stages drop what arrives out of order.
        await self._bus.publish([*dead_letters, *outputs])
        metrics.WAIT.observe(time.time() - min(r.timestamp for r in records) / 1000)
        for record in records:
            tenure.offsets[TopicPartition(record.topic, record.partition)] = record.offset + 1
            tenure.advanced.add(record.partition)

    async def _settle(self, unfinished: int) -> None:
        """Wait until no more than this many batches are under way, and raise what any raised."""
        while self._deliveries and (
            len(self._deliveries) > unfinished or self._deliveries[0].done()
        ):
            await self._deliveries[0]
            self._deliveries.popleft()

    def _unpack(self, records: list[ConsumerRecord]) -> tuple[list[Incoming], list[Outgoing]]:
        messages, dead_letters = [], []
        for record in records:
            topic = self._topics[record.topic]
            metrics.CONSUMED.labels(topic.name).inc()
            try:
                envelope, body = self._service.inputs[topic](record.value or b"")
                headers = {name: (value or b"").decode() for name, value in record.headers}
                key = envelope.camera if topic.key == "camera" else envelope.area
                if record.partition != self._bus.partition(topic, key):
                    raise ValueError(f"it is not in the partition of {key!r}")
                end = self._consumer.highwater(TopicPartition(record.topic, record.partition))
                messages.append(Incoming(envelope, body, headers, record, end == record.offset + 1))
            except (DecodeError, ValueError, InvalidInput) as error:
                dead_letters.append(self._bus.dead_letter(record, error))
        return messages, dead_letters

    async def _restore(self, tenure: _Tenure) -> None:
        service, saved = self._service, {}
        if service.state_topic:
            committed = await self._bus.committed(service.name, self._topic)
            saved = await states.load(self._bus, service.state_topic, tenure.partitions, committed)
            name = self._bus.layout(self._topic).name
            for partition in tenure.partitions:
                at = committed[partition].offset if partition in committed else 0
                tenure.offsets[TopicPartition(name, partition)] = at
        await service.restore(tenure.partitions, saved)
        tenure.restored = True
        metrics.PARTITIONS.clear()
        for partition in tenure.partitions:
            metrics.PARTITIONS.labels(partition).set(1)
        log.info("holding", partitions=sorted(tenure.partitions), saved_states=len(saved))

    async def _checkpoint(self, tenure: _Tenure) -> None:
        if not (tenure.restored and tenure.settled):
            return
        service, starts = self._service, {}
        if service.state_topic:
            tenure.settled = False
            snapshot = service.snapshot(tenure.advanced)
            starts = await states.save(self._bus, service.state_topic, snapshot)
            tenure.settled = True
        notes = {} if service.saves_changes_only else starts
        offsets = {
            place: OffsetAndMetadata(at, str(notes.get(place.partition, "")))
            for place, at in tenure.offsets.items()
            if place.partition in tenure.advanced or place.partition in notes
        }
        advanced, tenure.advanced = tenure.advanced, set()  # More may finish meanwhile.
        try:
            if offsets:
                async with asyncio.timeout(_SAVE_S):
                    await self._consumer.commit(offsets)
            ends = ((self._consumer.highwater(p) or 0) - at for p, at in tenure.offsets.items())
            metrics.LAG.set(sum(max(0, lag) for lag in ends) if tenure is self._tenure else 0)
        except (KafkaError, TimeoutError) as error:  # The partition's next owner repeats a little.
            tenure.advanced |= advanced
            log.warning("offsets not committed", cause=type(error).__name__)

    def _loads(self) -> dict[int, float]:
        site, topic = self._service.site, self._topic
        loads = dict.fromkeys(range(self._bus.layout(topic).partitions), 0.0)
        for name in site.cameras:
            camera = site.camera(name)
            key = name if topic.key == "camera" else camera.area
            loads[self._bus.partition(topic, key)] += camera.most_fps
        return loads
