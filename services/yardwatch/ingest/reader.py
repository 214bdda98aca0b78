"""Reads one camera for as long as this replica holds its lease."""

import asyncio
import os
import socket
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import structlog

from yardwatch.core.camera import Camera
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending, Frame, Signal, StreamEnd
from yardwatch.core.site import Site
from yardwatch.ingest.live import MAX_DRIFT_S, LiveCamera
from yardwatch.ingest.outlet import Outlet
from yardwatch.ingest.recording import Recording
from yardwatch.ingest.spool import Spool
from yardwatch.ingest.stage import Bookmark, Keeping
from yardwatch.runtime.masks import masks_of
from yardwatch.serving import metrics, states, topics
from yardwatch.serving.service import Service
from yardwatch.v1 import ingest_pb2
from yardwatch.v1.common_pb2 import StateRecord

_QUEUED = 16
_AHEAD = 48  # How many frames a recording may be ahead of detection's commits.
_LOOK_EVERY_S = 0.1
_REOPEN_S, _EXPIRY_LOOK_S, _REPEAT_END_S = 10, 5, 600
# How much video is spooled beyond a clip's length. A recording runs further ahead of alerting.
_SPARE_LIVE_S, _SPARE_RECORDED_S = 50, 600
_STRIDE_S = 1  # The most by which one frame of a recording ages its spool.
log = structlog.get_logger()


@dataclass
class Lease:
    """What the camera's next reader needs, and what `ListCameras` shows."""

    source: str = ""  # Tells a changed source from the same one; empty once the camera is removed.
    area: str = "site"
    started_s: float = 0.0
    bookmark: Bookmark | None = None  # Of the last frame that Kafka acknowledged.
    finished: bool = False
    last_frame_s: float | None = None
    problem: str | None = None
    replica: str = ""


def _source_of(camera: Camera | None) -> str:
    if camera is None or camera.live:
        return camera.shown_source if camera else ""
    return f"{Path(camera.source).absolute()} {camera.recorded_at}"


class Reader:
    def __init__(
        self, service: Service, name: str, camera: Camera | None, lease: Lease, last_epoch: int
    ) -> None:
        """Without a `camera` it only ends the stream of one that was removed."""
        self._service, self._name, self.camera, self.lease = service, name, camera, lease
        self.outlet = Outlet(service, name, camera.area if camera else lease.area, last_epoch)
        self._queue = asyncio.Queue[tuple[ingest_pb2.Frame | Signal, Bookmark | None]]()
        self._room, self._stop = threading.Semaphore(_QUEUED), threading.Event()
        self._loop = asyncio.get_running_loop()
        self._detected: int | None = None  # The offset that detection has reached.
        self.spool = Spool(0, 0)
        self._keeping = Keeping(spool=self.spool)
        self.configure(service.site)
        self.thread: threading.Thread | None = None
        self.task = asyncio.create_task(self._run())

    def configure(self, site: Site) -> None:
        """Take changed masks and limits into use, without an interruption."""
        spare_s = _SPARE_LIVE_S if self.camera and self.camera.live else _SPARE_RECORDED_S
        self.spool.keep_s = site.evidence.before_s + site.evidence.after_s + spare_s
        self.spool.max_mb = site.evidence.spool_mb
        self._keeping.hide(masks_of(site, self._name))

    def record(self) -> StateRecord:
        return states.to_record(self.lease, (self.outlet.epoch, self.outlet.sequence))

    def stop(self) -> None:
        """Without ending the stream, so that the next reader carries its incidents on."""
        self._stop.set()
        self._room.release(2)  # For the threads that may be waiting to emit.
        self.task.cancel()

    async def _run(self) -> None:
        name, camera, site = self._name, self.camera, self._service.site
        if self.lease.source != _source_of(camera):
            if self.lease.source:
                ended_s = self.lease.last_frame_s or time.time()
                await self.outlet.send(StreamEnd(name, ended_s, Ending.STOPPED))
            started_s = site.started_s(name, time.time()) if camera else 0
            self.lease = Lease(_source_of(camera), started_s=started_s)
        if camera:
            self.lease.area = camera.area
        self.lease.replica = f"{socket.gethostname()}/{os.getpid()}"
        # Before any frame, so that whoever takes over gives a recording the same times.
        await states.save(self._service.bus, topics.INGEST_STATE, {name: self.record()})
        if camera and not self.lease.finished:
            await self._read_through(camera)
        while camera:  # It is a finished recording, whose incidents close only if its end arrives.
            await asyncio.sleep(_REPEAT_END_S)
            self.spool.clear()
            ended_s = self.lease.last_frame_s or self.lease.started_s
            await self.outlet.send(StreamEnd(name, ended_s, Ending.RECORDING_ENDED))

    async def _read_through(self, camera: Camera) -> None:
        source = await self._open(camera)
        if not source.live:
            self.spool.reached_s = self.lease.last_frame_s or self.lease.started_s
        elif (self.lease.last_frame_s or 0) > (now_s := time.time()) + MAX_DRIFT_S:
            # Or tracking would drop every frame as a repeat, until this clock has caught up.
            problem = "the clock was set back"
            await self.outlet.send(StreamEnd(self._name, now_s, Ending.SOURCE_LOST, problem))
        failure = self._loop.create_future()
        self.thread = threading.Thread(target=self._read, args=[source, failure], daemon=True)
        self.thread.start()
        sending = asyncio.ensure_future(self._send_all(source.live))
        try:
            done, _ = await asyncio.wait([failure, sending], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            sending.cancel()

    async def _open(self, camera: Camera) -> LiveCamera | Recording:
        """One camera's mistake must not stop the others, and a file may yet arrive."""
        while True:
            try:
                if camera.live:
                    return LiveCamera(self._name, camera, keeping=self._keeping)
                arguments = self._name, camera, self.lease.started_s, False, self._keeping
                recording = await asyncio.to_thread(Recording, *arguments)
                recording.keep_place(self.lease.bookmark)
                return recording
            except InvalidInput as error:
                self.lease.problem = str(error)
                log.error("the camera cannot be read", camera=self._name, cause=str(error))
            await asyncio.sleep(_REOPEN_S)

    def _read(self, source: LiveCamera | Recording, failure: asyncio.Future[None]) -> None:
        def emit(message: Frame | Signal) -> None:
            waits = not source.live or isinstance(message, StreamEnd)
            if self._stop.is_set() or not self._room.acquire(blocking=waits):
                metrics.SHED.labels(self._name).inc(isinstance(message, Frame) and source.live)
                return
            body = self.outlet.pack(message) if isinstance(message, Frame) else message
            bookmark = source.bookmark if isinstance(source, Recording) else None
            if not self._stop.is_set():
                self._loop.call_soon_threadsafe(self._queue.put_nowait, (body, bookmark))

        try:
            source.read(emit, self._stop)
        except Exception as error:
            self._loop.call_soon_threadsafe(failure.set_exception, error)

    async def _send_all(self, live: bool) -> None:
        lease = self.lease
        while not lease.finished:
            body, bookmark = await self._queue.get()
            offset = await self.outlet.send(body)
            self._room.release()
            if isinstance(body, ingest_pb2.Frame):
                lease.bookmark, lease.last_frame_s, lease.problem = (
                    bookmark,
                    body.stamp.time_s,
                    None,
                )
                metrics.LAST_FRAME.labels(self._name).set(body.stamp.time_s)
                if not live:  # A pause must not age the video that alerting has yet to ask for.
                    self.spool.reached_s = min(body.stamp.time_s, self.spool.reached_s + _STRIDE_S)
            elif isinstance(body, StreamEnd):
                lease.finished, lease.problem = body.ending is Ending.RECORDING_ENDED, body.problem
                if body.problem:
                    log.warning("the stream ended", camera=self._name, cause=body.problem)
            if not live and offset is not None:
                await self._wait_for_detection(offset)

    async def _wait_for_detection(self, offset: int) -> None:
        bus, looked_at = self._service.bus, time.monotonic()
        partition = bus.partition(topics.FRAMES, self._name)
        detected = offset if self._detected is None else self._detected
        while offset - detected > _AHEAD:
            if at := (await bus.committed("detection", topics.FRAMES)).get(partition):
                detected = max(detected, at.offset)
            if time.monotonic() - looked_at > _EXPIRY_LOOK_S:
                looked_at, kept = (
                    time.monotonic(),
                    await bus.first(topics.FRAMES, partition, detected),
                )
                if (oldest := kept.offset if kept else offset + 1) > detected:
                    log.error("frames expired before detection read them", camera=self._name)
                    detected = oldest
            if offset - detected > _AHEAD:
                await asyncio.sleep(_LOOK_EVERY_S)
        self._detected = detected
