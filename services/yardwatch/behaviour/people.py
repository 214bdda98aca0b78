"""Keeps one person, or thing, the same on one camera while their track ID changes."""

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.core import colours
from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import centres_xy, iou, leaving, sizes_wh
from yardwatch.core.camera import CameraSettings
from yardwatch.core.labels import CAP
from yardwatch.core.matching import best_pairs
from yardwatch.core.messages import LONGEST_STEP_S, Tracks, track_name

_NEW_FOR_S = 1.0  # A doubled box can start a little before the old track ends.
_LEFT_AFTER_S = 1.0
# In body sizes around the path that a hidden person was on, growing as a random walk does.
_REACH, _REACH_GROWTH = 0.25, 0.45
_DOUBLE_REACH = 0.12
_PACES = (0.5, 1.3)
_SIZE_RATIO, _SIZE_RATIO_PER_S, _MAX_SIZE_RATIO = 1.2, 0.25, 2.2
_MAX_COLOUR_DIFFERENCE = 0.28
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

    def update(self, tracks: Tracks) -> list[Person]:
        """The person behind each of the tracks, which must all be confirmed."""
        now_s, ids = tracks.stamp.time_s, tracks.ids.tolist()
        seen: list[Person] = [self._person(tracks, row, ids) for row in range(len(ids))]
        for person in seen:
            person.seen_s = now_s
        hidden = [person for person in self._present.values() if person.seen_s < now_s]
        new = [i for i, p in enumerate(seen) if now_s - p.first_s <= _NEW_FOR_S and not p.hazards]
        if hidden and new:
            for old, index in zip(
                *best_pairs(_likelihoods(hidden, tracks, new, seen, self._hidden_s)), strict=True
            ):
                seen[new[index]] = self._merge(seen[new[index]], hidden[old])
        exits = leaving(tracks.boxes, tracks.velocities_xy, tracks.stamp.size_wh).tolist()
        caps, boxes = _capped(tracks), tracks.boxes.tolist()
        for row, (person, helmet) in enumerate(zip(seen, tracks.helmets.tolist(), strict=True)):
            person.seen_s, person.box, person.leaving = now_s, tracks.boxes[row], exits[row]
            person.velocity_xy, person.colours = tracks.velocities_xy[row], tracks.colours[row]
            person.unwatched_s = 0
            person.vote.add(now_s, helmet, row in caps)
            person.note_place(boxes[row], self._trail_s)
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
        self._by_track.update(dict.fromkeys(new.track_ids, old))
        while len(old.track_ids) > _MAX_TRACK_IDS:  # A poster can flicker for ever.
            del self._by_track[old.track_ids.pop(1)]
        return old


def _capped(tracks: Tracks) -> list[int]:
    """The rows of those who were seen in a cap on this frame."""
    if CAP not in tracks.sightings:
        return []
    return list(best_pairs(iou(tracks.boxes, tracks.sightings[CAP][:, :4]) - 0.5)[0].tolist())


def _likelihoods(
    hidden: list[Person], tracks: Tracks, new: list[int], seen: list[Person], hidden_s: float
) -> Floats:
    """(hidden, new): above 0 where the new track may be that hidden person."""
    last, boxes = np.array([person.box for person in hidden]), tracks.boxes[new]
    last_s = np.array([[person.seen_s] for person in hidden])
    gap_s = tracks.stamp.time_s - last_s
    velocities = np.array([person.velocity_xy for person in hidden])
    old_size, new_size = sizes_wh(last).max(1)[:, None], sizes_wh(boxes).max(1)
    size = np.maximum(old_size, new_size)
    # They have either stayed about where they were, or walked on at much the same pace.
    moved = centres_xy(boxes) - centres_xy(last)[:, None]
    path = (velocities * gap_s)[:, None]
    along = ((moved * path).sum(2) / ((path**2).sum(2) + 1e-9)).clip(*_PACES)
    walks_on = velocities @ tracks.velocities_xy[new].T > 0
    off_path = np.where(walks_on, np.linalg.norm(moved - along[..., None] * path, axis=2), np.inf)
    distance = np.minimum(np.linalg.norm(moved, axis=2), off_path) / size
    clothes = colours.difference(np.array([p.colours for p in hidden]), tracks.colours[new])
    # Two tracks that were seen side by side are one person only if they lay on top of each other.
    overlapped = last_s >= np.array([seen[row].first_s for row in new])
    reach = np.where(overlapped, _DOUBLE_REACH, _REACH + _REACH_GROWTH * np.sqrt(gap_s))
    # Whoever is waited for only because they were parked must turn up on the very spot.
    overdue = gap_s - np.array([[person.unwatched_s] for person in hidden]) > hidden_s
    overdue &= np.array([[person.parked] for person in hidden])
    distance = np.where(overdue, np.linalg.norm(moved, axis=2) / size, distance)
    # So must anyone who vanished at the side of the picture, and has most likely left.
    at_side = (last[:, :1] < 1) | (last[:, 2:3] > tracks.stamp.size_wh[0] - 1)
    reach = np.where(overdue | at_side, np.minimum(reach, _REACH), reach)
    ratio = np.minimum(_SIZE_RATIO + _SIZE_RATIO_PER_S * gap_s, _MAX_SIZE_RATIO)
    alike = np.abs(np.log(new_size / old_size)) < np.log(ratio)
    alike &= clothes < _MAX_COLOUR_DIFFERENCE
    return np.asarray(alike * (1 - distance / reach) * (1 - clothes))
