"""The incident database. Each change here needs a file in migrations/versions."""

import hashlib

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from yardwatch.core.messages import Event

METADATA, VERSION = MetaData(), "3"
EVENT = TypeAdapter(Event)
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def hazard_id(event: Event) -> str:
    return hashlib.sha256(event.key.encode()).hexdigest()[:32]


incidents = Table(
    "incidents",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("area", Text, nullable=False),
    Column("rule", Text, nullable=False),
    Column("started_s", Double, nullable=False),
    Column("open", Boolean, nullable=False),
    Column("data", Text, nullable=False),  # Its current revision, as in an alert.
    Index("incidents_by_start", "started_s", "id"),
    Index("incidents_by_open", "open", "started_s"),
)

# What incidents are filtered by: a row for each of one's cameras, and one with the camera "".
# It is narrow and in order, so that even a filter which matches nothing is through it quickly.
listings = Table(
    "listings",
    METADATA,
    Column("camera", Text, primary_key=True),
    Column("started_ms", BigInteger, primary_key=True),
    Column("incident_id", Text, primary_key=True),
    Column("open", Boolean, nullable=False),
    *(
        Column(name, Text, nullable=False)
        for name in ("review", "mode", "severity", "rule", "rule_name", "zone")
    ),
    sqlite_with_rowid=False,
)

# One camera's part in an incident. It stays once it has ended, so that a replay changes nothing.
hazards = Table(
    "hazards",
    METADATA,
    Column("id", Text, primary_key=True),  # A hash of the event's key.
    Column("incident_id", Text, ForeignKey("incidents.id"), nullable=False),
    Column("camera", Text, nullable=False),
    Column("open", Boolean, nullable=False),
    Column("event", Text, nullable=False),
    Column("frame_offset", BigInteger),  # Of the frame for its snapshot, until that is stored.
    Column("mute_id", Text),  # While it is muted.
    Column("clip_due_s", Double),  # When to ask ingest for its clip, until that is stored.
    Index("hazards_by_clip", "clip_due_s"),
    Index("hazards_by_incident", "incident_id"),
    Index("hazards_by_open", "open", "camera"),
    Index("hazards_by_frame", "frame_offset"),
)

# Every alert, written together with its incident and published afterwards.
alerts = Table(
    "alerts",
    METADATA,
    Column("id", _SERIAL, primary_key=True),
    Column("incident_id", Text, ForeignKey("incidents.id"), nullable=False),
    Column("revision", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Column("traceparent", Text),
    Column("published", Boolean, nullable=False),
    Column("unrouted", Boolean),  # True until its deliveries are queued.
    Index("alerts_by_unrouted", "unrouted"),
    # Of two replicas that revise an incident at once, one fails here and reads again.
    UniqueConstraint("incident_id", "revision", name="alerts_by_revision"),
    Index("alerts_by_published", "published", "id"),
)

# Re-ID's findings, for incidents that open after them.
identities = Table(
    "identities",
    METADATA,
    Column("camera", Text, primary_key=True),
    Column("track_id", BigInteger, primary_key=True),
    Column("identity", Text, nullable=False),
    Column("beside", Text, nullable=False),  # Names of tracks, one on a line.
    Column("time_s", Double, nullable=False),
    Index("identities_by_time", "camera", "time_s"),
)

mutes = Table(
    "mutes",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("until_s", Double, nullable=False),
    Column("data", Text, nullable=False),
    Index("mutes_by_expiry", "until_s"),
)

admissions = Table(
    "admissions",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("track", Text, nullable=False),
    Column("crossing", Text),  # The `hazard_id` of the crossing that took it up.
    Column("until_s", Double, nullable=False),
    Column("data", Text, nullable=False),
    Index("admissions_by_expiry", "until_s"),
    Index("admissions_by_track", "track"),
    Index("admissions_by_crossing", "crossing"),
)

# People who have left each camera's view, up to the message of this epoch and sequence.
headcounts = Table(
    "headcounts",
    METADATA,
    Column("camera", Text, primary_key=True),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("epoch", "sequence", "helmet", "bare", "unknown")
    ),
)

# What operators have done. Rows are only ever added.
audit = Table(
    "audit",
    METADATA,
    Column("id", _SERIAL, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("data", Text, nullable=False),
    Index("audit_by_subject", "subject", "id"),
)

# The evidence that is kept.
files = Table(
    "files",
    METADATA,
    Column("name", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("stored_s", Double, nullable=False),
    Index("files_by_age", "stored_s", "size"),
)

# The alerts that a webhook or broker has yet to take.
deliveries = Table(
    "deliveries",
    METADATA,
    Column("receiver", Text, primary_key=True),
    Column("incident_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("queued_s", Double, nullable=False),
    Column("due_s", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Index("deliveries_by_due", "receiver", "attempts", "due_s"),
)
