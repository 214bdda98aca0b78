"""Looks for what the rules need besides people, each no more often than it must."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from yardwatch.core.arrays import Boxes
from yardwatch.core.boxes import STANDING, expected_head_px, rescaled, sizes_wh, usable
from yardwatch.core.camera import CameraSettings
from yardwatch.core.errors import InvalidInput
from yardwatch.core.labels import FLAME_HINT, VEHICLES
from yardwatch.core.messages import Frame, Sightings
from yardwatch.core.rules import Fire, Gait, Holding, OnFoot, Rule, Stillness
from yardwatch.core.strict import hint
from yardwatch.models.crops import Crop, in_crops
from yardwatch.models.detector import Detector, Objects
from yardwatch.models.manifest import BUNDLED

Finder = Callable[[Sequence[int]], Objects]  # All that may be there, of these classes.
_HANDS_CROP = Crop(side_px=192, body_share=0.7, batch=1)
_MIN_HEAD_PX = 40  # On a smaller person, a cigarette is under two pixels thick.


class _Role:
    """A model, and the labels that are wanted of it."""

    def __init__(self, detector: Detector, labels: Iterable[str]) -> None:
        self.detector, self.labels = detector, sorted(labels)
        self.columns = [detector.index(label) for label in self.labels]
        self.min_score = min(map(detector.manifest.threshold, self.labels), default=1)

    def believed(self, found: Objects) -> Sightings:
        found, threshold = found[usable(found.boxes)], self.detector.manifest.threshold
        return {
            label: np.column_stack([found.boxes, scores])[scores >= threshold(label)]
            for label, scores in zip(self.labels, found.scores.T[self.columns], strict=True)
        }


def _classes(rules: Sequence[Rule], kind: type[Fire | Holding]) -> set[str]:
    return {label for rule in rules if isinstance(rule, kind) for label in rule.classes}


def _seated_under(rule: OnFoot) -> float:
    """The height to width of a person, under which the rule must know if they are in a vehicle."""
    if isinstance(rule, Gait):
        return np.inf  # A cyclist is as slim as a runner.
    only_lying = isinstance(rule, Stillness) and not rule.upright
    return 0 if not rule.cabs else 1 if only_lying else STANDING


class Lookout:
    """One camera's. It loads no model that its rules do not need, and refuses one that lacks a
    class. A thing comes from the scene model, or else from the one that finds the people."""

    def __init__(
        self,
        camera: CameraSettings,
        rules: Sequence[Rule],
        main: Detector,
        load: Callable[[str], Detector],
    ) -> None:
        held, self._fires = _classes(rules, Holding), _classes(rules, Fire)
        followed = {label for rule in rules for label in rule.followed}
        on_foot = [rule for rule in rules if isinstance(rule, OnFoot)]
        cabs = {label for rule in on_foot if "cabs" in rule.model_fields_set for label in rule.cabs}
        self._seated_under = max(map(_seated_under, on_foot), default=0)
        with_things = followed or self._seated_under
        scene = load(camera.scene_model) if self._fires or with_things else main
        in_scene, in_main = set(scene.manifest.classes), set(main.manifest.labels)
        for label in sorted((followed | cabs) - in_scene - in_main):
            raise InvalidInput(
                f"the rules need the class {label!r}, which neither {scene.path.stem} nor "
                f"{main.path.stem} finds; {hint(label, in_scene | in_main)}"
            )
        # Every kind of vehicle competes for a box, so that a car is not passed off as a truck.
        self._things = {*followed, *cabs, *VEHICLES} if with_things else set()
        self._scene = _Role(scene, self._fires | (self._things & in_scene))
        self._main = _Role(main, (self._things & in_main) - in_scene)
        self._hands = _Role(load(camera.handheld_model), held) if held else None
        self._follows = bool(followed & in_scene)
        # The hint has been checked only against the bundled scene model's `fire`.
        hinted = self._fires == {"fire"} and BUNDLED in scene.path.parents
        self._flames = (
            [main.index(FLAME_HINT)] if hinted and FLAME_HINT in main.manifest.classes else []
        )
        self.columns = self._main.columns + self._flames  # Those wanted of the main model.

    def look(self, frame: Frame, people: Boxes, by_main: Finder) -> tuple[Sightings, Sightings]:
        """As `Detections.sightings` and `Detections.things`."""
        assert frame.small is not None
        sightings, size_wh = Sightings(), frame.stamp.size_wh
        things = self._main.believed(by_main(self._main.columns)) if self._main.columns else {}
        if frame.survey:
            sightings = dict.fromkeys(self._fires, np.empty((0, 5)))
        if self._follows or (
            frame.survey and (self._may_burn(by_main) or self._may_be_aboard(people))
        ):
            role, small_wh = self._scene, (frame.small.shape[1], len(frame.small))
            found = role.detector.on_image(frame.small, role.min_score, role.columns, max(small_wh))
            seen = role.believed(Objects(rescaled(found.boxes, small_wh, size_wh), found.scores))
            things |= {label: rows for label, rows in seen.items() if label in self._things}
            # Flames are judged look by look, so those come at one rate on every camera.
            sightings |= {label: seen[label] for label in self._fires if frame.survey}
        if (hands := self._hands) and frame.inspect:
            found = hands.detector.nothing
            if len(near := people[expected_head_px(people) >= _MIN_HEAD_PX]):
                source = frame.pixels(size_wh)
                wanted = hands.columns, hands.min_score
                found = in_crops(hands.detector, source, near, _HANDS_CROP, *wanted)
            sightings |= hands.believed(found)
        return sightings, things

    def _may_burn(self, by_main: Finder) -> bool:
        return bool(len(by_main(self._flames).boxes) if self._flames else self._fires)

    def _may_be_aboard(self, people: Boxes) -> bool:
        width, height = sizes_wh(people).T
        return bool(self._scene.labels and (height < self._seated_under * width).any())
