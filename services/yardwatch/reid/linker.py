"""Joins and parts identities, on the evidence of one frame."""

from dataclasses import replace

import numpy as np

from yardwatch.core.messages import Views, track_name
from yardwatch.reid import matching, swaps
from yardwatch.reid.alignment import Alignment
from yardwatch.reid.entry import Entry
from yardwatch.reid.gallery import Gallery
from yardwatch.reid.grouping import FIRM, bonds, identities, namesake, regrouped
from yardwatch.reid.judge import Judge
from yardwatch.reid.overlap import by_overlap
from yardwatch.reid.ruler import TOGETHER, closeness
from yardwatch.reid.trails import TICK_S

_REUSED_ID_S = 60.0  # No tracker waits so long for someone, so it has begun to count anew.
_LATELY_S = 8.0  # A track that ended earlier has been compared with all that it overlaps.
_MAX_BONDS = 8


class Linker:
    """A match that the floor has made firm stands. If later positions contradict it, a track has
    changed person, and is cut in two. Only if none can have is the match withdrawn.
    """

    def __init__(self, gallery: Gallery, judge: Judge) -> None:
        self._gallery, self._judge = gallery, judge
        self.before: dict[str, str] = {}  # The identities, as last told, of renamed entries.

    def admit(self, views: Views, track_id: int) -> None:
        """Start an entry for a new track, which takes its name back from any earlier one."""
        camera, now_s = views.stamp.camera, views.stamp.time_s
        name = track_name(camera, track_id)
        if known := self._gallery.get(name):
            if now_s - known.last_s <= _REUSED_ID_S:
                return
            self._gallery.remove([known])
        vehicle = track_id in views.vehicles
        self._begin(Entry(camera, track_id, name, now_s, now_s, vehicle=vehicle), known)

    def match(self, seen: list[str], shown: list[str]) -> None:
        """Of the tracks that one frame has just moved, and those that it gave a new view of."""
        gallery, judge = self._gallery, self._judge
        judge.ruler.clear()
        for name in seen:
            self._review(gallery[name])
        camera, now_s = gallery[seen[0]].camera, gallery[seen[0]].last_s
        for name, other, met_s in list(matching.by_floor(camera, now_s, gallery, judge)):
            if gallery[name].identity != gallery[other].identity:
                self._join(gallery[name], gallery[other], met_s)
        for name in shown:
            if match := matching.by_looks(gallery[name], gallery, judge):
                self._settle(self._regrouped(gallery[name], match))

    def compare_cameras(self, camera: str) -> None:
        gallery, judge = self._gallery, self._judge
        for pair in list(by_overlap(camera, gallery, judge.settings)):
            a, b = (gallery[entry.name] for entry in pair)
            sides = gallery.members(a.identity), gallery.members(b.identity)
            if a.identity != b.identity and judge.may_join_by_looks(*sides):
                self._settle(self._regrouped(a, b))

    def _review(self, entry: Entry) -> None:
        members = self._gallery.members(entry.identity)
        others = [e for e in members if e is not entry and e.last_s > entry.last_s - _LATELY_S]
        if not (apart := [other for other in others if self._judge.differ(entry, other)]):
            self._tie(entry, others)
            return
        for pair, parted_s in bonds([entry, *apart]).items():
            if entry in pair and not swaps.mispaired(*pair, parted_s, self._gallery, self._judge):
                span = parted_s - swaps.BEFORE_S, parted_s + swaps.AFTER_S
                if self._cut(dict.fromkeys(pair, span)):
                    self._review(self._gallery[entry.name])
                    return
        self._settle(self._regrouped(entry, entry))

    def _tie(self, entry: Entry, others: list[Entry]) -> None:
        tied, learnt, ruler = {}, dict[str, Alignment](), self._judge.ruler
        for other in others:
            separations, end = ruler.ticks(entry, other)
            lately = (end + 2) * TICK_S > entry.last_s and (separations[-1:] < TOGETHER).any()
            if lately and np.nansum(closeness(separations)) >= FIRM:
                tied[other.track] = (end - 1) * TICK_S
                learnt |= ruler.learn(entry, other)
        if tied:
            latest = sorted((entry.bonds | tied).items(), key=lambda bond: bond[1])[-_MAX_BONDS:]
            self._gallery.put(
                replace(entry, bonds=dict(latest), alignments=learnt or entry.alignments)
            )

    def _join(self, a: Entry, b: Entry, met_s: float) -> None:
        """Of two tracks that have been together since that time."""
        groups = self._regrouped(a, b)
        group_of = {entry: number for number, group in enumerate(groups) for entry in group}
        broken = [t for (x, y), t in bonds([*group_of]).items() if group_of[x] != group_of[y]]
        at_odds = group_of[a] != group_of[b] or broken
        # A bond that lasted while these two were together is a rival, and not a past.
        if at_odds and all(t < met_s + swaps.AFTER_S for e in (a, b) for t in e.bonds.values()):
            if self._judge.support(*(swaps.since(e, met_s) for e in (a, b))) < FIRM:
                return
            spans = {
                e: (max(e.bonds.values(), default=met_s) - swaps.BEFORE_S, met_s + swaps.AFTER_S)
                for e in (a, b)
                if e.bonds or self._judge.differ(a, b)
            }
            if self._cut(spans):
                groups = self._regrouped(self._gallery[a.name], self._gallery[b.name])
        self._settle(groups)

    def _cut(self, spans: dict[Entry, tuple[float, float]]) -> bool:
        if not (found := swaps.suspect(spans, self._gallery, self._judge)):
            return False
        earlier, later = swaps.cut(*found)
        self._gallery.put(earlier)
        self.before[earlier.name] = ""
        self._begin(later, found[0])
        return True

    def _begin(self, stranger: Entry, old: Entry | None) -> None:
        if old:
            self.before.setdefault(old.name, old.identity)
        if others := [e for e in self._gallery.members(stranger.name) if e is not old]:
            self._rename(others, namesake(others).name)
        self._gallery.put(stranger)

    def _regrouped(self, a: Entry, b: Entry) -> list[list[Entry]]:
        names = sorted({a.identity, b.identity})
        entries = [entry for name in names for entry in self._gallery.members(name)]
        return regrouped(entries, [(a, b)], a.last_s, self._judge)

    def _settle(self, groups: list[list[Entry]]) -> None:
        for group, identity in zip(groups, identities(groups), strict=True):
            self._rename(group, identity)

    def _rename(self, entries: list[Entry], identity: str) -> None:
        for entry in entries:
            if entry.identity != identity:
                self.before.setdefault(entry.name, entry.identity)
                self._gallery.put(replace(entry, identity=identity))
