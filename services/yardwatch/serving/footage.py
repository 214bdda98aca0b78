"""Asking for a camera's spooled video, by way of the ingest replica that holds its lease."""

import asyncio
import contextlib
import uuid

from google.protobuf.message import DecodeError

from yardwatch.runtime.failures import NotFound, Outage
from yardwatch.serving import topics
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.v1.common_pb2 import Envelope
from yardwatch.v1.ingest_pb2 import FootagePart, FootageRequest

PATIENCE_S, LONGEST_S = 60, 120


def unpack_request(data: bytes) -> tuple[Envelope, FootageRequest]:
    request = FootageRequest.FromString(data)
    ordered = abs(request.start_s) < 1e11 and request.start_s <= request.moment_s <= request.end_s
    if not (request.id and ordered and request.end_s - request.start_s <= LONGEST_S + 1):
        raise ValueError("it asks for no span of video")
    return request.envelope, request


async def ask(
    bus: Bus, camera: str, span_s: tuple[float, float, float], patience_s: float = PATIENCE_S
) -> bytes:
    """An MP4 from a start to an end that shows the moment between, or a JPEG if all three are one.

    Raises NotFound if the spool does not hold the moment, and Outage if it may be asked again.
    """
    request = FootageRequest(envelope=Envelope(camera=camera), id=uuid.uuid4().hex)
    request.start_s, request.moment_s, request.end_s = span_s
    data = bytearray()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(patience_s), bus.following(topics.FOOTAGE, camera) as values:
            await bus.publish([Outgoing(topics.LEASES, camera, request.SerializeToString())])
            async for value in values:
                part = FootagePart()
                with contextlib.suppress(DecodeError):
                    part.ParseFromString(value or b"")
                if part.id != request.id:
                    continue
                if part.early:
                    raise Outage("ingest", f"that video of camera {camera} is not ready yet")
                if not part.size:
                    raise NotFound(f"the spool of camera {camera} does not hold that moment")
                if part.at not in (0, len(data)):  # Two replicas answered, during a takeover.
                    break
                data[part.at :] = part.data
                if len(data) == part.size:
                    return bytes(data)
    raise Outage("ingest", f"no video of camera {camera} came within {patience_s:g} s")
