"""The service's evidence: fetched and stored after the alert has gone out, and served by token."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import sqlalchemy as sa
import structlog
from aiohttp import web
from google.protobuf.message import DecodeError

from yardwatch.alerting.database import Database
from yardwatch.alerting.files import Archive, Shelf, TooLarge, attach, file_name
from yardwatch.alerting.media import evidence_response
from yardwatch.alerting.snapshots import Snapshots
from yardwatch.alerting.tables import EVENT, hazard_id, hazards, incidents
from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Event
from yardwatch.runtime.failures import NotFound, Outage
from yardwatch.runtime.images import from_bytes
from yardwatch.serving import footage, topics
from yardwatch.serving.endpoints import http_port
from yardwatch.serving.service import Service
from yardwatch.serving.settings import PREFIX
from yardwatch.v1.ingest_pb2 import FrameRecord

T = TypeVar("T")
_STILL_S, _CLIP_S = 3, 20  # Any longer, and other cameras' spools would move on meanwhile.
_RETRY_S, _CLIPS_AT_ONCE = 2, 4
_SPARE_INGEST_S = 10  # After it has failed to answer, snapshots do not wait for it for this long.
log = structlog.get_logger()


@contextlib.contextmanager
def _unless_too_large() -> Iterator[None]:
    try:
        yield
    except TooLarge as error:
        log.warning("evidence not saved", cause=str(error))


class EvidenceStore:
    def __init__(
        self, service: Service, database: Database, shelf: Shelf, holds: Callable[[str], bool]
    ) -> None:
        """It works for the areas that this replica `holds`."""
        self._service, self._database, self._shelf, self._holds = service, database, shelf, holds
        self._archive, self._spared_until, settings = (
            Archive(database, shelf),
            0.0,
            service.settings,
        )
        # Its own, since a store that hangs would take up those that Kafka and gRPC need.
        self._threads = ThreadPoolExecutor(2 * _CLIPS_AT_ONCE, "evidence")
        if settings.host in ("0.0.0.0", "::") and not settings.public_url:
            raise InvalidInput(f"{PREFIX}PUBLIC_URL: it is needed, for the URLs of evidence")
        scheme = "https" if settings.tls_cert else "http"
        own_url = f"{scheme}://{settings.address(http_port(service))}"
        self._url = (settings.public_url or own_url).rstrip("/")

    async def store_snapshots(self) -> None:
        due = await self._due(hazards.c.frame_offset, hazards.c.frame_offset >= 0)
        for (camera, offset), alike in itertools.groupby(due, lambda one: (one[0].camera, one[1])):
            events, snapshots = [event for event, _ in alike], None
            if (rgb := await self._frame(events[0], offset)) is not None:
                snapshots = await self._call(Snapshots, self._service.site, camera, rgb)
            for event in events:
                name, due_s = None, self._clip_due_s(event)
                if snapshots:
                    with _unless_too_large():
                        name, _ = await self._call(snapshots.keep, self._archive, event)
                await self._settle(event, name, frame_offset=None, clip_due_s=due_s)

    async def store_clips(self) -> None:
        due = await self._due(hazards.c.clip_due_s, hazards.c.clip_due_s <= time.time())
        for start in range(0, len(due), _CLIPS_AT_ONCE):
            batch = (self._clip(event) for event, _ in due[start : start + _CLIPS_AT_ONCE])
            for failure in filter(None, await asyncio.gather(*batch, return_exceptions=True)):
                raise failure

    async def sweep(self) -> None:
        await self._call(self._archive.sweep, self._service.site.evidence, time.time())

    async def serve(self, request: web.Request) -> web.Response:
        try:
            data = await self._call(self._shelf.read, name := request.match_info["name"])
        except Outage:
            raise web.HTTPServiceUnavailable from None
        if data is None:
            raise web.HTTPNotFound
        return evidence_response(request, name, data)

    async def _call(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    async def _due(
        self, by: sa.Column[Any], due: sa.ColumnElement[bool]
    ) -> list[tuple[Event, Any]]:
        query = sa.select(hazards.c.event, by, incidents.c.area).join(incidents).where(due)
        rows = await self._call(self._database.rows, query.order_by(by))
        return [(EVENT.validate_json(row[0]), row[1]) for row in rows if self._holds(row.area)]

    def _is_spooled(self, camera: str) -> bool:
        cameras = self._service.site.cameras
        return camera in cameras and not cameras[camera].pushed

    def _clip_due_s(self, event: Event) -> float | None:
        settings, stamp = self._service.site.evidence, event.stamp
        if not (settings.clips and stamp and self._is_spooled(event.camera)):
            return None
        if event.rule.mode == "muted":
            return None
        return stamp.time_s + settings.after_s if stamp.offset_s is None else time.time()

    async def _frame(self, event: Event, offset: int) -> Image | None:
        """From Kafka, which outlives ingest; but from the spool if that has it larger."""
        bus, stamp, rgb = self._service.bus, event.stamp, None
        record = await bus.first(topics.FRAMES, bus.partition(topics.FRAMES, event.camera), offset)
        with contextlib.suppress(DecodeError, InvalidInput):
            if record and record.offset == offset:
                frame = FrameRecord.FromString(record.value or b"").frame
                rgb = await self._call(from_bytes, frame.source_image or frame.image, "it")
        smaller = stamp and (rgb is None or rgb.shape[1::-1] != stamp.size_wh)
        if (
            stamp
            and smaller
            and self._is_spooled(event.camera)
            and time.time() > self._spared_until
        ):
            try:
                with contextlib.suppress(InvalidInput):
                    span_s = stamp.time_s, stamp.time_s, stamp.time_s
                    jpeg = await footage.ask(bus, event.camera, span_s, _STILL_S)
                    rgb = await self._call(from_bytes, jpeg, "it")
            except Outage:
                self._spared_until = time.time() + _SPARE_INGEST_S
        if rgb is None:
            log.warning("no snapshot: its frame is no longer kept", camera=event.camera)
        return rgb

    async def _clip(self, event: Event) -> None:
        assert event.stamp
        site, at_s = self._service.site, event.stamp.time_s
        span_s = at_s - site.evidence.before_s, at_s, at_s + site.evidence.after_s
        try:
            mp4 = await footage.ask(self._service.bus, event.camera, span_s, _CLIP_S)
        except Outage:
            return await self._settle(event, None, clip_due_s=time.time() + _RETRY_S)
        except NotFound as error:
            log.warning("no clip", cause=str(error))
            return await self._settle(event, None, clip_due_s=None)
        name, kept = file_name(site.site, event, "clip"), None
        with _unless_too_large():
            await self._call(self._archive.put, {name: mp4}, site.evidence)
            kept = name
        return await self._settle(event, kept, clip_due_s=None)

    async def _settle(self, event: Event, name: str | None, **still_due: float | None) -> None:
        def work(connection: sa.Connection) -> None:
            connection.execute(hazards.update().where(hazards.c.id == hazard_id(event)), still_due)
            if name:
                attach(connection, event, f"{self._url}/evidence/{name}")

        await self._database.run(work)
