"""Sorts tracks into people again, when a match is proposed or one turns out to be wrong."""

import itertools
from collections.abc import Iterable

from yardwatch.core.messages import is_stretch
from yardwatch.reid.entry import Entry
from yardwatch.reid.judge import Judge
from yardwatch.reid.trails import TICK_S

OPEN_S = 60.0  # Tracks that ended longer ago stay together, which bounds the work.
FIRM = 3.0  # The support that makes a bond.


def bonds(entries: list[Entry]) -> dict[tuple[Entry, Entry], float]:
    """The pairs of one identity that the floor has tied, and when they were last together."""
    by_track: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        by_track.setdefault((entry.track, entry.identity), []).append(entry)
    return {
        (entry, other): time_s
        for entry in entries
        for track, time_s in entry.bonds.items()
        for other in by_track.get((track, entry.identity), ())
        if other.first_s <= time_s <= other.last_s + TICK_S
    }


def regrouped(
    entries: list[Entry], proposed: Iterable[tuple[Entry, Entry]], now_s: float, judge: Judge
) -> list[list[Entry]]:
    """Join the pairs that are proposed, share an identity or kept together, best supported first.

    No group gets two tracks that differ, so a weak link gives way to a strong one.
    """
    groups: dict[Entry, list[Entry]] = {}
    settled: dict[str, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.last_s):
        old = entry.last_s < now_s - OPEN_S
        groups[entry] = settled.setdefault(entry.identity, []) if old else []
        groups[entry].append(entry)
    latest = [entry for entry, group in groups.items() if entry is group[-1]]
    pairs = [
        (a, b)
        for a, b in itertools.combinations(latest, 2)
        if a.identity == b.identity or judge.support(a, b) >= FIRM
    ]
    tied = [pair for pair in bonds(entries) if groups[pair[0]] is not groups[pair[1]]]

    def strength(pair: tuple[Entry, Entry]) -> tuple[float, float, float]:
        a, b = pair
        support = max(FIRM * (pair in tied), judge.support(a, b))
        return support, judge.likeness(a, b).score, -max(a.first_s, b.first_s)

    for a, b in sorted(dict.fromkeys([*pairs, *tied, *proposed]), key=strength, reverse=True):
        these, those = groups[a], groups[b]
        if these is not those and not any(judge.differ(x, y) for x in these for y in those):
            these += those
            groups |= dict.fromkeys(those, these)
    return [g for entry, g in groups.items() if entry is g[0]]


def namesake(entries: Iterable[Entry]) -> Entry:
    """The first track. A stretch that was cut off one gives its name only for want of any."""
    return min(entries, key=lambda entry: (entry.until_s is not None, entry.seniority))


def identities(groups: list[list[Entry]]) -> list[str]:
    """A name for each group. An identity's name follows its first track that is still known."""
    everyone = list(itertools.chain(*groups))
    return [
        first.identity
        if first is namesake(e for e in everyone if e.identity == first.identity)
        and (first.until_s is not None or not is_stretch(first.identity))
        else first.name
        for first in map(namesake, groups)
    ]
