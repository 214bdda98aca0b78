import uuid

import pytest
import sqlalchemy as sa

from yardwatch.alerting.database import Database
from yardwatch.serving.settings import Settings


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(data=tmp_path)
    url, name = request.getfixturevalue("postgres").url, f"test_{uuid.uuid4().hex}"
    admin = sa.create_engine(url.replace("://", "+psycopg://"), isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    admin.dispose()
    return Settings(database=f"{url.rpartition('/')[0]}/{name}")


@pytest.fixture
def database(settings):
    yield (database := Database(settings))
    database.close()


@pytest.fixture
def run(database):
    return database.write
