"""Follows people from frame to frame on one camera."""

from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from yardwatch.core import colours
from yardwatch.core.arrays import Boxes, Floats, Indices, Storable
from yardwatch.core.boxes import areas, from_cxcywh, intersections, leaving, to_cxcywh, usable
from yardwatch.core.messages import Detections, Pose, Stamp, Tracks
from yardwatch.tracking.association import Association, Candidates
from yardwatch.tracking.brs import Brs
from yardwatch.tracking.jolt import Jolt
from yardwatch.tracking.kalman import RATE, VALUE, Kalman, carry

_ROW = np.dtype(
    [
        ("state", np.float64, (5, 4)),
        ("size_wh", np.float64, 2),  # After the last update.
        ("pace_xy", np.float64, 2),  # Its velocity, averaged.
        ("colours", np.float32, colours.LENGTH),
        ("score", np.float64),
        ("recent_score", np.float64),
        ("id", np.int64),
        ("born_s", np.float64),
        ("seen_s", np.float64),
        ("confirmed", np.bool_),
    ],
    align=True,
)
_BYTES = np.dtype((np.void, _ROW.itemsize))  # Rows are far quicker to copy as these.


@dataclass(frozen=True)
class TrackerConfig:
    strong_score: float = 0.55  # A weaker detection can only continue a track.
    birth_margin: float = 0.1  # How much stronger one must be to start a track.
    min_score: float = 0.1
    confirm_s: float = 0.03
    lost_s: float = 5.0  # How long an unseen track is kept.
    left_s: float = 0.5  # The same, for one last seen on its way out of the frame.
    max_birth_cover: float = 0.92  # A box this far inside a tracked one is part of that person.
    hidden_s: float = 0.25
    hidden_cover: float = 0.7
    doubt_gain: float = 2.5
    # The filter is kept smooth for the sake of its predictions, and so lags. The box that is shown
    # lies this much nearer to a sure detection, by coordinate.
    candour: tuple[float, ...] = (0.6, 0.6, 0.25, 0.25)
    colour_memory_s: float = 0.7
    pace_memory_s: float = 0.5
    score_memory_s: float = 0.8
    kalman: Kalman = field(default_factory=Kalman)
    association: Association = field(default_factory=Association)
    jolt: Jolt | None = field(default_factory=Jolt)
    brs: Brs | None = field(default_factory=Brs)  # None gives plain BoT-SORT.


@dataclass
class Memory:
    """What Deep OC-SORT keeps of a track's last observations."""

    states: Floats  # (2, 5, 4): the filter after the last one, and with that one as its value.
    heading_from_xy: Floats
    heading_from_s: float
    embedding: Floats | None = None
    seen_s: float | None = None


@dataclass
class TrackerState:
    rows: Annotated[NDArray[np.void], Storable] = field(default_factory=lambda: np.zeros(0, _ROW))
    time_s: float | None = None
    next_id: int = 1
    pose: Pose | None = None
    memories: dict[int, Memory] = field(default_factory=dict)  # Deep OC-SORT's, by track ID.

    def __post_init__(self) -> None:
        if self.rows.dtype.descr != _ROW.descr:
            raise ValueError("the tracks were saved with other columns")


def _usable(found: Detections, min_score: float) -> Detections:
    (kept,) = (usable(found.boxes) & (found.scores >= min_score)).nonzero()
    if len(kept) == len(found.scores):
        return found
    crops = found.crops
    return replace(
        found,
        boxes=found.boxes[kept],
        scores=found.scores[kept],
        colours=found.colours[kept],
        helmets=found.helmets[kept],
        crops=crops and {new: crops[old] for new, old in enumerate(kept.tolist()) if old in crops},
        embeddings=None if found.embeddings is None else found.embeddings[kept],
    )


class Tracker:
    """BoT-SORT with the BRS size update. All limits are in seconds, so the frame rate may vary."""

    def __init__(self, config: TrackerConfig, state: TrackerState | None = None) -> None:
        """It goes on from `state`, and keeps it up to date."""
        self._config, self._state = config, state or TrackerState()

    def update(self, detections: Detections) -> Tracks:
        """The tracks that this frame shows. Frames must come in order of time."""
        config, now_s = self._config, detections.stamp.time_s
        last_s = self._state.time_s
        is_first, before_s = last_s is None, now_s if last_s is None else last_s
        self._state.time_s = now_s
        self._forget(before_s, now_s, detections.stamp.size_wh)
        if len(rows := self._state.rows):
            config.kalman.predict(rows["state"], now_s - before_s)
        self._follow_camera(detections.stamp)
        if not (len(rows) or len(detections.scores)):  # As on most frames of most cameras.
            return Tracks.empty(detections)

        found = _usable(detections, config.min_score)
        scores, looks = found.scores, found.colours
        measured, strong = to_cxcywh(found.boxes), scores >= config.strong_score
        if config.jolt:
            recent = rows["state"][:, VALUE].compress(rows["seen_s"] == before_s, 0)
            if shift := config.jolt.shift(recent, measured.compress(strong, 0)):
                self._carry(1, shift)
        differences = colours.difference(rows["colours"], looks) if looks.any() else None
        candidates = Candidates(
            found.boxes, measured, scores, strong, differences, found.embeddings
        )
        tracks, matched = self._match(candidates, before_s)
        if differences is not None:
            dt_s = now_s - rows["seen_s"][tracks]
            shares = np.minimum(dt_s / config.colour_memory_s, 0.3) * scores[matched]
            rows["colours"][tracks] = colours.blended(
                rows["colours"][tracks], looks[matched], shares
            )
        self._correct(tracks, measured.take(matched, 0), scores[matched], now_s)
        if len(born := self._newcomers(found.boxes, scores, matched)):
            tracks = np.concatenate([tracks, len(rows) + np.arange(len(born))])
            matched = np.concatenate([matched, born])
            self._start(measured[born], scores[born], looks[born], now_s, confirmed=is_first)
        self._remember(tracks, matched, candidates)
        return self._shown(self._state.rows.take(tracks), matched, found, measured)

    def _shown(
        self, seen: NDArray[np.void], matched: Indices, found: Detections, measured: Floats
    ) -> Tracks:
        state, scores, crops = seen["state"], found.scores[matched], found.crops
        if crops is not None:
            pairs = zip(seen["id"].tolist(), matched.tolist(), strict=True)
            crops = {track_id: crops[row] for track_id, row in pairs if row in crops}
        lag = measured.take(matched, 0) - state[:, VALUE]
        return Tracks(
            found.stamp,
            seen["id"].copy(),
            seen["confirmed"].copy(),
            seen["recent_score"] >= self._config.strong_score,
            from_cxcywh(state[:, VALUE] + lag * scores[:, None] * self._config.candour),
            state[:, RATE, :2].copy(),
            scores,
            seen["colours"].copy(),
            found.helmets[matched],
            crops,
            found.sightings,
        )

    def hidden(self, shown: Boxes) -> tuple[Indices, Boxes]:
        """The IDs and predicted boxes of those who have only just gone behind one of these."""
        config, rows = self._config, self._state.rows
        unseen_s = (self._state.time_s or 0) - rows["seen_s"]
        (lately,) = (rows["confirmed"] & (unseen_s > 0) & (unseen_s <= config.hidden_s)).nonzero()
        if not len(lately):
            return lately, shown[:0]
        boxes = from_cxcywh(rows["state"][lately, VALUE])
        behind = intersections(boxes, shown).max(1, initial=0) >= config.hidden_cover * areas(boxes)
        return rows["id"][lately[behind]], boxes[behind]

    def _match(self, found: Candidates, before_s: float) -> tuple[Indices, Indices]:
        rows, step_s = self._state.rows, (self._state.time_s or 0) - before_s
        return self._config.association.match(rows, before_s - rows["seen_s"], step_s, found)

    def _remember(self, tracks: Indices, matched: Indices, found: Candidates) -> None:
        """For a tracker that keeps more of these rows' detections than the filter does."""

    def _follow_camera(self, stamp: Stamp) -> None:
        if stamp.pose:
            self._carry(*stamp.pose.since(self._state.pose, stamp.size_wh[0]))
        self._state.pose = stamp.pose

    def _carry(self, turn: complex, shift: complex) -> None:
        carry(self._state.rows["state"], turn, shift)
        if turn != 1:
            self._state.rows["size_wh"] *= abs(turn)
            self._state.rows["pace_xy"].view(complex)[:] *= turn

    def _forget(self, before_s: float, now_s: float, frame_wh: tuple[int, int]) -> None:
        config, rows = self._config, self._state.rows
        gone, times = [], zip(rows["seen_s"].tolist(), rows["confirmed"].tolist(), strict=True)
        for row, (seen_s, confirmed) in enumerate(times):
            missed, unseen_s = seen_s < before_s, now_s - seen_s
            if unseen_s > config.lost_s or (missed and not confirmed):
                gone.append(row)
            elif missed and unseen_s > config.left_s and all(frame_wh):
                box, rate = rows["state"][row, [VALUE, RATE]]
                if leaving(from_cxcywh(box).tolist(), rate[:2].tolist(), frame_wh):
                    gone.append(row)
        if gone:
            self._state.rows = np.delete(rows.view(_BYTES), gone).view(_ROW)

    def _correct(self, tracks: Indices, measured: Floats, scores: Floats, now_s: float) -> None:
        config, rows = self._config, self._state.rows
        predicted = rows["state"].take(tracks, 0)
        sure = min(1.0, config.strong_score + 0.3)
        doubt = 1 + config.doubt_gain * np.maximum(1 - scores / sure, 0)
        state = config.kalman.updated(predicted, measured, doubt)
        dt_s = now_s - rows["seen_s"][tracks]
        share = np.minimum(dt_s / config.score_memory_s, 0.5)
        recent = rows["recent_score"][tracks]
        rows["recent_score"][tracks] = recent + share * (scores - recent)
        if config.brs:
            state[:, VALUE, 2:] = config.brs.size(
                rows["size_wh"].take(tracks, 0), predicted[:, VALUE], measured, dt_s
            )
        # Boxes go astray as someone vanishes, so the hidden go on at their earlier pace.
        age_s = now_s - rows["born_s"][tracks]
        share = np.maximum(1 - np.exp(-dt_s / config.pace_memory_s), dt_s / (age_s + 1e-6))
        pace, rate = rows["pace_xy"].view(complex)[:, 0], state[:, RATE, :2].view(complex)[:, 0]
        pace[tracks] = rate + (1 - share) * (pace[tracks] - rate)
        rows["state"][:, RATE, :2] = rows["pace_xy"]
        rows["state"][tracks] = state
        rows["size_wh"][tracks] = state[:, VALUE, 2:]
        rows["seen_s"][tracks], rows["score"][tracks] = now_s, scores
        rows["confirmed"][tracks[age_s >= config.confirm_s]] = True

    def _newcomers(self, boxes: Floats, scores: Floats, matched: Indices) -> Indices:
        config = self._config
        free = scores >= config.strong_score + config.birth_margin
        free[matched] = False
        (born,) = free.nonzero()
        if len(born) and len(matched):
            cover = intersections(boxes[born], boxes[matched]).max(1) / areas(boxes[born])
            born = born[cover < config.max_birth_cover]
        return born

    def _start(
        self,
        measured: Floats,
        scores: Floats,
        looks: colours.Colours,
        now_s: float,
        confirmed: bool,
    ) -> None:
        new = np.zeros(len(measured), _ROW)
        new["state"], new["size_wh"] = self._config.kalman.start(measured), measured[:, 2:]
        new["colours"], new["score"], new["confirmed"] = looks, scores, confirmed
        new["recent_score"] = scores
        new["id"] = self._state.next_id + np.arange(len(new))
        new["born_s"] = new["seen_s"] = now_s
        self._state.next_id += len(new)
        self._state.rows = np.concatenate([self._state.rows.view(_BYTES), new.view(_BYTES)]).view(
            _ROW
        )
