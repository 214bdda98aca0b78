"""Works out, for each frame, what a camera's rules need to know of the people and things on it."""

from yardwatch.behaviour.gaits import GAIT_STEP_S, classifier, note_gaits
from yardwatch.behaviour.hands import note_held
from yardwatch.behaviour.people import People
from yardwatch.behaviour.person import Person
from yardwatch.behaviour.posture import note_postures
from yardwatch.behaviour.rules.proximity import SPEED_OVER_S
from yardwatch.behaviour.rules.watch import Scene
from yardwatch.behaviour.seats import forget_seats, note_seats
from yardwatch.behaviour.state import CameraState
from yardwatch.behaviour.trajectory.classifier import HISTORY_S
from yardwatch.core.camera import CameraSettings
from yardwatch.core.floor import Floor
from yardwatch.core.messages import Tracks
from yardwatch.core.rules import Gait, Holding, Rule, Stillness


class Observer:
    def __init__(
        self,
        camera: str,
        settings: CameraSettings,
        floor: Floor | None,
        rules: list[Rule],
        state: CameraState,
    ) -> None:
        self._floor, self._state = floor, state
        self._held = {label for r in rules if isinstance(r, Holding) for label in r.classes}
        self._follows = any(rule.followed for rule in rules)
        self._postures = any(isinstance(rule, Stillness) for rule in rules)
        self._gaits = any(isinstance(rule, Gait) for rule in rules)
        if self._gaits:
            classifier()
        self._people = People(camera, settings, state.people, HISTORY_S * self._gaits)
        self._things = People(f"{camera}/things", settings, state.things, SPEED_OVER_S)

    def pop_gone(self, now_s: float, step_s: float = 0) -> list[Person]:
        gone = self._people.pop_gone(now_s, step_s)
        return gone + self._things.pop_gone(now_s, step_s) if self._state.things else gone

    def scene(self, all_tracks: Tracks, step_s: float) -> Scene:
        tracks, found = all_tracks.only(all_tracks.confirmed), all_tracks.things
        people, now_s, state = self._people.update(tracks, step_s), tracks.stamp.time_s, self._state
        followed = found.only(found.confirmed) if found and self._follows else None
        things = self._things.update(followed, step_s) if followed else []
        if people:
            forget_seats(people, now_s)
            if found and found.labels is not None and len(found.labels):
                voted = {track: thing.label for thing in things for track in thing.track_ids}
                pairs = zip(found.ids.tolist(), found.labels.tolist(), strict=True)
                note_seats(people, tracks, found, [voted.get(i, label) for i, label in pairs])
            note_held(people, tracks, self._held)
            if self._postures:
                note_postures(people, tracks)
            if self._gaits and not 0 <= now_s - (state.gaits_s or 0) < GAIT_STEP_S - 0.01:
                note_gaits(people, self._floor, tracks.stamp.size_wh)
                state.gaits_s = now_s
        return Scene(tracks, followed, people + things, step_s)
