"""The connection to SQLite or PostgreSQL, and its schema kept current."""

import asyncio
import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy import exc

from yardwatch.alerting.tables import METADATA, VERSION
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.failures import Outage
from yardwatch.runtime.files import blaming
from yardwatch.serving.settings import PREFIX, Settings

T = TypeVar("T")
# How SQLite begins. A writer that began as a reader would fail if another wrote first.
_READING = ["BEGIN"]
_WRITING = ["PRAGMA synchronous=FULL", "BEGIN IMMEDIATE"]
_NOTING = ["PRAGMA synchronous=NORMAL", "BEGIN IMMEDIATE"]
_MIGRATION_LOCK = 0x79617264
_RACES = 3
_STAMP = sa.Table(  # Alembic's own.
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)
# So that a server which vanishes is noticed in seconds, and a frozen replica's locks are freed.
_POSTGRES = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
    "options": "-c idle_in_transaction_session_timeout=10s -c statement_timeout=10s",
}


def _engine(settings: Settings) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(settings.data / "incidents.db"))
    try:
        if settings.database:
            url = sa.make_url(settings.database.get_secret_value().strip())
    except (exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    # An unencoded @ in the password would put the rest of it into the host, and so into the log.
    misread = "@" in f"{url.host}{url.database}{dict(url.query)}"
    if url.get_backend_name() in ("postgres", "postgresql") and not misread:
        options = {name: value for name, value in _POSTGRES.items() if name not in url.query}
        return sa.create_engine(url.set(drivername="postgresql+psycopg"), connect_args=options)
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidInput(
            f"{PREFIX}DATABASE: expected sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME, "
            "with an @ in the password written %40"
        )
    with blaming(folder := Path(str(url.database)).parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = sa.create_engine(url)

    @sa.event.listens_for(engine, "connect")
    def _(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # Python's own BEGIN would leave reads and DDL out.
        connection.execute("PRAGMA journal_mode=WAL")

    return engine


def migrate(connection: sa.Connection, version: str = "head") -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    try:
        command.upgrade(config, version)
    except CommandError:
        raise InvalidInput("the database is another program's, or a newer Yardwatch's") from None


def _is_current(connection: sa.Connection) -> bool:
    stamped = sa.inspect(connection).has_table(_STAMP.name)
    return stamped and connection.scalar(_STAMP.select()) == VERSION


def _set_up(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":  # Replicas start together.
        connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if sa.inspect(connection).get_table_names():
        migrate(connection)
    else:  # As every run's is, and Alembic is slow to load.
        METADATA.create_all(connection, checkfirst=False)
        _STAMP.create(connection)
        connection.execute(_STAMP.insert().values(version_num=VERSION))


class Database:
    """Each call is one transaction, or raises Outage. Any thread or process may make them."""

    def __init__(self, settings: Settings) -> None:
        self._engine, self._thread = _engine(settings), ThreadPoolExecutor(1, "database")
        self._ready, self._setting_up = False, threading.Lock()

    def read(self, work: Callable[[sa.Connection], T]) -> T:
        """It holds up no writer."""
        return self._transact(_READING, work)

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        return self.read(lambda connection: connection.execute(query).all())

    def write(self, work: Callable[[sa.Connection], T], durable: bool = True) -> T:
        """Commit what `work` does. It may be called more than once.

        Unless it is `durable`, a power cut before the next durable commit may undo it.
        """
        return self._transact(_WRITING if durable else _NOTING, work)

    async def run(self, work: Callable[[sa.Connection], T]) -> T:
        """As `write`, one at a time and outside the event loop."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self.write, work)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._engine.dispose()

    @contextlib.contextmanager
    def _begin(self, opening: list[str]) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                driver: Any = connection.connection.driver_connection
                try:  # SQLAlchemy would take ten times as long over these.
                    for statement in opening:
                        driver.execute(statement)
                except sqlite3.Error as error:
                    raise exc.DBAPIError.instance(None, None, error, sqlite3.Error) from None
            yield connection

    def _prepare(self) -> None:
        with self._setting_up:
            with self._begin(_READING) as connection:
                current = _is_current(connection)
            if not current:
                with self._begin(_WRITING) as connection:
                    _set_up(connection)
            self._ready = True

    def _transact(
        self, opening: list[str], work: Callable[[sa.Connection], T], races: int = _RACES
    ) -> T:
        try:
            if not self._ready:
                self._prepare()
            with self._begin(opening) as connection:
                return work(connection)
        except exc.IntegrityError:
            if not races:
                raise Outage("database", "other replicas keep changing the same incident") from None
            return self._transact(opening, work, races - 1)
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
            raise Outage("database", str(error.orig).partition("\n")[0]) from None
        except exc.TimeoutError:
            raise Outage("database", "all connections to it are busy") from None
        except exc.DatabaseError as error:
            if self._ready:
                raise
            raise InvalidInput(f"the database cannot be set up: {error.orig}") from None
