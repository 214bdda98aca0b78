"""The ingest service by itself, in this process and on a real broker."""

import asyncio
import contextlib
import socket
import time
import uuid
from types import SimpleNamespace

import pytest

from scenes import frames
from videos import ramp, write_video
from yardwatch.core.site import Site
from yardwatch.ingest import api, outlet
from yardwatch.ingest.reader import Lease
from yardwatch.ingest.service import IngestService
from yardwatch.runtime.failures import Outage
from yardwatch.runtime.images import to_jpeg
from yardwatch.serving import codec, states, topics
from yardwatch.serving.bus import Bus
from yardwatch.serving.service import Incoming
from yardwatch.serving.settings import Settings
from yardwatch.tracking.service import TrackingService
from yardwatch.tracking.stage import CameraState
from yardwatch.v1.ingest_pb2 import Frame, PushFramesRequest

LEADS_S = [3600, 400 * 86400]  # Beyond a day, messages are refused.


@contextlib.asynccontextmanager
async def ingest_of(kafka, source):
    settings = Settings(kafka=kafka.address, topic_prefix=uuid.uuid4().hex, partitions=1)
    site, bus = Site(cameras={"gate": {"source": str(source)}}), Bus(settings, "ingest")
    async with asyncio.timeout(120), bus.connected():
        service = IngestService(settings, site, bus)
        try:
            yield service
        finally:
            await service.close()


async def sent_until_a_signal(bus, start=0):
    while True:
        sent = [codec.unpack_frame(one.value) async for one in bus.read(topics.FRAMES, {0: start})]
        if not all(isinstance(body, Frame) for _, body in sent):
            return sent
        await asyncio.sleep(0.1)


def test_video_before_an_hours_pause_in_a_recording_is_still_there_for_alerting(kafka, tmp_path):
    times_s = [n / 10 + 3600 * (n >= 20) for n in range(35)]

    async def main():
        path = write_video(tmp_path / "a.mkv", ramp(35), times_s=times_s)
        async with ingest_of(kafka, path) as service:
            await service.restore({0}, {})
            at_s = (await sent_until_a_signal(service.bus))[0][1].stamp.time_s
            assert service._readers["gate"].spool.cut(at_s - 5, at_s, at_s + 5)

    asyncio.run(main())


@pytest.mark.parametrize("lead_s", LEADS_S)
def test_a_camera_that_was_read_by_a_clock_far_ahead_is_tracked_again_at_once(kafka, lead_s):
    ahead_s, (found,) = time.time() + lead_s, frames([], 0.1)
    position = round(ahead_s * 1000), 9

    async def main(source):
        async with ingest_of(kafka, source) as service:
            lease = states.to_record(Lease(source, last_frame_s=ahead_s), position)
            await service.restore({0}, {"gate": lease})
            envelope, signal = (await sent_until_a_signal(service.bus))[0]
            camera.close()
        tracking = TrackingService(service.settings, service.site, service.bus)
        saved = states.to_record(CameraState(reached_s=ahead_s), position)
        await tracking.restore({0}, {"gate": saved})
        for body in (signal, found):
            assert await tracking.handle([Incoming(envelope, body, {}, None, True)])
            envelope.sequence += 1

    with socket.create_server(("127.0.0.1", 0)) as camera:  # It is slow to answer.
        asyncio.run(main(f"rtsp://127.0.0.1:{camera.getsockname()[1]}/a"))


@pytest.mark.parametrize("lead_s", LEADS_S)
def test_pushed_frames_follow_a_clock_that_is_set_back(kafka, monkeypatch, lead_s):
    right_s = time.time()
    clock = SimpleNamespace(time=lambda: right_s + lead_s, monotonic=lambda: 0)
    for module in (api, outlet):
        monkeypatch.setattr(module, "time", clock)

    async def pictures(*times_s):
        for now_s in times_s:
            clock.time = lambda now_s=now_s: now_s
            yield PushFramesRequest(camera="gate", jpeg=to_jpeg(next(ramp(1)), 90))

    async def main():
        async with ingest_of(kafka, "push://") as service:
            with pytest.raises(Outage, match="clock"):
                await service.api.push_frames(pictures(right_s + lead_s, right_s))
            await service.api.push_frames(pictures(right_s))
            return await sent_until_a_signal(service.bus, start=1)

    sent = asyncio.run(main())
    assert sent[1][1].stamp.time_s == right_s
    places = [(envelope.epoch, envelope.sequence) for envelope, _ in sent]
    assert places == sorted(set(places))  # Later stages drop any other.
