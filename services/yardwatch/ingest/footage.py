"""Answers requests for the spooled video of this replica's cameras."""

import asyncio
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from aiokafka.errors import KafkaError

from yardwatch.core.site import Site
from yardwatch.ingest.clips import ClipMaker, still
from yardwatch.ingest.reader import Reader
from yardwatch.runtime.images import to_jpeg
from yardwatch.runtime.masks import masks_of
from yardwatch.serving import topics
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.footage import PATIENCE_S
from yardwatch.serving.service import Incoming
from yardwatch.v1.ingest_pb2 import FootagePart, FootageRequest

_PART_BYTES = 512 << 10
_MAX_WAITING = 32
_LATE_S = 3  # A live camera that has not sent a span's end by then is not going to.
_QUALITY = 95


class FootageDesk:
    """Answers beside the cameras' own work, with one thread for clips and one for pictures."""

    def __init__(self, bus: Bus, site: Site) -> None:
        self._bus, self._answers = bus, set[asyncio.Task[None]]()
        self._clips, self._stills = ThreadPoolExecutor(1, "clips"), ThreadPoolExecutor(1, "stills")
        self.configure(site)

    def configure(self, site: Site) -> None:
        self._site, self._maker = site, ClipMaker(site)

    def take(self, message: Incoming, reader: Reader | None) -> None:
        if time.time() - message.record.timestamp / 1000 < PATIENCE_S:
            self._answers.add(asyncio.create_task(self._answer(message.body, reader)))

    def settle(self) -> None:
        """Raise what an answer failed with."""
        for task in [task for task in self._answers if task.done()]:
            self._answers.remove(task)
            task.result()

    def close(self) -> None:
        for task in self._answers:
            task.cancel()

    async def _answer(self, request: FootageRequest, reader: Reader | None) -> None:
        camera, data = request.envelope.camera, None
        early = len(self._answers) > _MAX_WAITING or bool(reader and _is_to_come(request, reader))
        if reader and not early:
            with contextlib.suppress(OSError):  # There is no room for a temporary file.
                data = await self._make(request, reader)
        data = data or b""
        size = min(_PART_BYTES, self._bus.layout(topics.FOOTAGE).max_value_bytes - 1024)
        parts = (
            FootagePart(
                id=request.id, data=data[at : at + size], at=at, size=len(data), early=early
            )
            for at in range(0, len(data) or 1, size)
        )
        with contextlib.suppress(KafkaError):  # Whoever asked will ask again.
            await self._bus.publish(
                Outgoing(topics.FOOTAGE, camera, part.SerializeToString()) for part in parts
            )

    async def _make(self, request: FootageRequest, reader: Reader) -> bytes | None:
        camera, run = request.envelope.camera, asyncio.get_running_loop().run_in_executor
        if not (cut := reader.spool.cut(request.start_s, request.moment_s, request.end_s)):
            return None
        if request.end_s > request.start_s:
            return await run(self._clips, self._maker.mp4, camera, cut)
        rgb = await run(self._stills, still, cut, masks_of(self._site, camera))
        return None if rgb is None else await run(self._stills, to_jpeg, rgb, _QUALITY)


def _is_to_come(request: FootageRequest, reader: Reader) -> bool:
    if not reader.camera or reader.spool.latest_s >= request.end_s:
        return False
    if reader.camera.live:
        return time.time() < request.end_s + _LATE_S
    return not (reader.lease.finished or reader.lease.problem) and request.end_s > request.start_s
