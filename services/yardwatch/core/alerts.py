"""An incident and the CloudEvent that announces it: the public form of an alert."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer

from yardwatch.core.messages import Ending

Instant = Annotated[
    datetime,
    PlainSerializer(lambda at: at.isoformat(timespec="milliseconds").replace("+00:00", "Z")),
]
Finding = Literal["nothing", "helmet"]  # What a false incident's box really held.
Doubt = Literal["none", "unverified"]  # Why a rule that spares the authorised did not spare them.


def milliseconds(at: datetime) -> int:
    """Since 1970, cut short as in JSON."""
    return (at.astimezone(UTC) - instant(0)) // timedelta(milliseconds=1)


def one_line(text: str) -> str:
    """Safe to show in a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def instant(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)


class Evidence(BaseModel):
    kind: Literal["snapshot", "clip"]
    camera: str
    url: str  # From a service it needs the token; from a run it is relative to the results.


class Incident(BaseModel):
    """An incident's whole state. docs/alerts.md describes each field."""

    incident_id: str
    revision: int
    rule: str
    rule_name: str
    severity: str
    mode: str
    cameras: list[str]
    zone: str | None
    line: str | None
    started_at: Instant
    ended_at: Instant | None
    offset_s: float | None
    track_ids: list[int]
    identity: str | None
    confidence: float
    reason: str
    close_reason: Ending | None
    evidence: list[Evidence]
    acknowledged_by: str | None = Field(None, exclude_if=lambda value: value is None)
    acknowledged_at: Instant | None = Field(None, exclude_if=lambda value: value is None)
    merged_into: str | None = Field(None, exclude_if=lambda value: value is None)
    false_by: str | None = Field(None, exclude_if=lambda value: value is None)
    false_at: Instant | None = Field(None, exclude_if=lambda value: value is None)
    actually: Finding | None = Field(None, exclude_if=lambda value: value is None)
    authorisation: Doubt | None = Field(None, exclude_if=lambda value: value is None)

    @property
    def review(self) -> str:
        return "false" if self.false_by else "acknowledged" if self.acknowledged_by else "new"

    @property
    def heading(self) -> str:
        words = [self.incident_id[:8], self.severity, ",".join(self.cameras), self.rule_name]
        words += ["(unverified)"] if self.authorisation == "unverified" else []
        return " ".join(words + ([] if self.mode == "alert" else [f"({self.mode})"]))


class Alert(BaseModel):
    """A CloudEvent 1.0 in structured JSON form."""

    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str
    type: str
    subject: str
    time: Instant
    datacontenttype: Literal["application/json"] = "application/json"
    data: Incident

    @property
    def change(self) -> str:
        return self.type.rpartition(".")[2]

    @property
    def summary(self) -> str:
        """One line for a terminal."""
        when, why = self.time.astimezone(), self.data.close_reason or self.data.reason
        return one_line(f"{when:%F %T} {self.change} {self.data.heading}: {why}")
