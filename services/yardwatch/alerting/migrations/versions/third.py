"""Hazards by incident, which PostgreSQL looks up for each incident that is deleted."""

from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_index("hazards_by_incident", "hazards", ["incident_id"])
    op.drop_index("hazards_by_camera", "hazards")
