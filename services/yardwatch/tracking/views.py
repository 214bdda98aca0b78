"""Picks the few views of each track that re-ID should look at."""

from dataclasses import dataclass, field

import numpy as np

from yardwatch.core.arrays import Image, Mask
from yardwatch.core.boxes import areas, intersections, sizes_wh
from yardwatch.core.messages import Tracks, Views

_MIN_HEIGHT_PX = 48
_UPRIGHT = 1.4, 5.0  # Height over width. Any other box holds part of a person, or two.
_ANY_SHAPE = 0.15, 5.0
_EDGE_PX = 2
_MAX_HIDDEN, _MAX_SHARED = 0.15, 0.5  # Shares of a box: with people in front, and with anyone.
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.9, 60.0
_CLOSER = 1.4  # A view this much taller than any before is worth having at once.
_FORGET_S = 10.0


@dataclass
class Taken:
    """What has been sent of one track."""

    seen_s: float
    due_s: float
    wait_s: float = _FIRST_WAIT_S
    tallest_px: float = 0.0


def _clear(tracks: Tracks, shapes: tuple[float, float]) -> Mask:
    """Which boxes show one whole person or vehicle, large enough to recognise."""
    boxes, frame = tracks.boxes, np.array(tracks.stamp.size_wh)
    width, height = sizes_wh(boxes).T
    upright = (height > shapes[0] * width) & (height < shapes[1] * width)
    inside = ((boxes[:, :2] >= _EDGE_PX) & (boxes[:, 2:] <= frame - _EDGE_PX)).all(1)
    shared = np.nan_to_num(intersections(boxes, boxes) / np.maximum(areas(boxes), 1)[:, None])
    np.fill_diagonal(shared, 0)
    in_front = boxes[:, 3] > (boxes[:, 3] - 0.05 * height)[:, None]
    alone = ((shared * in_front).sum(1) <= _MAX_HIDDEN) & (shared.sum(1) <= _MAX_SHARED)
    return np.asarray((height >= _MIN_HEIGHT_PX) & upright & inside & alone)


@dataclass
class ViewChooser:
    """One camera's state. A track's first clear view is taken, then others at tripling waits."""

    taken: dict[int, Taken] = field(default_factory=dict)

    def choose(
        self, people: Tracks, crops: dict[int, Image], things: Tracks | None = None
    ) -> Views:
        """Every confirmed track, and those of the crops, by track ID, that are worth embedding."""
        now_s = people.stamp.time_s
        self.taken = {i: t for i, t in self.taken.items() if abs(now_s - t.seen_s) <= _FORGET_S}
        chosen, sure = self._due(people, crops, _UPRIGHT), [people.only(people.confirmed)]
        if things:
            chosen |= self._due(things, things.crops or {}, _ANY_SHAPE)
            sure.append(things.only(things.confirmed))
        return Views(
            people.stamp,
            np.concatenate([part.ids for part in sure]),
            np.vstack([part.boxes for part in sure]),
            np.vstack([part.velocities_xy for part in sure]),
            chosen,
            frozenset(sure[1].ids.tolist() if things else ()),
        )

    def _due(
        self, tracks: Tracks, crops: dict[int, Image], shapes: tuple[float, float]
    ) -> dict[int, Image]:
        now_s, chosen = tracks.stamp.time_s, {}
        good = _clear(tracks, shapes) & tracks.trusted
        for row in np.flatnonzero(tracks.confirmed):
            track_id, height = int(tracks.ids[row]), float(sizes_wh(tracks.boxes[row])[1])
            taken = self.taken.setdefault(track_id, Taken(now_s, now_s))
            taken.seen_s = now_s
            due = now_s >= taken.due_s or height > _CLOSER * taken.tallest_px
            if due and good[row] and track_id in crops:
                chosen[track_id] = crops[track_id]
                taken.due_s, taken.tallest_px = now_s + taken.wait_s, max(height, taken.tallest_px)
                taken.wait_s = min(3 * taken.wait_s, _LONGEST_WAIT_S)
        return chosen
