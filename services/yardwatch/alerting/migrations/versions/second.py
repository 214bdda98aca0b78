"""Listings, mutes, the audit trail, evidence files and deliveries."""

import json
from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def upgrade() -> None:
    op.add_column("hazards", sa.Column("mute_id", sa.Text))
    op.add_column("hazards", sa.Column("clip_due_s", sa.Double))
    op.add_column("alerts", sa.Column("unrouted", sa.Boolean))
    listings = op.create_table(
        "listings",
        sa.Column("camera", sa.Text, primary_key=True),
        sa.Column("started_ms", sa.BigInteger, primary_key=True),
        sa.Column("incident_id", sa.Text, primary_key=True),
        sa.Column("open", sa.Boolean, nullable=False),
        *_texts("review", "mode", "severity", "rule", "rule_name", "zone"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "mutes",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("until_s", sa.Double, nullable=False),
        *_texts("data"),
    )
    op.create_table(
        "admissions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("crossing", sa.Text),
        sa.Column("until_s", sa.Double, nullable=False),
        *_texts("track", "data"),
    )
    op.create_table(
        "headcounts",
        sa.Column("camera", sa.Text, primary_key=True),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("epoch", "sequence", "helmet", "bare", "unknown")
        ),
    )
    op.create_table("audit", sa.Column("id", _SERIAL, primary_key=True), *_texts("subject", "data"))
    op.create_table(
        "files",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("stored_s", sa.Double, nullable=False),
    )
    op.create_table(
        "deliveries",
        sa.Column("receiver", sa.Text, primary_key=True),
        sa.Column("incident_id", sa.Text, primary_key=True),
        sa.Column("revision", sa.Integer, primary_key=True),
        sa.Column("queued_s", sa.Double, nullable=False),
        sa.Column("due_s", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
    )
    for table, name, columns in (
        ("hazards", "clip", ["clip_due_s"]),
        ("alerts", "unrouted", ["unrouted"]),
        ("mutes", "expiry", ["until_s"]),
        ("admissions", "expiry", ["until_s"]),
        ("admissions", "track", ["track"]),
        ("admissions", "crossing", ["crossing"]),
        ("audit", "subject", ["subject", "id"]),
        ("files", "age", ["stored_s", "size"]),
        ("deliveries", "due", ["receiver", "attempts", "due_s"]),
    ):
        op.create_index(f"{table}_by_{name}", table, columns)
    _list_incidents(listings)


def _list_incidents(listings: sa.Table) -> None:
    stored = sa.text("SELECT data FROM incidents").execution_options(stream_results=True)
    for batch in op.get_bind().scalars(stored).partitions(5000):
        rows = [
            {
                "camera": camera,
                "started_ms": round(datetime.fromisoformat(one["started_at"]).timestamp() * 1000),
                "open": one["ended_at"] is None,
                "review": "acknowledged" if "acknowledged_by" in one else "new",
                "rule_name": one["rule_name"].replace("\0", ""),
                "zone": (one["zone"] or "").replace("\0", ""),
                **{name: one[name] for name in ("incident_id", "mode", "severity", "rule")},
            }
            for one in map(json.loads, batch)
            for camera in ("", *one["cameras"])
        ]
        op.bulk_insert(listings, rows)
