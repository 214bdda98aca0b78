"""Evidence files. Only those that the database lists are counted, or ever deleted."""

import contextlib
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Protocol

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
_CACHED_BYTES = 1_000_000
_NAMED = files.c.name.in_(sa.bindparam("names", expanding=True))
_NOTE, _FORGET = files.insert(), files.delete().where(_NAMED)
_SIZES, _TOTAL = sa.select(files.c.size).where(_NAMED), sa.select(sa.func.sum(files.c.size))
_OLDEST = files.select().order_by(files.c.stored_s).limit(_AT_ONCE)
_OLDEST_S = sa.select(sa.func.min(files.c.stored_s))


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
            with draft.open("wb") as file:
                file.write(data)
                if sys.platform == "linux" and len(data) > _CACHED_BYTES:
                    # Few clips are ever read, and fresh pages to cache each one are dear in a VM.
                    os.fdatasync(file.fileno())
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def delete(self, name: str) -> None:
        with as_outage():
            (self._root / name).unlink(missing_ok=True)


class Archive:
    """A shelf within the site's limits of age and size."""

    def __init__(self, database: Database, shelf: Shelf, alone: bool = False) -> None:
        """If it is `alone` with a new database, it keeps count instead of adding up all files."""
        self._database, self._shelf, self._alone = database, shelf, alone
        self._added_bytes, self._counting = 0, threading.Lock()

    def put(self, new: Mapping[str, bytes], limits: EvidenceSettings) -> None:
        """Files by name."""
        if (size := max(map(len, new.values()))) > limits.max_gb * 1e9:
            raise TooLarge(f"a file of {size:,} bytes is over evidence.max_gb by itself")
        oldest_s = self._list(list(new), new)  # First, so that a crash leaves all counted.
        for done, (name, data) in enumerate(new.items()):
            try:
                self._shelf.write(name, data)
            except Outage:
                self._list(list(new)[done:], {})
                raise
        # Only now: a store that fails must not be emptied.
        excess, expiry_s = self._excess(limits), time.time() - limits.keep_days * 86400
        if excess > 0 or oldest_s < expiry_s:
            self._delete(excess, expiry_s)

    def sweep(self, limits: EvidenceSettings, now_s: float) -> None:
        """Delete what is too old, and then the oldest until the rest fits the quota."""
        self._delete(self._excess(limits), now_s - limits.keep_days * 86400)

    def _excess(self, limits: EvidenceSettings) -> float:
        total = self._added_bytes if self._alone else self._database.rows(_TOTAL)[0][0]
        return int(total or 0) - limits.max_gb * 1e9

    def _delete(self, excess: float, expiry_s: float) -> None:
        while True:
            gone = []
            for name, size, stored_s in self._database.rows(_OLDEST):
                if excess <= 0 and stored_s >= expiry_s:
                    break
                self._shelf.delete(name)
                gone.append(name)
                excess -= size
            if gone:
                self._list(gone, {})
            if len(gone) < _AT_ONCE:
                return

    def _list(self, gone: list[str], new: Mapping[str, bytes]) -> float:
        """Change the database's list, and give the time of the oldest file on it."""

        def work(connection: sa.Connection) -> tuple[int, float]:
            if freed := connection.scalars(_SIZES, {"names": gone}).all():
                connection.execute(_FORGET, {"names": gone})
            now_s = time.time()
            if rows := [{"name": n, "size": len(new[n]), "stored_s": now_s} for n in new]:
                connection.execute(_NOTE, rows)
            return sum(freed), connection.scalar(_OLDEST_S) or now_s

        freed, oldest_s = self._database.write(work)
        with self._counting:
            self._added_bytes += sum(map(len, new.values())) - freed
        return oldest_s


def attach(connection: sa.Connection, event: Event, url: str) -> None:
    incident = incident_of(connection, event)
    kind: Kind = "clip" if url.endswith(".mp4") else "snapshot"
    evidence = Evidence(kind=kind, camera=event.camera, url=url)
    if evidence not in incident.evidence:
        listed = sorted([*incident.evidence, evidence], key=lambda item: item.kind != "snapshot")
        amend(connection, incident, event.time_s, evidence=listed)
