"""The `Store` on the database itself."""

import time
from collections.abc import Callable, Collection, Generator
from typing import TypeVar

import sqlalchemy as sa

from yardwatch.alerting import admissions, mutes, queries, tables
from yardwatch.alerting.database import Database
from yardwatch.alerting.files import Shelf, file_name
from yardwatch.alerting.records import amend, site_of
from yardwatch.core.alerts import Alert, Incident, instant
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

T = TypeVar("T")
_POLL_S = 0.2


def _audit(connection: sa.Connection, what: str, subject: str, by: Action, detail: str) -> None:
    facts = {"time": instant(time.time()), "action": what, "subject": subject, "detail": detail}
    entry = AuditEntry.model_validate(facts | {"operator": by.operator, "note": by.note})
    connection.execute(tables.audit.insert(), {"subject": subject, "data": entry.model_dump_json()})


def _row(mute: Mute) -> dict[str, object]:
    return {"id": mute.mute_id, "until_s": mute.until.timestamp(), "data": mute.model_dump_json()}


class LocalStore:
    def __init__(
        self,
        database: Database,
        shelf: Shelf,
        rules: Callable[[], mutes.RuleNames],
        publish: Callable[[], None] = lambda: None,
        gates: Callable[[], Collection[str]] = list,
    ) -> None:
        """`publish` follows each transaction that changes something."""
        self._database, self._shelf, self._rules, self._publish = database, shelf, rules, publish
        self._gates = gates

    def incidents(self, where: Filter, limit: int = 50, after_id: str = "") -> list[Incident]:
        return self._database.read(lambda c: queries.list_incidents(c, limit, after_id, where))

    def incident(self, incident_id: str) -> Incident:
        return self._database.read(lambda c: queries.get_incident(c, incident_id))

    def watch(self) -> Generator[Incident]:
        alerts, read = tables.alerts.c, self._database.read

        def after(last: int) -> Generator[Incident]:
            while True:
                new = sa.select(alerts.id, alerts.body).where(alerts.id > last).order_by(alerts.id)
                for row in self._database.rows(new):
                    last = row.id
                    yield Alert.model_validate_json(row.body).data
                time.sleep(_POLL_S)

        return after(read(lambda c: c.scalar(sa.select(sa.func.max(alerts.id)))) or 0)

    def stills(self, incident_id: str) -> list[Still]:
        incident = self.incident(incident_id)
        site = self._database.read(lambda connection: site_of(connection, incident))
        return [
            Still(camera=event.camera, jpeg=jpeg, box=mutes.spot_of(event), label=event.label)
            for event in self._database.read(lambda c: queries.events_of(c, incident))
            if event.stamp and (jpeg := self._shelf.read(file_name(site, event, "plain")))
        ]

    def acknowledge(self, incident_id: str, action: Action) -> Incident:
        def work(connection: sa.Connection) -> Incident:
            incident, now_s = queries.get_incident(connection, incident_id), time.time()
            if incident.acknowledged_by:
                return incident
            _audit(connection, "acknowledge", incident.incident_id, action, "")
            changes = {"acknowledged_by": action.operator, "acknowledged_at": instant(now_s)}
            return amend(connection, incident, now_s, **changes)

        return self._change(work)

    def mark_false(self, incident_id: str, verdict: Verdict) -> Incident:
        def work(connection: sa.Connection) -> Incident:
            incident, now_s = queries.get_incident(connection, incident_id), time.time()
            if verdict.actually == "helmet" and "helmet" not in incident.rule:
                raise InvalidInput(f"this {incident.rule} incident is not about a helmet")
            changes: dict[str, object] = {"false_by": verdict.operator, "false_at": instant(now_s)}
            changes["actually"] = verdict.actually or incident.actually
            if verdict.withdraw:
                changes = dict.fromkeys(changes)
            before = bool(incident.false_by), incident.actually
            if before == (not verdict.withdraw, changes["actually"]):
                return incident
            what = "withdraw_false" if verdict.withdraw else "mark_false"
            _audit(connection, what, incident.incident_id, verdict, verdict.actually or "")
            return amend(connection, incident, now_s, **changes)

        return self._change(work)

    def mute(self, order: MuteOrder) -> Mute:
        rules = self._rules()

        def work(connection: sa.Connection) -> Mute:
            mute = mutes.new_mute(connection, order, rules, time.time())
            connection.execute(tables.mutes.insert(), _row(mute))
            _audit(connection, "mute", mute.mute_id, order, mute.summary)
            return mute

        return self._change(work)

    def unmute(self, mute_id: str, action: Action) -> Mute:
        def work(connection: sa.Connection) -> Mute:
            mute = Mute.model_validate_json(queries.by_id(connection, tables.mutes, mute_id))
            if mute.until > (now := instant(time.time())):
                _audit(connection, "unmute", mute.mute_id, action, mute.summary)
                mute.until = now
                own = tables.mutes.update().where(tables.mutes.c.id == mute.mute_id)
                connection.execute(own, _row(mute))
            return mute

        return self._change(work)

    def mutes(self) -> list[Mute]:
        return self._database.read(lambda connection: mutes.in_force(connection, time.time()))

    def admit(self, order: AdmissionOrder) -> Admission:
        cameras, gates = self._rules(), self._gates()

        def work(connection: sa.Connection) -> Admission:
            new = admissions.new_admission(connection, order, cameras, gates, time.time())
            connection.execute(tables.admissions.insert(), admissions.row_of(new))
            _audit(connection, "admit", new.admission_id, order, new.summary)
            return new

        return self._change(work)

    def revoke(self, admission_id: str, action: Action) -> Admission:
        def work(connection: sa.Connection) -> Admission:
            table = tables.admissions
            found = Admission.model_validate_json(queries.by_id(connection, table, admission_id))
            if found.until > (now := instant(time.time())):
                _audit(connection, "revoke", found.admission_id, action, found.summary)
                found.until = now
                own = table.update().where(table.c.id == found.admission_id)
                connection.execute(own, admissions.row_of(found))
            return found

        return self._change(work)

    def admissions(self) -> list[Admission]:
        return self._database.read(lambda connection: admissions.in_force(connection, time.time()))

    def audit(self, subject: str = "", limit: int = 50) -> list[AuditEntry]:
        trail = tables.audit.c
        query = sa.select(trail.data).order_by(trail.id.desc()).limit(limit)
        if subject:
            query = query.where(queries.has_id(trail.subject, subject))
        return [AuditEntry.model_validate_json(row.data) for row in self._database.rows(query)]

    def _change(self, work: Callable[[sa.Connection], T]) -> T:
        result = self._database.write(work)
        self._publish()
        return result
