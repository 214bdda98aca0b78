"""Finds where a tracker passed from one person to another, and cuts the track there."""

from dataclasses import replace

import numpy as np

from yardwatch.reid.entry import Crossing, Entry
from yardwatch.reid.gallery import Gallery
from yardwatch.reid.grouping import FIRM
from yardwatch.reid.judge import Judge
from yardwatch.reid.ruler import TOGETHER

BEFORE_S, AFTER_S = 3.0, 1.5  # How far a swap may lie from when the floor shows it.
_BLUR_S = 1.0  # For so long on either side of it, the track is neither person's.
_WITNESS = 4.0


def suspect(
    spans: dict[Entry, tuple[float, float]], gallery: Gallery, judge: Judge
) -> tuple[Entry, Crossing] | None:
    """The most doubtful crossing of these tracks, each within its span of time.

    A track that a third camera still agrees with is less to blame.
    """
    doubts = {}
    for entry, (from_s, to_s) in spans.items():
        witnesses = sum(
            bool((judge.ruler.shared(entry, other)[-1:] < TOGETHER).any())
            for other in gallery.members(entry.identity)
            if other not in spans and other.last_s >= to_s
        )
        for crossing in entry.crossings if entry.until_s is None else ():
            if max(from_s, entry.first_s + _BLUR_S) <= crossing.to_s and crossing.from_s <= to_s:
                doubts[entry, crossing] = crossing.doubt / (1 + _WITNESS * witnesses)
    return max(doubts, key=doubts.__getitem__, default=None)


def mispaired(a: Entry, b: Entry, parted_s: float, gallery: Gallery, judge: Judge) -> bool:
    """Whether a companion was with one of them all along, so that no swap need be supposed."""

    def support(one: Entry, other: Entry) -> float:
        return judge.support(_until(one, parted_s - BEFORE_S), other)

    enough = max(FIRM, support(a, b)) / 2
    return any(
        support(one, rival) >= enough and not judge.differ(one, rival)
        for recent in gallery.since(parted_s + AFTER_S)
        for rival in recent
        for one, other in ((a, b), (b, a))
        if rival.camera == other.camera and rival is not other
    )


def cut(entry: Entry, crossing: Crossing) -> tuple[Entry, Entry]:
    """The stretch before it, which stays who it was, and the rest, which is a stranger."""
    last_s = max(entry.first_s, crossing.from_s - _BLUR_S)
    first_s = min(entry.last_s, crossing.to_s + _BLUR_S)
    earlier = replace(
        _until(entry, last_s),
        until_s=(crossing.from_s + crossing.to_s) / 2,
        bonds={track: min(time_s, last_s) for track, time_s in entry.bonds.items()},
        crossings=(),
        alignments={},
    )
    return earlier, replace(
        since(entry, first_s),
        identity=entry.name,
        first_s=first_s,
        appearance=None,
        beside=(),
        bonds={},
    )


def since(entry: Entry, time_s: float) -> Entry:
    return replace(entry, trail=entry.trail and entry.trail.after(time_s))


def _until(entry: Entry, time_s: float) -> Entry:
    last_s = float(np.clip(time_s, entry.first_s, entry.last_s))
    return replace(entry, last_s=last_s, trail=entry.trail and entry.trail.until(last_s))
