"""Re-ID's gRPC calls. They travel with the views, so they reach the area's holder, in order."""

import asyncio
import contextlib
import re
import uuid
from dataclasses import asdict

from google.protobuf.message import DecodeError

from yardwatch.core.errors import InvalidInput
from yardwatch.core.strict import hint
from yardwatch.models.detector import resized
from yardwatch.reid.stage import ReidStage
from yardwatch.runtime.images import from_bytes, to_png
from yardwatch.serving import topics
from yardwatch.serving.bus import Outgoing
from yardwatch.serving.failures import NotFound, Outage
from yardwatch.serving.service import Service
from yardwatch.v1 import reid_pb2 as pb
from yardwatch.v1.common_pb2 import Envelope

_PATIENCE_S = 20  # Long enough for a standby to take over.
_MATCHES, _MAX_MATCHES = 10, 100
_LONGEST_SIDE_PX = 256
_TRACK = re.compile(r"(.{1,200})/(\d{1,18})")
_IDENTITY = re.compile(_TRACK.pattern + r"(@-?[\d.]{1,20})?")


def answer(stage: ReidStage, query: pb.Query) -> pb.Reply:
    """At the holder."""
    reply = pb.Reply(id=query.id)
    if query.HasField("forget"):
        reply.forget.tracks = stage.forget(query.forget.identity)
    elif query.HasField("get_identity"):
        for sighting in stage.identity(query.get_identity.identity):
            reply.get_identity.sightings.add(**asdict(sighting))
    else:
        search, limit = query.search, min(query.search.limit or _MATCHES, _MAX_MATCHES)
        if track := _TRACK.fullmatch(search.track):
            matches = stage.search_track(track[1], int(track[2]), limit)
        else:
            matches = stage.search(from_bytes(search.image, "image"), limit)
        for match in matches:
            reply.search.matches.add(**asdict(match))
    return reply


def _small(image: bytes) -> bytes:
    rgb = from_bytes(image, "image")
    scale = min(1, _LONGEST_SIDE_PX / max(rgb.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in rgb.shape[:2])
    return to_png(resized(rgb, (width, height)))


class ReidApi:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        if request.HasField("image"):
            request.image = await asyncio.to_thread(_small, request.image)
        elif not _TRACK.fullmatch(request.track):
            raise InvalidInput("give an image, or a track as CAMERA/ID")
        return (await self._ask(request.area, pb.Query(search=request))).search

    async def get_identity(self, request: pb.GetIdentityRequest) -> pb.GetIdentityResponse:
        _require_name(request.identity)
        found = (await self._ask(request.area, pb.Query(get_identity=request))).get_identity
        if not found.sightings:
            raise NotFound(f"the gallery holds nobody named {request.identity!r}")
        return found

    async def forget(self, request: pb.ForgetRequest) -> pb.ForgetResponse:
        _require_name(request.identity)
        return (await self._ask(request.area, pb.Query(forget=request))).forget

    async def _ask(self, area: str, query: pb.Query) -> pb.Reply:
        site, bus = self._service.site, self._service.bus
        areas = {site.camera(name).area for name in site.cameras}
        if not area and len(areas) == 1:
            (area,) = areas
        if area not in areas:
            raise InvalidInput(f"there is no area {area[:200]!r}; {hint(area[:200], areas)}")
        query.id = str(uuid.uuid4())
        record = pb.ViewRecord(envelope=Envelope(camera="-", area=area), query=query)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_S), bus.following(topics.REPLIES, area) as values:
                await bus.publish([Outgoing(topics.VIEWS, area, record.SerializeToString())])
                async for value in values:
                    with contextlib.suppress(DecodeError):
                        if (reply := pb.Reply.FromString(value or b"")).id == query.id:
                            return reply
        raise Outage(f"area {area}", f"its replica did not answer within {_PATIENCE_S} s")


def _require_name(identity: str) -> None:
    if not _IDENTITY.fullmatch(identity):
        raise InvalidInput("an identity is written CAMERA/ID")
