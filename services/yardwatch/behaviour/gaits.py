"""Asks the trajectory classifier how each person on a camera is moving."""

import functools
import itertools

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.behaviour.trail import Trail
from yardwatch.behaviour.trajectory.classifier import LABELS, Classifier, Track, in_body_heights
from yardwatch.core.boxes import cut_below, feet_xy, sizes_wh
from yardwatch.core.floor import Floor

GAIT_STEP_S = 0.4
_LOITERING_WEIGHT = 0.1  # Some 4 s of memory: a few purposeful steps are no end to it.
_SLIM = 3  # Height to width, of someone whose legs are below the picture.
classifier = functools.cache(Classifier)


def paths_of(people: list[Person], floor: Floor | None, size_wh: tuple[int, int]) -> list[Track]:
    """In metres: on the floor where their feet show, or else by their own height."""
    table = Trail.table(*(person.trail for person in people))
    ends = itertools.accumulate((len(person.trail) for person in people), initial=0)
    parts = [slice(*pair) for pair in itertools.pairwise(ends)]
    times_s, boxes = table[:, 0], table[:, 1:]
    feet, cut = feet_xy(boxes), cut_below(boxes, size_wh)
    if floor:
        points = np.where(cut[:, None], np.nan, floor.metres(feet, size_wh))
        return [Track(times_s[own], points[own]) for own in parts]
    width, height = sizes_wh(boxes).T
    heights = np.maximum(height, np.where(cut, _SLIM, 1) * width)
    return [in_body_heights(times_s[own], feet[own], heights[own]) for own in parts]


def note_gaits(people: list[Person], floor: Floor | None, size_wh: tuple[int, int]) -> None:
    paths = paths_of(people, floor, size_wh)
    for person, row in zip(people, classifier().latest(paths).tolist(), strict=True):
        votes, before = dict(zip(LABELS, row, strict=True)), person.gaits.get("loitering", 0)
        person.gaits["running"] = votes["running"]
        # Whoever hangs about also stands still at times.
        staying = votes["loitering"] + votes["still"]
        person.gaits["loitering"] = before + _LOITERING_WEIGHT * (staying - before)
