"""All that is known of one person on one camera. A vehicle is kept as one with another label."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from yardwatch.behaviour.headwear import HeadVote
from yardwatch.behaviour.timers import Dwell, Posture, Seat, Side
from yardwatch.behaviour.trail import Trail
from yardwatch.core.arrays import Floats
from yardwatch.core.colours import Colours
from yardwatch.core.labels import PERSON
from yardwatch.core.messages import Event, Tracks

_STILL_REACH = 0.2  # In body sizes.
_PARKED_AFTER_S, _THING_PARKED_AFTER_S = 10.0, 2.0
_SETTLED_S = 2.0  # Even a walker stays near one spot for a moment.
_LABEL_FADE = 0.95


@dataclass(eq=False, slots=True)
class Person:
    name: str
    track_ids: list[int]
    first_s: float
    seen_s: float
    box: Floats
    velocity_xy: Floats
    colours: Colours
    leaving: bool = False
    vote: HeadVote = field(default_factory=HeadVote)
    held: dict[str, float] = field(default_factory=dict)  # By label: its share of late looks.
    unwatched_s: float = 0.0  # The longest gap in the camera's own analysis since `seen_s`.
    # Each by its rule's key.
    dwells: dict[str, Dwell] = field(default_factory=dict)
    sides: dict[str, Side] = field(default_factory=dict)
    hazards: dict[str, Event] = field(default_factory=dict)  # The open ones.
    label: str = PERSON
    labels: dict[str, float] = field(default_factory=dict)  # A thing's late scores as each.
    anchor: tuple[float, float, float] | None = None  # Since when their middle has been near x, y.
    trail: Trail = field(default_factory=Trail)
    seat: Seat | None = None
    posture: Posture = field(default_factory=Posture)
    gaits: dict[str, float] = field(default_factory=dict)  # By rule type, from 0 to 1.
    # When and where they were seen the time before. Each look sets it, so it is not saved.
    before: Annotated[tuple[float, Floats] | None, Field(exclude=True)] = None

    def sits_in(self, labels: Collection[str]) -> bool:
        return self.seat is not None and self.seat.label in labels

    @property
    def still_s(self) -> float:
        return self.seen_s - self.anchor[0] if self.anchor else 0

    @property
    def settled(self) -> bool:
        return self.still_s >= _SETTLED_S

    @property
    def parked(self) -> bool:
        """If such a one vanishes, it is the detector that has lost them: a poster, a parked van
        or someone on the ground."""
        after_s = _PARKED_AFTER_S if self.label == PERSON else _THING_PARKED_AFTER_S
        return self.posture.down or (bool(self.hazards) and self.still_s >= after_s)

    def note_look(self, tracks: Tracks, row: int) -> None:
        self.before = (self.seen_s, self.box) if self.seen_s < tracks.stamp.time_s else None
        self.seen_s, self.box, self.unwatched_s = tracks.stamp.time_s, tracks.boxes[row], 0
        self.velocity_xy, self.colours = tracks.velocities_xy[row], tracks.colours[row]

    def note_place(self, box: list[float], trail_s: float) -> None:
        left, top, right, bottom = box
        x, y, now_s = (left + right) / 2, (top + bottom) / 2, self.seen_s
        reach = _STILL_REACH * max(right - left, bottom - top)
        if not self.anchor or math.hypot(x - self.anchor[1], y - self.anchor[2]) > reach:
            self.anchor = now_s, x, y
        if trail_s:
            self.trail.add(now_s, box, trail_s)

    def note_label(self, label: str, score: float) -> None:
        self.labels = {name: _LABEL_FADE * weight for name, weight in self.labels.items()}
        self.labels[label] = self.labels.get(label, 0) + score
        self.label = max(self.labels, key=self.labels.__getitem__)
