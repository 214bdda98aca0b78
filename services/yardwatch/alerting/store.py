"""The incidents as operators meet them: the one interface of the commands and the console."""

from collections.abc import Generator
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import TypeAdapter, ValidationError

from yardwatch.alerting.database import Database
from yardwatch.alerting.files import Folder
from yardwatch.alerting.journal import append_alerts
from yardwatch.alerting.local import LocalStore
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
from yardwatch.runtime.files import read_text
from yardwatch.serving.settings import Settings

T = TypeVar("T")
LONGEST_PAGE = 500


class Store(Protocol):
    """Safe to call from several threads. An ID may be cut to its first eight digits.

    Calls raise NotFound, InvalidInput or Outage. Each change is audited in its own transaction.
    """

    def incidents(self, where: Filter, limit: int = 50, after_id: str = "") -> list[Incident]:
        """The latest to start first, going on after `after_id`. A service gives a page at most."""

    def incident(self, incident_id: str) -> Incident: ...

    def watch(self) -> Generator[Incident]:
        """Each revision from this call on. It blocks in between."""

    def stills(self, incident_id: str) -> list[Still]:
        """Those that are still kept."""

    def acknowledge(self, incident_id: str, action: Action) -> Incident:
        """The first to do so stands."""

    def mark_false(self, incident_id: str, verdict: Verdict) -> Incident: ...

    def mute(self, order: MuteOrder) -> Mute:
        """It applies to hazards that begin from now on."""

    def unmute(self, mute_id: str, action: Action) -> Mute: ...

    def mutes(self) -> list[Mute]:
        """Those in force."""

    def admit(self, order: AdmissionOrder) -> Admission: ...

    def revoke(self, admission_id: str, action: Action) -> Admission: ...

    def admissions(self) -> list[Admission]:
        """Those in force."""

    def audit(self, subject: str = "", limit: int = 50) -> list[AuditEntry]:
        """The latest first, about one incident or mute or about all."""


def database_of(out: Path) -> Database:
    for name in ("incidents.db", "cameras.json"):
        if not (out / name).is_file():
            raise InvalidInput(f"{out} has no {name}, so it is not the --out folder of a run")
    return Database(Settings(data=out))


def _names(path: Path, kind: type[T]) -> T:
    try:
        return TypeAdapter(kind).validate_json(read_text(path))
    except ValidationError:
        raise InvalidInput(f"{path}: damaged, or not written by a run") from None


def open_store(where: str) -> Store:
    """That of a run's folder, finished or not, or of the service at grpc[s]://HOST:PORT."""
    if "://" in where:
        from yardwatch.alerting.remote import RemoteStore

        return RemoteStore(where)
    database = database_of(out := Path(where))
    return LocalStore(
        database,
        Folder(out / "evidence"),
        lambda: _names(out / "cameras.json", dict[str, list[str]]),
        lambda: database.write(lambda connection: append_alerts(connection, out)),
        lambda: _names(out / "gates.json", list[str]),
    )
