"""Alerting's gRPC calls."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from pydantic import ValidationError

from yardwatch.alerting import headcounts
from yardwatch.alerting.database import Database
from yardwatch.alerting.store import LONGEST_PAGE, Store
from yardwatch.alerting.wire import packed, unpacked
from yardwatch.core.alerts import Alert, Incident
from yardwatch.core.review import Action, AdmissionOrder, Filter, MuteOrder, Verdict
from yardwatch.serving import topics
from yardwatch.serving.bus import Bus
from yardwatch.v1 import alert_pb2
from yardwatch.v1 import alerting_pb2 as pb

_PAGE, _LONGEST_AUDIT = 50, 10_000


def _packed(incident: Incident) -> alert_pb2.Incident:
    return packed(incident, alert_pb2.Incident())


class AlertingApi:
    def __init__(self, bus: Bus, store: Store, database: Database) -> None:
        self._bus, self._store, self._database = bus, store, database

    async def list_incidents(self, request: pb.ListIncidentsRequest) -> pb.ListIncidentsResponse:
        size, where = min(request.page_size or _PAGE, LONGEST_PAGE), unpacked(request, Filter)
        found = await asyncio.to_thread(self._store.incidents, where, size + 1, request.page_token)
        token = found[size - 1].incident_id if len(found) > size else ""
        return pb.ListIncidentsResponse(incidents=map(_packed, found[:size]), next_page_token=token)

    async def get_incident(self, request: pb.GetIncidentRequest) -> pb.GetIncidentResponse:
        found = await asyncio.to_thread(self._store.incident, request.incident_id)
        return pb.GetIncidentResponse(incident=_packed(found))

    async def watch_alerts(
        self, _request: pb.WatchAlertsRequest
    ) -> AsyncIterator[pb.WatchAlertsResponse | None]:
        async with self._bus.following(topics.ALERTS) as values:
            yield None
            async for value in values:
                with contextlib.suppress(ValidationError):
                    alert = Alert.model_validate_json(value or b"")
                    yield pb.WatchAlertsResponse(type=alert.type, incident=_packed(alert.data))

    async def list_stills(self, request: pb.ListStillsRequest) -> pb.ListStillsResponse:
        found = await asyncio.to_thread(self._store.stills, request.incident_id)
        return pb.ListStillsResponse(stills=[packed(one, pb.Still()) for one in found])

    async def acknowledge(self, request: pb.AcknowledgeRequest) -> pb.AcknowledgeResponse:
        action = unpacked(request, Action)
        found = await asyncio.to_thread(self._store.acknowledge, request.incident_id, action)
        return pb.AcknowledgeResponse(incident=_packed(found))

    async def mark_false(self, request: pb.MarkFalseRequest) -> pb.MarkFalseResponse:
        verdict = unpacked(request, Verdict)
        found = await asyncio.to_thread(self._store.mark_false, request.incident_id, verdict)
        return pb.MarkFalseResponse(incident=_packed(found))

    async def create_mute(self, request: pb.CreateMuteRequest) -> pb.CreateMuteResponse:
        mute = await asyncio.to_thread(self._store.mute, unpacked(request, MuteOrder))
        return pb.CreateMuteResponse(mute=packed(mute, pb.Mute()))

    async def end_mute(self, request: pb.EndMuteRequest) -> pb.EndMuteResponse:
        action = unpacked(request, Action)
        mute = await asyncio.to_thread(self._store.unmute, request.mute_id, action)
        return pb.EndMuteResponse(mute=packed(mute, pb.Mute()))

    async def list_mutes(self, _request: pb.ListMutesRequest) -> pb.ListMutesResponse:
        found = await asyncio.to_thread(self._store.mutes)
        return pb.ListMutesResponse(mutes=[packed(mute, pb.Mute()) for mute in found])

    async def admit(self, request: pb.AdmitRequest) -> pb.AdmitResponse:
        found = await asyncio.to_thread(self._store.admit, unpacked(request, AdmissionOrder))
        return pb.AdmitResponse(admission=packed(found, pb.Admission()))

    async def revoke(self, request: pb.RevokeRequest) -> pb.RevokeResponse:
        action = unpacked(request, Action)
        found = await asyncio.to_thread(self._store.revoke, request.admission_id, action)
        return pb.RevokeResponse(admission=packed(found, pb.Admission()))

    async def list_admissions(
        self, _request: pb.ListAdmissionsRequest
    ) -> pb.ListAdmissionsResponse:
        found = await asyncio.to_thread(self._store.admissions)
        return pb.ListAdmissionsResponse(admissions=[packed(one, pb.Admission()) for one in found])

    async def list_headcounts(
        self, _request: pb.ListHeadcountsRequest
    ) -> pb.ListHeadcountsResponse:
        found = await asyncio.to_thread(self._database.read, headcounts.totals)
        return pb.ListHeadcountsResponse(headcounts=found)

    async def list_audit(self, request: pb.ListAuditRequest) -> pb.ListAuditResponse:
        limit = min(request.limit or _PAGE, _LONGEST_AUDIT)
        found = await asyncio.to_thread(self._store.audit, request.subject, limit)
        return pb.ListAuditResponse(entries=[packed(entry, pb.AuditEntry()) for entry in found])
