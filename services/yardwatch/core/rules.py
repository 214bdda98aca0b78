"""The settings of each rule type."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from yardwatch.core.cause import Cause
from yardwatch.core.labels import CABS, PERSON, VEHICLES
from yardwatch.core.schedule import Schedule
from yardwatch.core.strict import AnyCase, OneOrMore, StrictModel, mistake

Names = Annotated[list[str], OneOrMore]
Severity = Annotated[Literal["low", "medium", "high", "critical"], AnyCase]
Classes = Annotated[Names, Field(min_length=1)]
Seconds = Annotated[float, Field(ge=0)]


def _only_people(classes: list[str]) -> list[str]:
    if classes != [PERSON]:
        raise mistake("this rule judges people only; for other things, use intrusion")
    return classes


def _no_people(classes: list[str]) -> list[str]:
    if PERSON in classes:
        raise mistake("name the vehicles here, not the people")
    return classes


def _british(word: Any) -> Any:
    word = word[0] if isinstance(word, list) and len(word) == 1 else word
    return word.lower().replace("ized", "ised") if isinstance(word, str) else word


People = Annotated[Classes, AfterValidator(_only_people)]
Vehicles = Annotated[Classes, AfterValidator(_no_people)]


class Rule(StrictModel):
    """What every rule has."""

    type: str
    name: str | None = Field(None, description="Shown in alerts; the type if left out.")
    enabled: bool = True
    cameras: Names | None = Field(None, min_length=1, description="Cameras or groups; default all.")
    severity: Severity = "high"
    mode: Annotated[Literal["alert", "trial"], AnyCase] = Field(
        "alert", description="A trial is recorded and notifies nobody."
    )
    schedule: Schedule | None = None

    @property
    def title(self) -> str:
        return self.name or self.type

    @property
    def followed(self) -> list[str]:
        """The labels, besides people, that must be found and tracked on every frame."""
        return []

    @property
    def needs_fixed_camera(self) -> bool:
        return False

    def on_duty(self, time_s: float, timezone: ZoneInfo) -> bool:
        return self.schedule is None or self.schedule.covers(time_s, timezone)

    @property
    def cause(self) -> Cause:
        places = getattr(self, "zone", None), getattr(self, "line", None)
        excluded = tuple(getattr(self, "exclude_zones", ()))
        spares = isinstance(self, Sparing) and bool(self.spared)
        return Cause(self.type, self.title, self.severity, self.mode, *places, excluded, spares)

    def __str__(self) -> str:
        """The rule's type and every setting in force, defaults included."""
        fields = type(self).model_fields
        shown = [
            f"{fields[key].alias or key}={' '.join(value) if isinstance(value, list) else value}"
            for key, value in self
            if key not in ("type", "enabled", "cameras") and value not in (None, [], [PERSON])
        ]
        return f"{self.type}: {', '.join(shown)}"


class Sparing(Rule):
    """A rule that crew may be allowed to break."""

    spared: Annotated[Literal["authorised"], BeforeValidator(_british)] | None = Field(
        None, alias="except", description="Whoever has been admitted is exempt."
    )


class ZoneRule(Rule):
    """A rule about a state that lasts in a zone."""

    zone: str | None = Field(None, description="The whole picture if left out.")
    exclude_zones: Names = []
    classes: Classes = [PERSON]
    min_duration_s: Seconds = Field(1.0, description="Longer ignores more, but alerts later.")
    clear_s: Seconds = Field(3.0, description="Longer repeats less, but closes later.")


class Following(ZoneRule):
    """Its `classes` are things to track."""

    @property
    def followed(self) -> list[str]:
        return [label for label in self.classes if label != PERSON]


class OnFoot(ZoneRule):
    """It is about people, but not about those who sit in a vehicle."""

    classes: People = [PERSON]
    cabs: Names = Field(list(CABS), description="Whoever sits in one of these is exempt.")


class Intrusion(Following, Sparing):
    """A person or thing stands in a zone."""


class ForbiddenVehicle(Following):
    """A vehicle is in a zone."""

    classes: Vehicles = list(VEHICLES)


class Crowding(Following):
    """Too many are in a zone at once."""

    severity: Severity = "medium"
    max_count: int = Field(5, ge=1, description="So many are allowed.")
    min_duration_s: Seconds = 5.0
    clear_s: Seconds = Field(10.0, description="People in a crowd often hide each other.")


class Proximity(Following):
    """A person is near a moving vehicle."""

    classes: Vehicles = list(CABS)
    min_duration_s: Seconds = 0.5
    distance_m: float = Field(3.0, gt=0, description="From their feet to its outline.")
    min_speed_m_s: float = Field(0.5, gt=0, description="Lower may take a parked one for moving.")

    @property
    def needs_fixed_camera(self) -> bool:
        return True


class NoHelmet(OnFoot):
    """A person's head has been judged bare."""

    severity: Severity = "medium"


class FakeHelmet(NoHelmet):
    """A person wears a cap or a soft hat instead."""


class RiderNoHelmet(Following):
    """A bare-headed person rides one of its `classes`."""

    severity: Severity = "medium"
    classes: Vehicles = ["motorcycle", "tricycle"]
    min_duration_s: Seconds = Field(0.5, description="A rider is soon out of view.")


class Stillness(OnFoot):
    """A person has fallen or lies down, and stays so."""

    severity: Severity = "critical"
    min_duration_s: Seconds = 30.0
    clear_s: Seconds = Field(10.0, description="Someone who is hurt may try to get up.")
    upright: bool = Field(False, description="Standing or sitting without moving counts too.")

    @property
    def needs_fixed_camera(self) -> bool:
        return self.upright


class Gait(OnFoot, Sparing):
    """The trajectory classifier keeps giving a person's path the rule's type as its label."""

    severity: Severity = "low"

    @property
    def needs_fixed_camera(self) -> bool:
        return True


class Loitering(Gait):
    """A person hangs about in one place."""

    min_duration_s: Seconds = 30.0
    clear_s: Seconds = 10.0


class Running(Gait):
    """A person runs."""


class Holding(ZoneRule, Sparing):
    """A person keeps being seen with one of its `classes` at their hands or face."""

    severity: Severity = "medium"
    min_duration_s: Seconds = 3.0
    clear_s: Seconds = Field(10.0, description="A hand often hides it for a while.")


class PhoneUse(Holding):
    classes: Classes = ["phone"]


class Smoking(Holding):
    classes: Classes = ["cigarette"]


class Fire(ZoneRule):
    """Flames keep being seen in a zone."""

    severity: Severity = "critical"
    classes: Classes = ["fire"]
    min_duration_s: Seconds = 2.0
    clear_s: Seconds = Field(30.0, description="Smoke often hides the flames for a while.")


class LineCrossing(Sparing):
    """The feet of a person or thing pass between a line's ends."""

    line: str
    direction: Annotated[Literal["in", "out", "both"], AnyCase] = "both"
    classes: Classes = [PERSON]
    min_duration_s: Seconds = Field(0.3, description="How long they must stay over.")

    @property
    def followed(self) -> list[str]:
        return [label for label in self.classes if label != PERSON]


class CameraFault(Rule):
    """A live camera sends no frames, or any camera a useless picture."""

    min_duration_s: float = Field(15.0, ge=1, description="Longer lets a camera restart unnoticed.")
    picture_faults: Annotated[
        list[Annotated[Literal["frozen", "covered", "moved"], AnyCase]], OneOrMore
    ] = ["frozen", "covered", "moved"]
