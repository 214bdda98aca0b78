"""Proposes which tracks are one person: by where they stand, or else by how they look."""

from collections.abc import Iterator

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.matching import best_pairs
from yardwatch.reid.entry import Entry
from yardwatch.reid.gallery import Gallery
from yardwatch.reid.judge import Judge, closeness
from yardwatch.reid.trails import separation

_RECENT_S = 2.0
_MIN_TICKS = 3
_MIN_LEAD = 0.4  # Over the best other pairing, in closeness times the root of the ticks shared.
_NEUTRAL_COSINE, _COSINE_GAIN = 0.4, 1.0
_CANDIDATE_VIEWS = 40


def by_floor(
    camera: str, now_s: float, gallery: Gallery, judge: Judge
) -> Iterator[tuple[str, str]]:
    """Pair a camera's tracks with those of each other camera on its plane.

    The pairing is solved as a whole, which an offset between two calibrations hardly disturbs.
    A pair is proposed only once every pairing without it is clearly worse. Someone who is hidden
    for a moment still takes part, or a neighbour would be given their match. A pair that the
    floor still allows gives way only to one that looks no less alike: companions stand closer
    together than two calibrations agree.
    """
    cameras = list(gallery.since(now_s - _RECENT_S))
    these = [e for recent in cameras for e in recent if e.camera == camera and e.trail]
    trails = [entry.trail for entry in these if entry.trail]
    if not these:
        return
    end = max(trail.end for trail in trails)
    here = np.array([trail.window(end) for trail in trails])[:, None]
    for recent in cameras:
        those = [
            entry
            for entry in recent
            if entry.camera != camera and entry.first_s <= now_s
            if entry.trail and entry.trail.plane == trails[0].plane
        ]
        if not those:
            continue
        there = np.array([entry.trail.window(end) for entry in those if entry.trail])
        votes = closeness(separation(here, there, judge.settings.floor_error_m))
        ticks = np.isfinite(votes).sum(2)
        means = np.nansum(votes, 2) / np.maximum(ticks, 1)
        looks, standing = np.zeros_like(means), np.zeros(means.shape, bool)
        for row, column in np.argwhere(means > 0):
            standing[row, column] = these[row].identity == those[column].identity
            if (a := these[row].appearance) and (b := those[column].appearance):
                looks[row, column] = _COSINE_GAIN * (a.mean @ b.mean - _NEUTRAL_COSINE)
        gains, held = (means + looks) * np.sqrt(ticks), np.where(standing, looks, -np.inf)
        for row, column in zip(*best_pairs(gains), strict=True):
            a_entry, b_entry = these[row], those[column]
            outdone = max(held[row].max(), held[:, column].max()) > looks[row, column]
            new = a_entry.identity != b_entry.identity
            if new and not outdone and ticks[row, column] >= _MIN_TICKS:
                without = gains.copy()
                without[row, column] = 0
                if _total(gains) - _total(without) >= _MIN_LEAD:
                    yield a_entry.name, b_entry.name


def _total(gains: Floats) -> float:
    return float(gains[best_pairs(gains)].sum())


def by_looks(entry: Entry, gallery: Gallery, judge: Judge) -> Entry | None:
    """The track that this one resembles, unless someone known to be another person does too."""
    assert entry.appearance
    settings, own = judge.settings, gallery.members(entry.identity)
    near = gallery.nearest(entry.appearance.mean, _CANDIDATE_VIEWS)
    near = [other for other in near if other.vehicle == entry.vehicle]
    scores = {c: judge.likeness(entry, c).score for c in near if c.identity != entry.identity}
    best = max(scores, key=scores.__getitem__, default=None)
    least = settings.vehicle_min_score if entry.vehicle else settings.min_score
    if best is None or scores[best] < least:
        return None
    theirs, bar = gallery.members(best.identity), scores[best] - settings.margin
    if not judge.may_join_by_looks(own, theirs):
        return None
    assert best.appearance
    for other in dict.fromkeys([*near, *gallery.nearest(best.appearance.mean, _CANDIDATE_VIEWS)]):
        if other.identity in (entry.identity, best.identity) or other.vehicle != entry.vehicle:
            continue
        alike = max(judge.likeness(other, one).score for one in (entry, best)) > bar
        if alike and any(judge.differ(other, member) for member in (*own, *theirs)):
            return None
    return best
