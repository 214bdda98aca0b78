"""Keeps one person, or thing, the same on one camera while their track ID changes."""

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.core import colours
from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import iou, leaving
from yardwatch.core.camera import CameraSettings
from yardwatch.core.labels import CAP
from yardwatch.core.matching import best_pairs
from yardwatch.core.messages import LONGEST_STEP_S, Stamp, Tracks, track_name

_NEW_FOR_S = 1.0  # A doubled box can start a little before the old track ends.
_LEFT_AFTER_S = 1.0
# In body sizes around the path that a hidden person was on, growing as a random walk does.
_REACH, _REACH_GROWTH = 0.25, 0.45
_DOUBLE_REACH = 0.12
_PACES = (0.5, 1.3)
_SIZE_RATIO, _SIZE_RATIO_PER_S, _MAX_SIZE_RATIO = 1.2, 0.25, 2.2
_MAX_COLOUR_DIFFERENCE = 0.22
_MAX_DOUBT = 1.5  # Squared shares of the limits on place, size and clothes, added up.
_MAX_TRACK_IDS = 100


class People:
    """Place and time join a new track to a hidden person; different clothes can only forbid it."""

    def __init__(
        self, camera: str, settings: CameraSettings, present: dict[str, Person], trail_s: float
    ) -> None:
        """`present` holds them by name, and is kept up to date, each with a trail so long."""
        self._camera, self._present, self._trail_s = camera, present, trail_s
        self._hidden_s, self._parked_s = settings.hidden_s, settings.parked_s
        self._by_track = {track: p for p in present.values() for track in p.track_ids}

    def update(self, tracks: Tracks, step_s: float) -> list[Person]:
        """The person behind each of the tracks, which must all be confirmed."""
        stamp, ids, now_s = tracks.stamp, tracks.ids.tolist(), tracks.stamp.time_s
        seen: list[Person] = [self._person(tracks, row, ids) for row in range(len(ids))]
        for row, person in enumerate(seen):
            person.note_look(tracks, row)
        hidden = [person for person in self._present.values() if person.seen_s < now_s]
        new = [p for p in seen if now_s - p.first_s <= _NEW_FOR_S and not p.hazards]
        if hidden and new:
            pairs = best_pairs(_likelihoods(hidden, new, stamp, self._hidden_s))
            for old, young in zip(*pairs, strict=True):
                row = seen.index(new[young])
                seen[row] = self._merge(new[young], hidden[old])
                seen[row].note_look(tracks, row)
        caps, boxes, rates = _capped(tracks), tracks.boxes.tolist(), tracks.velocities_xy.tolist()
        for row, (person, helmet) in enumerate(zip(seen, tracks.helmets.tolist(), strict=True)):
            person.vote.add(now_s, helmet, row in caps, step_s)
            person.note_place(boxes[row], self._trail_s)
            lies = person.posture.down and person.settled  # Then only their box can be moving.
            person.leaving = not lies and leaving(boxes[row], rates[row], stamp.size_wh)
            if tracks.labels is not None:
                person.note_label(str(tracks.labels[row]), float(tracks.scores[row]))
        return seen

    def pop_gone(self, now_s: float, step_s: float = 0) -> list[Person]:
        """Remove those who walked out of the picture or have been hidden for too long."""
        # Someone on the frame before has not been missed yet, unless that frame was long ago.
        grace_s = min(step_s, LONGEST_STEP_S)
        hidden_s = max(self._hidden_s, grace_s)
        left_s = max(min(self._hidden_s, _LEFT_AFTER_S), grace_s)
        gone = [
            person
            for person in self._present.values()
            if (unseen_s := now_s - person.seen_s - person.unwatched_s)
            > (left_s if person.leaving else hidden_s)
            and (person.leaving or not person.parked or unseen_s > self._parked_s)
        ]
        for person in gone:
            del self._present[person.name]
            for track_id in person.track_ids:
                del self._by_track[track_id]
        return gone

    def _person(self, tracks: Tracks, row: int, visible: list[int]) -> Person:
        track_id, now_s = visible[row], tracks.stamp.time_s
        if person := self._by_track.get(track_id):
            earlier = person.track_ids[: person.track_ids.index(track_id)]
            if not any(other in visible for other in earlier):
                return person
            person.track_ids.remove(track_id)  # Both tracks show at once, so they are two people.
        name = track_name(self._camera, track_id)
        look = tracks.boxes[row], tracks.velocities_xy[row], tracks.colours[row]
        person = self._by_track[track_id] = self._present[name] = Person(
            name, [track_id], now_s, now_s, *look
        )
        return person

    def _merge(self, new: Person, old: Person) -> Person:
        del self._present[new.name]
        old.track_ids += new.track_ids
        old.dwells, old.sides = new.dwells | old.dwells, new.sides | old.sides
        self._by_track.update(dict.fromkeys(new.track_ids, old))
        while len(old.track_ids) > _MAX_TRACK_IDS:  # A poster can flicker for ever.
            del self._by_track[old.track_ids.pop(1)]
        return old


def _capped(tracks: Tracks) -> list[int]:
    """The rows of those who were seen in a cap on this frame."""
    if CAP not in tracks.sightings:
        return []
    return list(best_pairs(iou(tracks.boxes, tracks.sightings[CAP][:, :4]) - 0.5)[0].tolist())


def _motions(people: list[Person]) -> tuple[Floats, Floats, Floats]:
    """Each one's size, and as complex numbers their middle and velocity."""
    table = np.array([[*person.box.tolist(), *person.velocity_xy.tolist()] for person in people])
    first, last, velocity = table.view(complex).T
    return np.maximum((last - first).real, (last - first).imag), (first + last) / 2, velocity


def _likelihoods(hidden: list[Person], new: list[Person], stamp: Stamp, hidden_s: float) -> Floats:
    """(hidden, new): above 0 where the new track may be that hidden person."""
    old_size, old_middle, old_velocity = (part[:, None] for part in _motions(hidden))
    new_size, middle, velocity = _motions(new)
    last_s = np.array([[person.seen_s] for person in hidden])
    gap_s, moved = stamp.time_s - last_s, middle - old_middle
    # Whoever is waited for only because they were parked must turn up on the very spot.
    overdue = np.array(
        [[p.parked and stamp.time_s - p.seen_s - p.unwatched_s > hidden_s] for p in hidden]
    )
    # The others have either stayed about where they were, or walked on at much the same pace.
    path = old_velocity * gap_s
    along = np.minimum(np.maximum((moved / (path + 1e-9)).real, _PACES[0]), _PACES[1])
    walks_on = ((old_velocity * velocity.conj()).real > 0) & ~overdue
    distance = np.minimum(abs(moved), abs(moved - walks_on * along * path))
    # Two tracks that were seen together are one person only if they lay on each other all along.
    together_s = last_s - np.array([person.first_s for person in new])
    distance += abs(velocity - old_velocity) * np.maximum(together_s, 0)
    unseen_s = np.maximum(-together_s, 0)
    # Anyone who vanished at the side of the picture has most likely left.
    at_side = np.array([[p.box[0] < 1 or p.box[2] > stamp.size_wh[0] - 1] for p in hidden])
    reach = _REACH + _REACH_GROWTH * np.sqrt(unseen_s) * ~(overdue | at_side)
    reach = np.where(together_s >= 0, _DOUBLE_REACH, reach) * np.maximum(old_size, new_size)
    ratio = np.minimum(_SIZE_RATIO + _SIZE_RATIO_PER_S * unseen_s, _MAX_SIZE_RATIO)
    clothes = colours.difference(*(np.array([p.colours for p in side]) for side in (hidden, new)))
    shares = distance / reach, np.log(new_size / old_size) / np.log(ratio)
    doubts = np.square([*shares, clothes / _MAX_COLOUR_DIFFERENCE])
    alike = (doubts.max(0) < 1) & (doubts.sum(0) < _MAX_DOUBT)
    return np.asarray(alike * (1 - distance / reach) * (1 - clothes))
