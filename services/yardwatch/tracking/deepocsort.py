"""Deep OC-SORT (Maggiolino et al., 2023), as the ship paper uses it, with Part-OSNet."""

import numpy as np

from yardwatch.core.arrays import Floats, Indices
from yardwatch.core.boxes import from_cxcywh, iou
from yardwatch.tracking.association import Candidates, Rounds
from yardwatch.tracking.kalman import VALUE, carry
from yardwatch.tracking.tracker import Memory, Tracker

_MIN_IOU = 0.3
_HEADING_S, _HEADING_WEIGHT = 0.1, 0.2
_LOOKS_WEIGHT, _MAX_LEAD = 0.75, 0.5
_LOOKS_MEMORY_S = 0.65  # The paper's 0.95 a frame, at 30 frames a second.
_VIRTUAL_STEPS = 4


class DeepOcSort(Tracker):
    """It trusts observations over the filter. Without embeddings it is OC-SORT.

    It shares the filter and the birth and death of tracks with the other trackers, so its times
    are in seconds, and a gap is refilled in a fixed number of steps instead of one for each frame.
    """

    def _remember(self, tracks: Indices, matched: Indices, found: Candidates) -> None:
        rows, old = self._state.rows, self._state.memories
        memories = {i: old[i] for i in rows["id"].tolist() if i in old}
        for row, column in zip(rows[tracks], matched.tolist(), strict=True):
            track_id, box = int(row["id"]), found.cxcywh[column]
            embedding = None if found.embeddings is None else found.embeddings[column].astype(float)
            memories[track_id] = self._remembered(old.get(track_id), row, box, embedding)
        self._state.memories = memories

    def _remembered(
        self, old: Memory | None, row: np.void, box: Floats, embedding: Floats | None
    ) -> Memory:
        now_s, states = float(row["seen_s"]), np.stack([row["state"]] * 2)
        states[1, VALUE] = box
        memory = Memory(states, box[:2].copy(), now_s, seen_s=now_s)
        if old:
            last_s = old.heading_from_s if old.seen_s is None else old.seen_s
            moves_on = now_s - old.heading_from_s > 2 * _HEADING_S
            memory.heading_from_xy = old.states[1, VALUE, :2] if moves_on else old.heading_from_xy
            memory.heading_from_s = last_s if moves_on else old.heading_from_s
            memory.embedding = old.embedding
        if embedding is not None and embedding.any():
            mixed = embedding.astype(np.float64)
            if old and old.embedding is not None and len(old.embedding) == len(mixed):
                # Dynamic appearance: a doubtful box is often half hidden, and counts for less.
                floor = self._config.strong_score
                trust = max(0.0, (float(row["score"]) - floor) / (1 - floor))
                share = trust * (1 - np.exp(-min(now_s - last_s, 0.2) / _LOOKS_MEMORY_S))
                mixed = old.embedding + share * (mixed - old.embedding)
            memory.embedding = mixed / np.linalg.norm(mixed)
        return memory

    def _match(self, found: Candidates, before_s: float) -> tuple[Indices, Indices]:
        rows, boxes = self._state.rows, found.boxes
        for row in rows:  # Tracks that another tracker began.
            if row["id"] not in self._state.memories:
                memory = self._remembered(None, row, row["state"][VALUE], None)
                self._state.memories[int(row["id"])] = memory
        memories = [self._state.memories[track_id] for track_id in rows["id"].tolist()]
        states = np.reshape([memory.states for memory in memories], (-1, 2, 5, 4))
        last = states[:, 1, VALUE]
        overlap = iou(from_cxcywh(rows["state"][:, VALUE]), boxes)
        gains = overlap + _HEADING_WEIGHT * found.scores * _on_course(memories, last, found.cxcywh)
        gains += _looks_gain(memories, found) * (overlap > 0)
        strong = np.tile(found.strong, len(rows))
        every = np.indices(gains.shape).reshape(2, -1)
        rounds = Rounds(every[0], every[1], (len(rows), len(boxes)))
        if rounds.play(np.maximum(gains, 1e-6).ravel(), (overlap > _MIN_IOU).ravel() & strong):
            rounds.play(iou(from_cxcywh(last), boxes).ravel() - _MIN_IOU, strong)  # Last seen.
        tracks, matched = rounds.pairs
        back = rows["seen_s"][tracks] < before_s
        for track, column in zip(tracks[back].tolist(), matched[back].tolist(), strict=True):
            self._refill(track, states[track], found.cxcywh[column])
        return tracks, matched

    def _refill(self, track: int, states: Floats, seen: Floats) -> None:
        """Run the filter again along a straight line through the gap, to undo its drift."""
        rows, kalman = self._state.rows, self._config.kalman
        state, last = states[:1], states[1:, VALUE]
        step_s = float((self._state.time_s or 0) - rows["seen_s"][track]) / _VIRTUAL_STEPS
        for step in range(1, _VIRTUAL_STEPS):
            kalman.predict(state, step_s)
            state = kalman.updated(state, last + (seen - last) * step / _VIRTUAL_STEPS, np.ones(1))
        kalman.predict(state, step_s)
        rows["state"][track] = state[0]

    def _carry(self, turn: complex, shift: complex) -> None:
        super()._carry(turn, shift)
        for memory in self._state.memories.values():
            carry(memory.states, turn, shift)
            point = turn * complex(*memory.heading_from_xy) + shift
            memory.heading_from_xy = np.array([point.real, point.imag])


def _on_course(memories: list[Memory], last: Floats, detected: Floats) -> Floats:
    """(tracks, detections): from 0.5 straight ahead to -0.5 straight behind."""
    origins = np.reshape([memory.heading_from_xy for memory in memories], (-1, 2))
    heading, bearing = (last[:, :2] - origins)[:, None], detected[:, :2] - origins[:, None]
    lengths = np.linalg.norm(heading, axis=2) * np.linalg.norm(bearing, axis=2)
    cosine = (heading * bearing).sum(2) / (lengths + 1e-6)
    return np.asarray(np.arcsin(cosine.clip(-1, 1)) / np.pi)


def _looks_gain(memories: list[Memory], found: Candidates) -> Floats:
    """Cosines, which weigh more where one track and one box stand out for each other."""
    cosines = np.zeros((len(memories), len(found.scores)))
    for row, memory in enumerate(memories if found.embeddings is not None else ()):
        assert found.embeddings is not None
        if memory.embedding is not None and len(memory.embedding) == found.embeddings.shape[1]:
            cosines[row] = found.embeddings @ memory.embedding

    def lead(table: Floats) -> Floats:
        best = np.sort(np.pad(table, ((0, 0), (2, 0))), 1)
        return np.asarray(np.minimum(best[:, -1] - best[:, -2], _MAX_LEAD))

    return cosines * (_LOOKS_WEIGHT + (lead(cosines)[:, None] + lead(cosines.T)) / 2)
