"""The `Store` of the alerting service, over gRPC."""

from collections.abc import Generator

from yardwatch.alerting.wire import packed, unpacked
from yardwatch.core.alerts import Incident
from yardwatch.core.messages import Headwear
from yardwatch.core.review import (
    Action,
    Admission,
    AdmissionOrder,
    AuditEntry,
    Filter,
    Mute,
    MuteOrder,
    Still,
    Verdict,
)
from yardwatch.serving.client import Client
from yardwatch.v1 import alerting_pb2 as pb
from yardwatch.v1.alerting_pb2_grpc import AlertingServiceStub


class RemoteStore:
    def __init__(self, url: str) -> None:
        self._call = Client("alerting", url, AlertingServiceStub)

    def incidents(self, where: Filter, limit: int = 50, after_id: str = "") -> list[Incident]:
        request = packed(where, pb.ListIncidentsRequest(page_size=limit, page_token=after_id))
        return [unpacked(one, Incident) for one in self._call(request).incidents]

    def incident(self, incident_id: str) -> Incident:
        request = pb.GetIncidentRequest(incident_id=incident_id)
        return unpacked(self._call(request).incident, Incident)

    def watch(self) -> Generator[Incident]:
        alerts = self._call.stream(pb.WatchAlertsRequest())
        return (unpacked(alert.incident, Incident) for alert in alerts)

    def stills(self, incident_id: str) -> list[Still]:
        request = pb.ListStillsRequest(incident_id=incident_id)
        return [unpacked(one, Still) for one in self._call(request).stills]

    def acknowledge(self, incident_id: str, action: Action) -> Incident:
        request = packed(action, pb.AcknowledgeRequest(incident_id=incident_id))
        return unpacked(self._call(request).incident, Incident)

    def mark_false(self, incident_id: str, verdict: Verdict) -> Incident:
        request = packed(verdict, pb.MarkFalseRequest(incident_id=incident_id))
        return unpacked(self._call(request).incident, Incident)

    def mute(self, order: MuteOrder) -> Mute:
        return unpacked(self._call(packed(order, pb.CreateMuteRequest())).mute, Mute)

    def unmute(self, mute_id: str, action: Action) -> Mute:
        return unpacked(self._call(packed(action, pb.EndMuteRequest(mute_id=mute_id))).mute, Mute)

    def mutes(self) -> list[Mute]:
        return [unpacked(one, Mute) for one in self._call(pb.ListMutesRequest()).mutes]

    def admit(self, order: AdmissionOrder) -> Admission:
        return unpacked(self._call(packed(order, pb.AdmitRequest())).admission, Admission)

    def revoke(self, admission_id: str, action: Action) -> Admission:
        request = packed(action, pb.RevokeRequest(admission_id=admission_id))
        return unpacked(self._call(request).admission, Admission)

    def admissions(self) -> list[Admission]:
        found = self._call(pb.ListAdmissionsRequest()).admissions
        return [unpacked(one, Admission) for one in found]

    def audit(self, subject: str = "", limit: int = 50) -> list[AuditEntry]:
        request = pb.ListAuditRequest(subject=subject, limit=limit)
        return [unpacked(one, AuditEntry) for one in self._call(request).entries]

    def headcounts(self) -> dict[str, dict[Headwear, int]]:
        """By camera. A run keeps its own in its status instead."""
        found = self._call(pb.ListHeadcountsRequest()).headcounts
        return {one.camera: {kind: getattr(one, kind) for kind in Headwear} for one in found}
