"""How many people have passed each camera, by what they wore on their heads."""

from collections.abc import Sequence

import sqlalchemy as sa

from yardwatch.alerting.tables import headcounts
from yardwatch.core.messages import Headwear
from yardwatch.v1.alerting_pb2 import Headcount
from yardwatch.v1.common_pb2 import Envelope


def count(connection: sa.Connection, envelope: Envelope, departures: Sequence[Headwear]) -> None:
    """A message that comes twice counts once."""
    own = headcounts.c.camera == envelope.camera
    row = connection.execute(headcounts.select().where(own)).mappings().first()
    if row and (row["epoch"], row["sequence"]) >= (envelope.epoch, envelope.sequence):
        return
    values = {
        kind.value: departures.count(kind) + (row[kind.value] if row else 0) for kind in Headwear
    }
    values |= {"epoch": envelope.epoch, "sequence": envelope.sequence}
    write = headcounts.update().where(own) if row else headcounts.insert()
    connection.execute(write, {"camera": envelope.camera, **values})


def totals(connection: sa.Connection) -> list[Headcount]:
    query = sa.select(headcounts.c.camera, *(headcounts.c[kind.value] for kind in Headwear))
    return [Headcount(**row) for row in connection.execute(query).mappings()]
