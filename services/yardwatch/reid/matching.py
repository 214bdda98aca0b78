"""Proposes which tracks are one person: by where they stand, or else by how they look."""

from collections.abc import Iterator

import numpy as np

from yardwatch.core.arrays import Floats, Indices
from yardwatch.core.matching import best_pairs
from yardwatch.reid.entry import Entry
from yardwatch.reid.gallery import Gallery
from yardwatch.reid.judge import APART_TICKS, Judge
from yardwatch.reid.ruler import APART, TOGETHER, closeness
from yardwatch.reid.trails import LENGTH, TICK_S

_RECENT_S = 2.0
_NEIGHBOURS_M = 6.0
_MIN_TICKS = 3
_MIN_LEAD = 0.4  # Over the best other pairing, in closeness times the root of the ticks shared.
_MIN_LEAD_OVER_LOOKS = 0.8
_NEUTRAL_COSINE, _COSINE_GAIN = 0.4, 1.0
_CANDIDATE_VIEWS = 40


def by_floor(
    camera: str, now_s: float, gallery: Gallery, judge: Judge
) -> Iterator[tuple[str, str, float]]:
    """Pair a camera's tracks with those of each other camera on its plane, and say since when.

    Someone who is hidden for a moment still takes part, or a neighbour would be given their match.
    """
    cameras = [[e for e in recent if e.trail] for recent in gallery.since(now_s - _RECENT_S)]
    these = [e for recent in cameras for e in recent if e.camera == camera and e.until_s is None]
    trails = [entry.trail for entry in these if entry.trail]
    if not these:
        return
    end = max(trail.end for trail in trails)
    here = np.array([trail.window(end) for trail in trails])
    for recent in cameras:
        those = [
            entry
            for entry in recent
            if entry.camera != camera and entry.first_s <= now_s and entry.until_s is None
            if entry.trail and entry.trail.plane == trails[0].plane
        ]
        if not those:
            continue
        there = np.array([entry.trail.window(end) for entry in those if entry.trail])
        rows, columns = _neighbours(here, there)
        separations = judge.ruler.between(camera, here[rows], those[0].camera, there[columns])
        ticks, means, starts = np.zeros((3, len(these), len(those)))
        ticks[rows, columns], means[rows, columns], starts[rows, columns] = _runs(separations)
        for row, column in _clear_pairs(these, those, ticks, means):
            yield these[row].name, those[column].name, (end - LENGTH + starts[row, column]) * TICK_S


def _neighbours(here: Floats, there: Floats) -> tuple[Indices, ...]:
    """The pairs of (N, LENGTH, 4) trails that ended near enough to be worth comparing."""

    def last(trails: Floats) -> Floats:
        return np.asarray(
            trails[np.arange(len(trails)), ~np.isfinite(trails[:, ::-1, 0]).argmax(1)]
        )

    (xy, errors), (other_xy, other_errors) = (last(t).view(complex).T for t in (here, there))
    reach_m = _NEIGHBOURS_M + TOGETHER * (np.abs(errors)[:, None] + np.abs(other_errors))
    return np.nonzero(np.abs(xy[:, None] - other_xy) < reach_m)


def _runs(separations: Floats) -> tuple[Floats, Floats, Floats]:
    """Since each pair was last apart: the ticks shared, their mean closeness, and the first."""
    apart = separations > APART
    later = apart[:, ::-1].cumsum(1)[:, ::-1]
    counted = np.isfinite(separations) & ((later == 0) | (later[:, :1] < APART_TICKS))
    ticks = counted.sum(1)
    means = closeness(separations).sum(1, where=counted) / np.maximum(ticks, 1)
    return ticks, means, counted.argmax(1)


def _clear_pairs(
    these: list[Entry], those: list[Entry], ticks: Floats, means: Floats
) -> Iterator[tuple[int, int]]:
    """The pairing is solved as a whole, which an offset between two calibrations hardly disturbs.

    A new pair is proposed only once every pairing without it is clearly worse. It needs twice the
    lead to displace a pair that looks more alike: companions stand closer together than two
    calibrations agree.
    """
    looks, standing = np.zeros_like(means), np.zeros(means.shape, bool)
    for row, column in np.argwhere(means > 0):
        standing[row, column] = these[row].identity == those[column].identity
        if (a := these[row].appearance) and (b := those[column].appearance):
            looks[row, column] = _COSINE_GAIN * (a.mean @ b.mean - _NEUTRAL_COSINE)
    gains, held = (means + looks) * np.sqrt(ticks), np.where(standing, looks, -np.inf)
    for row, column in zip(*best_pairs(gains), strict=True):
        if standing[row, column] or ticks[row, column] < _MIN_TICKS:
            continue
        outdone = max(held[row].max(), held[:, column].max()) > looks[row, column]
        without = gains.copy()
        without[row, column] = 0
        if _total(gains) - _total(without) >= (_MIN_LEAD_OVER_LOOKS if outdone else _MIN_LEAD):
            yield row, column


def _total(gains: Floats) -> float:
    return float(gains[best_pairs(gains)].sum())


def by_looks(entry: Entry, gallery: Gallery, judge: Judge) -> Entry | None:
    """The track that this one resembles, unless someone known to be another person does too."""
    if not entry.appearance:
        return None
    settings, own = judge.settings, gallery.members(entry.identity)
    near = gallery.nearest(entry.appearance.mean, _CANDIDATE_VIEWS)
    near = [other for other in near if other.vehicle == entry.vehicle]
    least = settings.vehicle_min_score if entry.vehicle else settings.min_score
    scores = {c: judge.score(entry, c, least) for c in near if c.identity != entry.identity}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] < least:
        return None
    theirs, bar = gallery.members(best.identity), scores[best] - settings.margin
    if not judge.may_join_by_looks(own, theirs):
        return None
    assert best.appearance
    for other in dict.fromkeys([*near, *gallery.nearest(best.appearance.mean, _CANDIDATE_VIEWS)]):
        if other.identity in (entry.identity, best.identity) or other.vehicle != entry.vehicle:
            continue
        alike = max(judge.score(other, one, bar) for one in (entry, best)) > bar
        if alike and any(judge.differ(other, member) for member in (*own, *theirs)):
            return None
    return best
