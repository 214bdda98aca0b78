"""The rules about what a person wears, holds or does."""

import numpy as np

from yardwatch.behaviour.gaits import paths_of
from yardwatch.behaviour.hands import HELD_SHARE
from yardwatch.behaviour.person import Person
from yardwatch.behaviour.rules.watch import Scene
from yardwatch.behaviour.rules.zones import ZoneWatch
from yardwatch.behaviour.trajectory.paths import BODY_HEIGHT_M
from yardwatch.core.boxes import sizes_wh
from yardwatch.core.labels import PERSON, RIDDEN
from yardwatch.core.messages import Headwear
from yardwatch.core.rules import Gait, Holding, NoHelmet, RiderNoHelmet, Stillness

_MAJORITY = 0.5


def _looks(person: Person) -> str:
    vote = person.vote
    return f"of {vote.looks} looks at the head, {vote.bare_share:.0%} by weight showed no helmet"


class NoHelmetWatch(ZoneWatch):
    rule: NoHelmet

    def _breaks_rule(self, person: Person) -> bool:
        return person.vote.verdict is Headwear.BARE and not person.sits_in(self.rule.cabs)

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        return f"A person was bare-headed for {held_s:.1f} s; {_looks(person)}."


class FakeHelmetWatch(NoHelmetWatch):
    def _breaks_rule(self, person: Person) -> bool:
        return super()._breaks_rule(person) and person.vote.cap_share >= _MAJORITY

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        return (
            f"A person wore a cap or soft hat for {held_s:.1f} s; {_looks(person)}, and "
            f"{person.vote.cap_share:.0%} of those a cap."
        )


class RiderWatch(ZoneWatch):
    rule: RiderNoHelmet

    def _breaks_rule(self, person: Person) -> bool:
        rides = person.seat is not None and person.seat.rode and person.sits_in(self.rule.classes)
        return rides and person.vote.verdict is Headwear.BARE

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        assert person.seat
        return f"A person rode a {person.seat.label} for {held_s:.1f} s; {_looks(person)}."


class HoldingWatch(ZoneWatch):
    rule: Holding

    def _held(self, person: Person) -> tuple[float, str]:
        return max((person.held.get(label, 0), label) for label in self.rule.classes)

    def _breaks_rule(self, person: Person) -> bool:
        return any(person.held.get(label, 0) >= HELD_SHARE for label in self.rule.classes)

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        share, label = self._held(person)
        return f"A person had a {label} for {held_s:.1f} s, on {share:.0%} of late looks."


class StillnessWatch(ZoneWatch):
    rule: Stillness
    _seen_share = 0.25

    def _breaks_rule(self, person: Person) -> bool:
        if person.posture.down and person.posture.fell_to:
            return True  # Nobody falls into a cab, though they may fall beside one.
        still = self.rule.upright and person.label == PERSON and person.settled
        return (person.posture.down or still) and not person.sits_in(self.rule.cabs)

    def _trusts(self, scene: Scene, row: int) -> bool:
        """Detectors are unsure of people on the ground, but one who was seen to fall is real."""
        return super()._trusts(scene, row) or scene.people[row].posture.fell_to is not None

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        if not person.posture.down:
            return f"A person did not move from one spot for {person.still_s:.0f} s."
        if share := person.posture.fell_to:
            return f"A person fell to {share:.0%} of their height, and stayed down {held_s:.0f} s."
        width, height = sizes_wh(person.box)
        return f"A person lay for {held_s:.0f} s, {width / height:.1f} times as wide as high."


class GaitWatch(ZoneWatch):
    rule: Gait

    def _breaks_rule(self, person: Person) -> bool:
        # A cyclist seems to run, but someone may well hang about by a parked bicycle.
        return person.gaits.get(self.rule.type, 0) >= _MAJORITY and not person.sits_in(
            [*self.rule.cabs, *RIDDEN * (self.rule.type == "running")]
        )

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        times_s, points = paths_of([person], self._floor, scene.stamp.size_wh)[0]
        known = np.isfinite(points).all(1) & (times_s >= person.seen_s - held_s - 1)
        times_s, points, unit = times_s[known], points[known], "m"
        if not self._floor:
            points, unit = points / BODY_HEIGHT_M, "body heights"
        if len(points) < 2:
            what = f"was {self.rule.type} for {held_s:.1f} s"
        elif self.rule.type == "running":
            speed = np.linalg.norm(np.diff(points, axis=0), axis=1).sum() / np.ptp(times_s)
            what = f"ran for {held_s:.1f} s, at {speed:.1f} {unit} a second"
        else:
            radius = np.linalg.norm(points - points.mean(0), axis=1).max()
            what = f"hung about for {held_s:.0f} s, within {radius:.1f} {unit} of one spot"
        note = "" if self._floor else " The camera has no floor points."
        return (
            f"A person {what}; the classifier's vote was {person.gaits[self.rule.type]:.0%}.{note}"
        )
