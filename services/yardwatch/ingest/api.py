"""Ingest's gRPC calls."""

import asyncio
import time
from collections.abc import AsyncIterator

from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending, StreamEnd
from yardwatch.ingest.decoder import jpeg_picture
from yardwatch.ingest.live import MAX_DRIFT_S
from yardwatch.ingest.outlet import Outlet
from yardwatch.ingest.reader import Lease
from yardwatch.ingest.stage import IngestStage, Keeping
from yardwatch.ingest.timing import Timeline
from yardwatch.runtime.failures import Outage
from yardwatch.runtime.masks import masks_of
from yardwatch.serving import footage, states, topics
from yardwatch.serving.service import Service
from yardwatch.serving.watching import first, parts
from yardwatch.v1 import ingest_pb2 as pb

_PUSH_EPOCH_S = 5
_PIECE_BYTES = 1 << 20


class IngestApi:
    def __init__(self, service: Service) -> None:
        self._service, self._bus = service, service.bus
        self._pushing: set[str] = set()
        self._last: dict[str, Outlet] = {}  # The next epoch follows it, whatever the clock says.

    async def list_cameras(self, _request: pb.ListCamerasRequest) -> pb.ListCamerasResponse:
        site, bus = self._service.site, self._bus
        partitions = {bus.partition(topics.LEASES, name) for name in site.cameras}
        committed = await bus.committed("ingest", topics.LEASES)
        saved = await states.load(bus, topics.INGEST_STATE, partitions, committed)
        leases, response = states.from_records(Lease, saved), pb.ListCamerasResponse()
        for name in site.cameras:
            camera, lease = site.camera(name), leases.get(name, Lease())
            response.cameras.add(
                name=name,
                source=camera.shown_source,
                area=camera.area,
                replica=lease.replica,
                last_frame_s=lease.last_frame_s,
                problem=lease.problem,
                finished=lease.finished,
            )
        return response

    async def get_snapshot(self, request: pb.GetSnapshotRequest) -> pb.GetSnapshotResponse:
        self._service.require_camera(request.camera)
        frames = parts(self._bus, topics.FRAMES, request.camera, pb.FrameRecord, "frame")
        frame = await first(frames, request.camera)
        return pb.GetSnapshotResponse(stamp=frame.stamp, image=frame.image)

    async def get_clip(
        self, request: pb.GetClipRequest
    ) -> AsyncIterator[pb.GetClipResponse | None]:
        self._service.require_camera(request.camera)
        usual, at_s, longest_s = self._service.site.evidence, request.time_s, footage.LONGEST_S / 2
        before_s = request.before_s if request.HasField("before_s") else usual.before_s
        after_s = request.after_s if request.HasField("after_s") else usual.after_s
        if not (0 <= before_s <= longest_s and 0 <= after_s <= longest_s and 0 < at_s < 1e10):
            raise InvalidInput(f"give a time_s, and up to {longest_s:g} s before and after it")
        if before_s + after_s < 1:
            raise InvalidInput("a clip is at least a second long")
        mp4 = await footage.ask(self._bus, request.camera, (at_s - before_s, at_s, at_s + after_s))
        yield None
        for start in range(0, len(mp4), _PIECE_BYTES):
            yield pb.GetClipResponse(data=mp4[start : start + _PIECE_BYTES])

    async def push_frames(
        self, requests: AsyncIterator[pb.PushFramesRequest]
    ) -> pb.PushFramesResponse:
        response = pb.PushFramesResponse()
        if (request := await anext(requests, None)) is None:
            return response
        self._service.require_camera(name := request.camera)
        camera = self._service.site.camera(name)
        if not camera.pushed:
            raise InvalidInput(f"camera {name} takes no pushed frames; its source must be push://")
        if name in self._pushing:
            raise InvalidInput(f"camera {name} is being pushed by another client")
        self._pushing.add(name)
        last_epoch = self._last[name].epoch if name in self._last else 0
        outlet = Outlet(self._service, name, camera.area, last_epoch)
        keeping = Keeping()
        stage = IngestStage(name, camera, _Arrivals(step_s=0), time.time(), keeping)
        started = time.monotonic()

        def packed(jpeg: bytes) -> pb.Frame | None:
            if name in (site := self._service.site).cameras:  # A removed camera keeps its masks.
                keeping.masks = masks_of(site, name)
            frame = stage.process(jpeg_picture(jpeg, response.received, time.monotonic() - started))
            if abs(time.time() - frame.stamp.time_s) > MAX_DRIFT_S:
                raise Outage("ingest", "its clock has stepped; push again")
            return None if frame.small is None else outlet.pack(frame)

        try:
            while request:
                response.received += 1
                if frame := await asyncio.to_thread(packed, request.jpeg):
                    # Or a client that came by on another replica would silence this one for good.
                    if time.time() - outlet.epoch / 1000 > _PUSH_EPOCH_S:
                        outlet = Outlet(self._service, name, camera.area, outlet.epoch)
                    await outlet.send(frame)
                    response.analysed += 1
                request = await anext(requests, None)
        finally:
            self._pushing.remove(name)
            self._last[name] = outlet
            if response.analysed:
                end = StreamEnd(name, stage.time_s, Ending.SOURCE_LOST, "its client stopped")
                await asyncio.shield(outlet.send(end))
        return response


class _Arrivals(Timeline):
    """This machine's own clock needs no doubting."""

    def advance(self, timestamp_s: float | None) -> float:
        return timestamp_s or 0
