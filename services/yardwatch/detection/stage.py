"""Finds the people on a frame, their headwear, and what else the rules need. It keeps no state."""

import functools
import zlib
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from yardwatch.core.arrays import Boxes, Image, Mask
from yardwatch.core.boxes import UPRIGHT, rescaled, sizes_wh, usable
from yardwatch.core.camera import CameraSettings
from yardwatch.core.colours import describe
from yardwatch.core.errors import InvalidInput
from yardwatch.core.labels import CAP, HEAD, PERSON
from yardwatch.core.messages import (
    CROP_WH,
    THUMBNAIL_WH,
    Detections,
    Frame,
    Sightings,
    Signature,
    in_order,
)
from yardwatch.core.rules import CameraFault, FakeHelmet, Rule, Stillness
from yardwatch.core.site import Site
from yardwatch.detection.helmets import HeadJudge
from yardwatch.detection.sightings import Lookout
from yardwatch.models.detector import Detector, Objects, resized
from yardwatch.models.embedder import Embedder
from yardwatch.models.heads import MIN_HEAD_SCORE
from yardwatch.runtime.stopwatch import Work, timed

# Weak boxes start no track, but carry one through an occlusion. A hint of flames needs no more.
MIN_SCORE = 0.1


def _crops(source: Image, people: Boxes, wanted: Mask) -> dict[int, Image]:
    corners = np.hstack([np.floor(people[:, :2]), np.ceil(people[:, 2:])]).astype(int).tolist()
    return {
        row: resized(source[top:bottom, left:right], CROP_WH)
        for row, (left, top, right, bottom) in enumerate(corners)
        if wanted[row]
    }


def signature_of(rgb: Image) -> Signature:
    grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
    return Signature(resized(grey, THUMBNAIL_WH), zlib.crc32(grey.data))


class DetectionStage:
    def __init__(
        self,
        site: Site,
        model: str,
        load: Callable[[str], Detector] = Detector,
        embedder: Callable[[], Embedder] = Embedder,
    ) -> None:
        """`model` serves the cameras that name none of their own."""
        load, embedder = functools.cache(load), functools.cache(embedder)
        usual = load(site.camera_defaults.model or model)
        self._stranger = functools.cache(lambda: _Finder(usual, site.camera_defaults, [], load))
        self._cameras = {}
        for name in site.cameras:
            camera = site.camera(name)
            try:
                self._cameras[name] = _Finder(
                    load(camera.model or model),
                    camera,
                    site.rules_of(name),
                    load,
                    name in site.helmet_cameras,
                    name in site.reid_cameras,
                    embedder() if camera.tracker == "deepocsort" else None,
                )
            except InvalidInput as error:
                raise InvalidInput(f"camera {name}: {error}") from None

    @timed(Work.DETECTION)
    def process(self, frame: Frame) -> Detections:
        """On a camera that the site does not have, or no longer has, only people are found."""
        return (self._cameras.get(frame.stamp.camera) or self._stranger()).process(frame)


class _Finder:
    def __init__(
        self,
        detector: Detector,
        camera: CameraSettings,
        rules: Sequence[Rule],
        load: Callable[[str], Detector],
        with_helmets: bool = False,
        with_crops: bool = False,
        embedder: Embedder | None = None,
    ) -> None:
        self._detector, self._with_crops, self._embedder = detector, with_crops, embedder
        self._person, self._threshold = detector.index(PERSON), detector.manifest.threshold(PERSON)
        with_caps = any(isinstance(rule, FakeHelmet) for rule in rules)
        self._heads = HeadJudge(detector, camera.min_head_px, with_caps) if with_helmets else None
        self._lookout = Lookout(camera, rules, detector, load)
        self._postures = bool(detector.worn) and any(isinstance(r, Stillness) for r in rules)
        worn = detector.worn * (with_helmets or self._postures)
        self._wanted = [self._person, *self._lookout.columns, *worn]
        self._follows = any(rule.followed for rule in rules)
        self._signed = any(isinstance(r, CameraFault) and r.picture_faults for r in rules)

    def process(self, frame: Frame) -> Detections:
        assert frame.small is not None
        stamp, small_wh = frame.stamp, (frame.small.shape[1], frame.small.shape[0])
        detector, postures = self._detector, self._postures and frame.survey
        _, candidates = detector.candidates(frame.small[None], MIN_SCORE, self._wanted)

        def found(min_score: float, columns: Sequence[int]) -> Objects:
            objects = detector.distinct(candidates, min_score, columns)
            return Objects(rescaled(objects.boxes, small_wh, stamp.size_wh), objects.scores)

        persons = detector.distinct(candidates, MIN_SCORE, [self._person])
        people, scores = (
            rescaled(persons.boxes, small_wh, stamp.size_wh),
            persons.scores[:, self._person],
        )
        colours = describe(frame.small, persons.boxes)
        helmets, seen = np.zeros(len(people)), Sightings()
        believed, strong = scores >= 0.6 * self._threshold, scores >= self._threshold
        if (self._heads or postures) and len(likely := people[believed]):
            heads = functools.partial(found, MIN_HEAD_SCORE, detector.worn)
            if self._heads:
                helmets[believed], caps = self._heads.judge(frame, likely, heads)
                if caps.any():
                    seen[CAP] = np.column_stack([likely, caps])[caps > 0]
            if postures and (sizes_wh(likely) @ (1, -UPRIGHT) >= 0).any():
                # Where the head is tells someone who lies from someone behind a desk.
                own = heads()
                seen[HEAD] = np.column_stack([own.boxes, own.scores.max(1)])[usable(own.boxes)]
        by_main = functools.partial(found, MIN_SCORE)
        sighted, things = self._lookout.look(frame, people[strong], by_main)
        crops, embeddings = None, None
        if frame.inspect and self._with_crops:
            boxes = np.vstack([people, in_order(things if self._follows else {})[0][:, :4]])
            shown = np.append(strong, np.ones(len(boxes) - len(people), bool))
            crops = _crops(frame.pixels(stamp.size_wh), boxes, shown) if shown.any() else {}
        if self._embedder and strong.any():
            # From the detector's picture, which is all that most frames carry between services.
            cut = _crops(frame.small, rescaled(people, stamp.size_wh, small_wh), strong)
            embeddings = np.zeros((len(people), self._embedder.manifest.length), np.float16)
            embeddings[strong] = self._embedder(np.stack(list(cut.values())))
        return Detections(
            *(stamp, people, scores, colours, helmets, self._threshold, crops),
            sightings=seen | sighted,
            embeddings=embeddings,
            things=things,
            signature=signature_of(frame.small) if frame.survey and self._signed else None,
        )
