"""Asks the trajectory classifier how each person on a camera is moving."""

import functools

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.behaviour.trajectory.classifier import LABELS, Classifier, Track, in_body_heights
from yardwatch.core.boxes import cut_below, feet_xy, sizes_wh
from yardwatch.core.floor import Floor

GAIT_STEP_S = 0.4
_LOITERING_WEIGHT = 0.1  # Some 4 s of memory: a few purposeful steps are no end to it.
classifier = functools.cache(Classifier)


def path_of(person: Person, floor: Floor | None, size_wh: tuple[int, int]) -> Track:
    """In metres, by the floor or else by their own height. Unseen feet are left out."""
    trail = np.array(person.trail)
    trail = trail[~cut_below(trail[:, 1:], size_wh)]
    times_s, feet = trail[:, 0], feet_xy(trail[:, 1:])
    if floor:
        return Track(times_s, floor.metres(feet, size_wh))
    return in_body_heights(times_s, feet, sizes_wh(trail[:, 1:]).max(1))


def note_gaits(people: list[Person], floor: Floor | None, size_wh: tuple[int, int]) -> None:
    paths = [path_of(person, floor, size_wh) for person in people]
    for person, path, row in zip(people, paths, classifier().latest(paths).tolist(), strict=True):
        if not (any(row) and person.seen_s - path.times_s[-1] < 1):
            person.gaits["running"] = 0
            continue
        votes, before = dict(zip(LABELS, row, strict=True)), person.gaits.get("loitering", 0)
        person.gaits["running"] = votes["running"]
        # Whoever hangs about also stands still at times.
        staying = votes["loitering"] + votes["still"]
        person.gaits["loitering"] = before + _LOITERING_WEIGHT * (staying - before)
