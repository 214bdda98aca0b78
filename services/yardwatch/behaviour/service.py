"""Behaviour as a service. Each camera's timers and hazards move with its partition."""

import asyncio
import math
from collections.abc import Iterator

from yardwatch.behaviour.api import classify
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.behaviour.state import CameraState
from yardwatch.core.messages import Event, Identity, StreamEnd, Tracks
from yardwatch.serving import codec, metrics, topics, tracing
from yardwatch.serving.bus import Outgoing
from yardwatch.serving.camera_service import CameraService
from yardwatch.serving.service import Incoming
from yardwatch.v1 import behaviour_pb2 as pb

_CENSUS_EVERY_S = 5.0


class BehaviourService(CameraService[CameraState]):
    name, port = "behaviour", 7705
    inputs = {topics.TRACKS: codec.unpack_tracks}
    descriptor = pb.DESCRIPTOR.services_by_name["BehaviourService"]
    state_topic, state_type = topics.BEHAVIOUR_STATE, CameraState

    def start(self) -> None:
        self._stage = BehaviourStage(self.site, self.cameras)
        self._census_s: dict[str, float] = {}

    def step(self, message: Incoming, headers: tracing.Headers) -> Iterator[Outgoing]:
        envelope, body = message.envelope, message.body
        findings = metrics.sampling(self.site, self._stage.process(body))
        judged = findings if envelope.camera in self.site.helmet_cameras else []
        gone = tuple(found.headwear for found in judged if isinstance(found, Identity))
        events = [found for found in findings if isinstance(found, Event)]
        now_s, census = body.stamp.time_s if isinstance(body, Tracks) else body.time_s, None
        since_s = now_s - self._census_s.get(envelope.camera, -math.inf)
        if isinstance(body, StreamEnd) or not 0 <= since_s < _CENSUS_EVERY_S:
            self._census_s[envelope.camera] = now_s
            census = self.cameras[envelope.camera].open_events
        if events or gone or census is not None:
            value = codec.pack_findings(envelope, codec.Findings(now_s, events, census, gone))
            yield Outgoing(topics.EVENTS, envelope.area, value, headers)

    async def list_rules(self, request: pb.ListRulesRequest) -> pb.ListRulesResponse:
        self.require_camera(request.camera)
        return pb.ListRulesResponse(rules=map(str, self.site.rules_of(request.camera)))

    async def classify(self, request: pb.ClassifyRequest) -> pb.ClassifyResponse:
        return await asyncio.to_thread(classify, request)
