"""Asks the trajectory classifier how each person on a camera is moving."""

import functools

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.behaviour.trajectory.classifier import LABELS, Classifier, Track, in_body_heights
from yardwatch.core.boxes import cut_below, feet_xy, sizes_wh
from yardwatch.core.floor import Floor

GAIT_STEP_S = 0.4
_LOITERING_WEIGHT = 0.1  # Some 4 s of memory: a few purposeful steps are no end to it.
_SLIM = 3  # Height to width, of someone whose legs are below the picture.
classifier = functools.cache(Classifier)


def path_of(person: Person, floor: Floor | None, size_wh: tuple[int, int]) -> Track:
    """In metres: on the floor where their feet show, or else by their own height."""
    times_s, boxes = np.array(person.trail)[:, 0], np.array(person.trail)[:, 1:]
    feet, cut = feet_xy(boxes), cut_below(boxes, size_wh)
    if floor:
        return Track(times_s, np.where(cut[:, None], np.nan, floor.metres(feet, size_wh)))
    width, height = sizes_wh(boxes).T
    return in_body_heights(times_s, feet, np.maximum(height, np.where(cut, _SLIM, 1) * width))


def note_gaits(people: list[Person], floor: Floor | None, size_wh: tuple[int, int]) -> None:
    paths = [path_of(person, floor, size_wh) for person in people]
    for person, row in zip(people, classifier().latest(paths).tolist(), strict=True):
        votes, before = dict(zip(LABELS, row, strict=True)), person.gaits.get("loitering", 0)
        person.gaits["running"] = votes["running"]
        # Whoever hangs about also stands still at times.
        staying = votes["loitering"] + votes["still"]
        person.gaits["loitering"] = before + _LOITERING_WEIGHT * (staying - before)
