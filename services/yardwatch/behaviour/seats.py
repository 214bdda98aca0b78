"""Tells who is in or on a vehicle."""

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.behaviour.timers import Seat
from yardwatch.core.boxes import STANDING, areas, centres_xy, intersections, sizes_wh
from yardwatch.core.labels import RIDDEN
from yardwatch.core.messages import Tracks

_UNSEEN_S = 5.0  # A seat is kept for so long while its vehicle is not found.
_INSIDE, _CARRIED, _ON_TOP = 0.8, 0.6, 0.2  # Shares of the person's box.
# Of the vehicle's height: feet this far above its wheels are not on the ground before it.
_CAB_RAISED, _RAISED = 0.2, 0.02
_MOVING = 0.3  # In the person's size a second.
_SAME_PACE, _OTHER_PACE = 0.4, 0.8  # Their difference, as a share of the vehicle's speed.
_RIDER_SIZES = 2.5  # Someone so much larger than a bicycle is nearer the camera.


def note_seats(people: list[Person], tracks: Tracks, things: Tracks, labels: list[str]) -> None:
    """For a frame on which vehicles were looked for; `things` need not be confirmed."""
    now_s, own, theirs = tracks.stamp.time_s, tracks.boxes, things.boxes
    width, height = sizes_wh(own).T[..., None]
    size = np.maximum(width, height)
    share = intersections(own, theirs) / areas(own)[:, None]
    raised = (theirs[:, 3] - own[:, 3:]) / sizes_wh(theirs)[:, 1]
    middle = centres_xy(own)[:, :1]
    over = (share > _ON_TOP) & (middle > theirs[:, 0]) & (middle < theirs[:, 2])
    over &= raised > _RAISED
    speeds = np.hypot(*things.velocities_xy.T)
    slip = np.hypot(*(tracks.velocities_xy - things.velocities_xy[:, None]).T)
    moving = speeds > _MOVING * size
    carried = over & moving & (slip < _SAME_PACE * speeds)
    passed = moving & (slip > _OTHER_PACE * speeds)  # It only drives by them.
    inside = (share > _INSIDE) & (raised > _CAB_RAISED) & (height < STANDING * width)
    astride = over & (size < _RIDER_SIZES * sizes_wh(theirs).max(1))
    ridable = [label in RIDDEN for label in labels]
    seated = np.where(ridable, astride, inside | (carried & (share > _CARRIED)))
    ids, near = things.ids.tolist(), seated.any(1).tolist()
    for row, person in enumerate(people):
        if not (near[row] or person.seat):
            continue
        own_vehicle = things.ids == (person.seat.track_id if person.seat else 0)
        # Someone who has ridden along stays aboard when it stops, even if they stand on it.
        ridden = own_vehicle & bool(person.seat and person.seat.rode)
        if (fits := (seated[row] & ~passed[row]) | (ridden & over[row])).any():
            at = int((fits * (share[row] + carried[row] + ridden)).argmax())
            person.seat = Seat(ids[at], labels[at], now_s, bool(carried[row, at] or ridden[at]))
        elif (own_vehicle & (~over[row] | passed[row])).any():
            person.seat = None


def forget_seats(people: list[Person], now_s: float) -> None:
    """For every frame."""
    for person in people:
        if person.seat and now_s - person.seat.seen_s > _UNSEEN_S:
            person.seat = None
