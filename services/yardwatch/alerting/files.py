"""Evidence files. Only those that the database lists are counted, or ever deleted."""

import contextlib
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import sqlalchemy as sa

from yardwatch.alerting.database import Database
from yardwatch.alerting.queries import incident_of
from yardwatch.alerting.records import amend
from yardwatch.alerting.stage import own_id
from yardwatch.alerting.tables import files
from yardwatch.core.alerts import Evidence
from yardwatch.core.errors import InvalidInput
from yardwatch.core.evidence import EvidenceSettings
from yardwatch.core.messages import Event
from yardwatch.runtime.failures import Outage
from yardwatch.runtime.files import replacing

Kind = Literal["snapshot", "plain", "clip"]
_NAMES = {"snapshot": "{}.jpg", "plain": "plain/{}.jpg", "clip": "{}.mp4"}
_RESERVE_BYTES, _RESERVE_SHARE = 200e6, 0.05
_AT_ONCE = 200
_FORGET = files.delete().where(files.c.name.in_(sa.bindparam("names", expanding=True)))
_NOTE, _KEPT = files.insert(), sa.select(sa.func.sum(files.c.size), sa.func.min(files.c.stored_s))


def file_name(site: str, event: Event, kind: Kind) -> str:
    return _NAMES[kind].format(own_id(site, event.key))


class TooLarge(OSError):
    """Trying again would not help."""


class Shelf(Protocol):
    """A folder or a bucket. Each call blocks, and may raise Outage."""

    def read(self, name: str) -> bytes | None: ...
    def write(self, name: str, data: bytes) -> None: ...
    def delete(self, name: str) -> None: ...


@contextlib.contextmanager
def as_outage(kind: type[Exception] = OSError) -> Iterator[None]:
    try:
        yield
    except (OSError, kind) as error:
        raise Outage("evidence store", error) from None


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, name: str) -> bytes | None:
        with as_outage(), contextlib.suppress(FileNotFoundError):
            return (self._root / name).read_bytes()
        return None

    def write(self, name: str, data: bytes) -> None:
        """It leaves room on the disk, which the database may share."""
        with as_outage(InvalidInput), replacing(self._root / name) as draft:
            disk = shutil.disk_usage(self._root)
            if disk.free - len(data) < min(_RESERVE_BYTES, _RESERVE_SHARE * disk.total):
                raise OSError("its disk is nearly full")
            draft.write_bytes(data)

    def delete(self, name: str) -> None:
        with as_outage():
            (self._root / name).unlink(missing_ok=True)


class Archive:
    """A shelf within the site's limits of age and size."""

    def __init__(self, database: Database, shelf: Shelf) -> None:
        self._database, self._shelf = database, shelf

    def put(self, name: str, data: bytes, limits: EvidenceSettings) -> None:
        if len(data) > limits.max_gb * 1e9:
            raise TooLarge(f"a file of {len(data):,} bytes is over evidence.max_gb by itself")

        def note(connection: sa.Connection) -> Sequence[Any]:
            connection.execute(_FORGET, {"names": [name]})
            connection.execute(_NOTE, {"name": name, "size": len(data), "stored_s": time.time()})
            return connection.execute(_KEPT).one()

        total, oldest_s = self._database.write(note)  # First, so that a crash leaves all counted.
        try:
            self._shelf.write(name, data)
        except Outage:
            self._forget([name])
            raise
        # Only now: a store that fails must not be emptied.
        if total > limits.max_gb * 1e9 or oldest_s < time.time() - limits.keep_days * 86400:
            self.sweep(limits, time.time())

    def sweep(self, limits: EvidenceSettings, now_s: float) -> None:
        """Delete what is too old, and then the oldest until the rest fits the quota."""
        total = self._database.read(lambda connection: connection.scalar(_KEPT))
        excess, expiry_s = int(total or 0) - limits.max_gb * 1e9, now_s - limits.keep_days * 86400
        oldest = files.select().order_by(files.c.stored_s).limit(_AT_ONCE)
        while True:
            gone = []
            for row in self._database.rows(oldest):
                if excess <= 0 and row.stored_s >= expiry_s:
                    break
                self._shelf.delete(row.name)
                gone.append(row.name)
                excess -= row.size
            if gone:
                self._forget(gone)
            if len(gone) < _AT_ONCE:
                return

    def _forget(self, names: list[str]) -> None:
        self._database.write(lambda c: c.execute(_FORGET, {"names": names}))


def attach(connection: sa.Connection, event: Event, url: str) -> None:
    incident = incident_of(connection, event)
    kind: Kind = "clip" if url.endswith(".mp4") else "snapshot"
    evidence = Evidence(kind=kind, camera=event.camera, url=url)
    if evidence not in incident.evidence:
        listed = sorted([*incident.evidence, evidence], key=lambda item: item.kind != "snapshot")
        amend(connection, incident, event.time_s, evidence=listed)
