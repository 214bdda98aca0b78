"""The `Store` of the alerting service, over gRPC."""

import re
from collections.abc import Generator
from typing import Any

import grpc
from google.protobuf.message import Message

from yardwatch.alerting.wire import packed, unpacked
from yardwatch.core.alerts import Incident
from yardwatch.core.errors import InvalidInput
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
from yardwatch.runtime.failures import NotFound, Outage
from yardwatch.serving.settings import PREFIX, load_settings
from yardwatch.v1 import alerting_pb2 as pb
from yardwatch.v1.alerting_pb2_grpc import AlertingServiceStub

_DEADLINE_S = 20
_OPTIONS = [("grpc.max_receive_message_length", 64 << 20), ("grpc.enable_http_proxy", 0)]


class RemoteStore:
    def __init__(self, url: str) -> None:
        if not (match := re.fullmatch(r"grpc(s?)://((?:[\w.-]+|\[[\w:.]+\]):\d+)/?", url)):
            raise InvalidInput("a service's address is grpc://HOST:PORT or, with TLS, grpcs://")
        tls, self._address = match.groups()
        self._stub = AlertingServiceStub(
            grpc.secure_channel(self._address, grpc.ssl_channel_credentials(), _OPTIONS)
            if tls
            else grpc.insecure_channel(self._address, _OPTIONS)
        )
        token = load_settings().token
        self._login = (("authorization", f"Bearer {token.get_secret_value()}"),) if token else ()

    def incidents(self, where: Filter, limit: int = 50, after_id: str = "") -> list[Incident]:
        request = packed(where, pb.ListIncidentsRequest(page_size=limit, page_token=after_id))
        return [unpacked(one, Incident) for one in self._call(request).incidents]

    def incident(self, incident_id: str) -> Incident:
        request = pb.GetIncidentRequest(incident_id=incident_id)
        return unpacked(self._call(request).incident, Incident)

    def watch(self) -> Generator[Incident]:
        call = self._stub.WatchAlerts(pb.WatchAlertsRequest(), metadata=self._login)
        call.initial_metadata()  # It comes once the service is listening.

        def revisions() -> Generator[Incident]:
            try:
                yield from (unpacked(alert.incident, Incident) for alert in call)
            except grpc.RpcError as error:
                raise self._failure(error) from None
            finally:
                call.cancel()

        return revisions()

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

    def _call(self, request: Message) -> Any:
        method = getattr(self._stub, type(request).__name__.removesuffix("Request"))
        try:
            return method(request, metadata=self._login, timeout=_DEADLINE_S)
        except grpc.RpcError as error:
            raise self._failure(error) from None

    def _failure(self, error: grpc.RpcError) -> Exception:
        match error.code():
            case grpc.StatusCode.NOT_FOUND:
                return NotFound(error.details())
            case grpc.StatusCode.INVALID_ARGUMENT:
                return InvalidInput(error.details())
            case grpc.StatusCode.UNAUTHENTICATED:
                return InvalidInput(f"{self._address} needs its token in {PREFIX}TOKEN")
        return Outage(f"alerting at {self._address}", error.details())
