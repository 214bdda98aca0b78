"""One camera's way onto the topic of frames."""

import time

from yardwatch.core.arrays import Image
from yardwatch.core.messages import Frame, Signal, StreamEnd
from yardwatch.runtime.images import to_jpeg, to_png
from yardwatch.serving import codec, topics, tracing
from yardwatch.serving.bus import Outgoing
from yardwatch.serving.codec.parts import is_future
from yardwatch.serving.service import Service
from yardwatch.v1 import ingest_pb2
from yardwatch.v1.common_pb2 import Envelope

_ENVELOPE_BYTES = 1024
_QUALITIES = (codec.JPEG_QUALITY, 60, 30)


class Outlet:
    """It opens a new epoch, after which later stages ignore all earlier ones."""

    def __init__(self, service: Service, camera: str, area: str, last_epoch: int = 0) -> None:
        self._service, self._camera, self._area = service, camera, area
        self._begin_after(last_epoch)

    def _begin_after(self, epoch: int) -> None:
        now_ms = round(time.time() * 1000)
        self.epoch, self.sequence = now_ms if is_future(epoch) else max(epoch + 1, now_ms), 0

    def pack(self, frame: Frame) -> ingest_pb2.Frame:
        """Compress a frame; call it outside the event loop. To fit a message, it loses quality."""
        assert frame.small is not None
        site, stamp = self._service.site, frame.stamp
        room = self._service.bus.layout(topics.FRAMES).max_value_bytes - _ENVELOPE_BYTES

        def encoded(rgb: Image, room: int) -> bytes:
            if stamp.offset_s is not None and len(png := to_png(rgb)) < room:
                return png
            jpegs = (to_jpeg(rgb, quality) for quality in _QUALITIES)
            return next((jpeg for jpeg in jpegs if len(jpeg) < room), b"")

        image, source = encoded(frame.small, room) or to_jpeg(frame.small, _QUALITIES[-1]), b""
        wanted = self._camera in site.close_cameras
        # The same pixels need not travel twice.
        if frame.inspect and wanted and frame.small.shape[1::-1] != stamp.size_wh:
            source = encoded(frame.pixels(stamp.size_wh), room - len(image))
        return ingest_pb2.Frame(
            stamp=codec.pack_stamp(stamp),
            image=image,
            inspect=frame.inspect,
            survey=frame.survey,
            source_image=source,
        )

    async def send(self, body: ingest_pb2.Frame | Signal) -> int | None:
        """Give the message's offset once Kafka has it, or None if it became a dead letter."""
        if isinstance(body, StreamEnd) and is_future(self.epoch):  # The clock has been put right.
            self._begin_after(self.epoch)
        self.sequence += 1
        envelope = Envelope(
            camera=self._camera, area=self._area, epoch=self.epoch, sequence=self.sequence
        )
        if isinstance(body, ingest_pb2.Frame):
            record = ingest_pb2.FrameRecord(envelope=envelope, frame=body)
        else:
            record = ingest_pb2.FrameRecord(envelope=envelope, signal=codec.pack_signal(body))
        bus = self._service.bus
        with tracing.span("ingest", {}) as headers:
            message = Outgoing(topics.FRAMES, self._camera, record.SerializeToString(), headers)
            (place,) = await bus.publish([message])
        return int(place.offset) if place.topic == bus.layout(topics.FRAMES).name else None
