"""What operators ask of the stored incidents, and what they do to them."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from yardwatch.core.alerts import Finding, Instant
from yardwatch.core.strict import AnyCase, mistake

Box = tuple[float, float, float, float]  # Left, top, right and bottom, as fractions of a picture.
Text = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00]*$")]
_LONGEST_MUTE_S, LONGEST_ADMISSION_S = 366 * 86400, 31 * 86400


class Filter(BaseModel):
    """Which incidents to list. What is left out lets all pass."""

    rule: str = ""
    rule_name: str = ""
    camera: str = ""
    zone: str = ""
    severity: Annotated[Literal["", "low", "medium", "high", "critical"], AnyCase] = ""
    mode: Literal["", "alert", "trial", "muted"] = ""
    review: Literal["", "new", "acknowledged", "false"] = ""
    open_only: bool = False
    start_time: Instant | None = None  # Those that started then or later.
    end_time: Instant | None = None  # Those that started before.


class Action(BaseModel):
    """Who does something, and why. It goes into the audit trail."""

    model_config = ConfigDict(str_strip_whitespace=True, allow_inf_nan=False)

    operator: Text = Field(min_length=1, max_length=200)
    note: Text = ""


class Verdict(Action):
    actually: Finding | None = None
    withdraw: bool = False


class MuteOrder(Action):
    """Of an incident's rule on its first camera, or of a rule and camera given by name."""

    duration_s: float
    incident_id: str = ""
    spot: bool = False  # Only where that incident's box was.
    camera: str = ""
    rule_name: str = ""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if not bool(self.camera) == bool(self.rule_name) != bool(self.incident_id):
            raise mistake("give either an incident, or a camera and a rule")
        if not 0 < self.duration_s <= _LONGEST_MUTE_S:
            raise mistake("a mute needs a length, of up to 366 days")
        if self.spot and not self.incident_id:
            raise mistake("a spot is given by an incident that was raised on it")
        return self


class Mute(BaseModel):
    mute_id: str
    camera: str
    rule_name: str
    spot: Box | None = None
    until: Instant
    operator: str
    note: str = ""

    @property
    def summary(self) -> str:
        where = f"one spot of {self.camera}" if self.spot else self.camera
        return f"{self.rule_name} on {where} until {self.until.astimezone():%F %T %Z}"


class AdmissionOrder(Action):
    """Of the next person to go in over a line, or of the one on a track or in an incident."""

    duration_s: float
    line: Text = ""
    track: Annotated[str, StringConstraints(pattern=r"^([^\x00]{1,200}/\d{1,18})?$")] = ""
    incident_id: str = ""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if sum(map(bool, (self.line, self.track, self.incident_id))) != 1:
            raise mistake("give one of a line, a track and an incident")
        if not 0 < self.duration_s <= LONGEST_ADMISSION_S:
            raise mistake("an admission needs a length, of up to 31 days")
        return self


class Admission(BaseModel):
    admission_id: str
    track: str = ""  # Empty while it waits for someone to cross its line.
    line: str = ""
    since: Instant
    until: Instant
    operator: str = ""  # Empty if the line admits everyone.
    note: str = ""

    @property
    def summary(self) -> str:
        who = self.track or f"the next person at {self.line}"
        return f"{who} until {self.until.astimezone():%F %T %Z}"


class AuditEntry(BaseModel):
    time: Instant
    operator: str
    action: Literal[
        "acknowledge", "mark_false", "withdraw_false", "mute", "unmute", "admit", "revoke"
    ]
    subject: str  # The ID of the incident, mute or admission.
    detail: str = ""
    note: str = ""


class Still(BaseModel):
    """A snapshot with nothing drawn on it, and the box that fired the rule."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    camera: str
    jpeg: bytes
    box: Box | None = None
    label: str = ""
