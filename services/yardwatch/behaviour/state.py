"""All that behaviour remembers of one camera. The services save it as JSON."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from yardwatch.behaviour.person import Person
from yardwatch.behaviour.rules.crowding import Crowd
from yardwatch.behaviour.rules.fire import Blaze
from yardwatch.behaviour.rules.picture import Picture
from yardwatch.behaviour.rules.silence import Silence
from yardwatch.core.messages import Event


@dataclass
class CameraState:
    people: dict[str, Person] = field(default_factory=dict)
    things: dict[str, Person] = field(default_factory=dict)
    # Each by its rule's key.
    silences: dict[str, Silence] = field(default_factory=dict)
    blazes: dict[str, Blaze] = field(default_factory=dict)
    crowds: dict[str, Crowd] = field(default_factory=dict)
    pictures: dict[str, Picture] = field(default_factory=dict)
    frame_s: float | None = None
    gaits_s: float | None = None  # When paths were last classified.
    problem: str | None = None

    @property
    def everyone(self) -> list[Person]:
        return [*self.people.values(), *self.things.values()]

    @property
    def _by_rule(self) -> list[dict[str, Any]]:
        return [self.silences, self.blazes, self.crowds, self.pictures]

    @property
    def open_events(self) -> list[Event]:
        hazards = [event for person in self.everyone for event in person.hazards.values()]
        return hazards + [one.open for part in self._by_rule for one in part.values() if one.open]

    def keep_only(self, rule_keys: Collection[str]) -> None:
        timers: list[dict[str, Any]] = [
            part for p in self.everyone for part in (p.dwells, p.sides, p.hazards)
        ]
        for part in self._by_rule + timers:
            for key in part.keys() - rule_keys:
                del part[key]
