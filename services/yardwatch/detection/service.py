"""Detection as a service. It keeps no state, so any number of replicas share the frames."""

import asyncio
import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Detections, Frame
from yardwatch.core.site import Site
from yardwatch.detection.stage import DetectionStage
from yardwatch.models.detector import Detector, labelled_by_all, resized
from yardwatch.models.embedder import Embedder, find_embedder
from yardwatch.models.engine import usable_cores
from yardwatch.models.manifest import find_model
from yardwatch.models.sizes import is_input_size
from yardwatch.runtime.images import from_bytes
from yardwatch.serving import codec, metrics, topics, tracing
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.failures import patiently
from yardwatch.serving.service import Incoming, Service
from yardwatch.serving.settings import Settings
from yardwatch.serving.triton import TritonModel
from yardwatch.v1 import detection_pb2, ingest_pb2

T = TypeVar("T")
_CALLS_IN_FLIGHT = 8  # For Triton to batch, and to spread over its replicas.
# Of live frames that have waited this long, only those for inspection are analysed; then none.
_LATE_S, _STALE_S = 1.0, 30.0


class DetectionService(Service):
    name, port = "detection", 7702
    inputs = {topics.FRAMES: codec.unpack_frame}
    descriptor = detection_pb2.DESCRIPTOR.services_by_name["DetectionService"]
    batch, overlap = 4, 8

    def __init__(self, settings: Settings, site: Site, bus: Bus) -> None:
        super().__init__(settings, site, bus)
        self._tritons: dict[Path, TritonModel] = {}
        self._detector = functools.cache(self._load)
        self._pool = ThreadPoolExecutor(_CALLS_IN_FLIGHT if settings.triton else usable_cores())
        self.configure(site)

    def configure(self, site: Site) -> None:
        needed = set[Path]()

        def detector(name: str) -> Detector:
            needed.add((loaded := self._detector(name, False)).path)
            return loaded

        def embedder() -> Embedder:
            needed.add(path := find_embedder(self.settings.embedder))
            return Embedder(self.settings.embedder, self._triton(path))

        self._stage = DetectionStage(site, self.settings.model, detector, embedder)
        self.site, self._needed = site, needed
        # Recordings wait for these commits.
        self.checkpoint_s = 2 if all(camera.live for camera in site.cameras.values()) else 0.2

    async def problem(self) -> str | None:
        for path in self._needed & self._tritons.keys():
            if problem := await self._tritons[path].problem():
                return problem
        return None

    async def handle(self, messages: list[Incoming]) -> list[Outgoing]:
        return list(filter(None, await asyncio.gather(*map(self._step, messages))))

    async def detect(self, request: detection_pb2.DetectRequest) -> detection_pb2.DetectResponse:
        min_score = request.min_score if request.HasField("min_score") else None
        if min_score is not None and not 0 <= min_score <= 1:
            raise InvalidInput("min_score must be from 0 to 1")
        defaults = self.site.camera_defaults
        names = defaults.model or self.settings.model, defaults.scene_model, defaults.handheld_model
        detectors = [self._detector(name, True) for name in dict.fromkeys(names)]
        found = await self._in_pool(
            lambda: labelled_by_all(detectors, from_bytes(request.image, "image"), min_score)
        )
        return detection_pb2.DetectResponse(
            objects=[detection_pb2.DetectedObject(**one._asdict()) for one in found]
        )

    async def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for triton in self._tritons.values():
            await triton.close()

    def _load(self, name: str, varied_shapes: bool) -> Detector:
        return Detector(name, varied_shapes, self._triton(find_model(name)[0]))

    def _triton(self, path: Path) -> TritonModel | None:
        if self.settings.triton and path not in self._tritons:
            self._tritons[path] = TritonModel(self.settings, path)
        return self._tritons.get(path)

    async def _in_pool(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    async def _step(self, message: Incoming) -> Outgoing | None:
        envelope, body = message.envelope, message.body

        async def attempt() -> Detections | None:
            if _is_shed(message):
                return None
            return await self._in_pool(lambda: self._analyse(message.body, envelope.camera))

        with tracing.span(self.name, message.headers) as headers:
            if isinstance(body, ingest_pb2.Frame):
                envelope.frame_offset = message.record.offset
                try:
                    if (body := await patiently(attempt)) is None:
                        return None
                except InvalidInput as error:
                    return self.bus.dead_letter(message.record, error)
            value = codec.pack_detections(envelope, body)
            return Outgoing(topics.DETECTIONS, envelope.camera, value, headers)

    def _analyse(self, packed: ingest_pb2.Frame, camera: str) -> Detections:
        small = from_bytes(packed.image, "the frame")
        if not is_input_size(small.shape[1::-1]):
            raise InvalidInput(f"the detector takes no picture of shape {small.shape}")

        @functools.cache
        def pixels(size_wh: tuple[int, int]) -> Image:
            rgb = from_bytes(packed.source_image, "the frame") if packed.source_image else small
            return rgb if rgb.shape[1::-1] == size_wh else resized(rgb, size_wh)

        stamp = codec.unpack_stamp(packed.stamp, camera)
        return self._stage.process(Frame(stamp, pixels, small, packed.inspect, packed.survey))


def _is_shed(message: Incoming) -> bool:
    frame = message.body
    # With nothing behind it there is no backlog, however far this clock is from the broker's.
    if message.is_last or frame.stamp.HasField("offset_s"):
        return False
    waited_s = time.time() - message.record.timestamp / 1000
    shed: bool = waited_s > (_STALE_S if frame.inspect else _LATE_S)
    if shed:
        metrics.SHED.labels(message.envelope.camera).inc()
    return shed
