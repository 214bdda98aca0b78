"""Gives the tracks of one person one identity, across the cameras of an area."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Image
from yardwatch.core.boxes import sizes_wh, usable
from yardwatch.core.messages import CROP_WH, Recognition, Stretch, Views, track_name
from yardwatch.core.site import Site
from yardwatch.models.detector import resized
from yardwatch.reid.entry import MAX_VIEWS, Appearance, Entry
from yardwatch.reid.gallery import Gallery
from yardwatch.reid.judge import Judge, Likeness
from yardwatch.reid.linker import Linker
from yardwatch.reid.mdrs import describe
from yardwatch.reid.survey import Survey

__all__ = ["Entry", "Match", "ReidStage", "Sighting"]

_COMPARED_EVERY_S = 4.0
_EXPLAINING_TRACKS = 8


@dataclass(frozen=True, slots=True)
class Sighting:
    camera: str
    track_id: int
    first_s: float
    last_s: float


@dataclass(frozen=True, slots=True)
class Match:
    identity: str
    camera: str
    track_id: int
    time_s: float  # When the track was last seen.
    score: float
    parts: dict[str, float]


class ReidStage:
    """One area. Calls must not overlap. If `embed` raises, nothing has changed."""

    def __init__(
        self,
        site: Site,
        embed: Callable[[NDArray[np.uint8]], NDArray[np.float32]],
        saved: Iterable[Entry] = (),
        note: Callable[[Stretch], None] = lambda _: None,
    ) -> None:
        """`note` is told of each stretch that is cut off a track, and again if it is renamed."""
        self._embed, self._gallery, self._note = embed, Gallery(saved), note
        self.configure(site)

    def configure(self, site: Site) -> None:
        self._survey, self._judge = Survey(site), Judge(site, self._gallery)

    def process(self, views: Views) -> list[Recognition]:
        """The tracks, of any camera, whose identity this frame changes or the floor confirms."""
        gallery, settings = self._gallery, self._judge.settings
        camera, now_s = views.stamp.camera, views.stamp.time_s
        names = [track_name(camera, track_id) for track_id in views.ids.tolist()]
        rows = [
            row
            for row in np.flatnonzero(usable(views.boxes) & settings.enabled).tolist()
            if not (known := gallery.get(names[row])) or known.last_s < now_s
        ]
        shown = [row for row in rows if views.ids[row] in views.crops]
        crops = [views.crops[views.ids[row]] for row in shown]
        aspects = [float(height / width) for width, height in sizes_wh(views.boxes[shown])]
        fresh = dict(zip(shown, self._appearances(crops, aspects), strict=True))

        gallery.expire(camera, now_s, settings.keep_s, settings.max_tracks)
        linker, before_s = Linker(gallery, self._judge), gallery.last_s(camera)
        for row in rows:
            linker.admit(views, int(views.ids[row]))
        entries = self._survey.moved([gallery[names[row]] for row in rows], views, rows)
        for row, entry in zip(rows, entries, strict=True):
            if new := fresh.get(row):
                old = entry.appearance
                entry = replace(entry, appearance=old.joined(new) if old else new)
            gallery.put(entry)
        if rows:
            linker.match([names[r] for r in rows], [names[r] for r in rows if fresh.get(r)])
            if now_s // _COMPARED_EVERY_S != before_s // _COMPARED_EVERY_S:
                linker.compare_cameras(camera)
        renamed = [gallery[n] for n, was in linker.before.items() if gallery[n].identity != was]
        for entry in renamed:
            if entry.until_s is not None:
                self._note(Stretch(entry.camera, entry.track_id, entry.until_s, entry.identity))
        found = [self._recognition(e.name, now_s) for e in renamed if e.until_s is None]
        return found + [
            self._recognition(names[r], now_s) for r in rows if self._newly_beside(names[r])
        ]

    def search(self, crop: Image, limit: int) -> list[Match]:
        """The tracks that look most like an RGB crop of one person, best first."""
        (query,) = self._appearances([crop], [crop.shape[0] / crop.shape[1]])

        def likeness(other: Entry) -> Likeness | None:
            return None if other.vehicle else self._judge.by_looks(query, other.appearance)

        return self._best(query, limit, likeness)

    def search_track(self, camera: str, track_id: int, limit: int) -> list[Match]:
        """The other tracks that look most like this one, and that could be the same person."""
        if not (entry := self._gallery.get(track_name(camera, track_id))):
            return []

        def likeness(other: Entry) -> Likeness | None:
            return None if self._judge.differ(entry, other) else self._judge.explained(entry, other)

        return self._best(entry.appearance, limit, likeness)

    def identity(self, name: str) -> list[Sighting]:
        """The tracks of an identity, or of the one that a track of this name now has."""
        return [Sighting(e.camera, e.track_id, e.first_s, e.last_s) for e in self._members(name)]

    def forget(self, name: str) -> int:
        """Delete the tracks that `identity` lists. Someone still in view is then a stranger."""
        members = self._members(name)
        self._gallery.remove(members)
        return len(members)

    def take_changes(self) -> dict[str, Entry | None]:
        """What changed since the last call, by track name; None for a track that is gone."""
        return self._gallery.take_changes()

    def _members(self, name: str) -> list[Entry]:
        track = self._gallery.get(name)
        return self._gallery.members(track.identity if track else name)

    def _appearances(self, crops: list[Image], aspects: list[float]) -> list[Appearance | None]:
        if not crops:
            return []
        crops = [resized(crop, CROP_WH) for crop in crops]
        embeddings = self._embed(np.stack(crops)).astype(np.float16)
        self._gallery.require_length(embeddings.shape[1])
        return [
            Appearance(row[None].copy(), describe(crop, aspect)) if np.isfinite(row).all() else None
            for row, crop, aspect in zip(embeddings, crops, aspects, strict=True)
        ]

    def _nearest_members(self, entry: Entry) -> list[Entry]:
        others = [e for e in self._gallery.members(entry.identity) if e is not entry]
        return sorted(others, key=entry.gap_s)[:_EXPLAINING_TRACKS]

    def _newly_beside(self, name: str) -> bool:
        """Whether the floor now backs a match that was made by looks."""
        entry = self._gallery[name]
        return bool(entry.trail) and any(
            other.until_s is None
            and other.name not in entry.beside
            and name not in other.beside
            and self._judge.support(entry, other) > 0
            for other in self._nearest_members(entry)
        )

    def _recognition(self, name: str, now_s: float) -> Recognition:
        entry, reason = self._gallery[name], Likeness(0.0, {})
        others = self._nearest_members(entry)
        whole = [other for other in others if other.until_s is None]
        beside = tuple(other.name for other in whole if self._judge.support(entry, other) > 0)
        self._gallery.put(replace(entry, beside=beside))
        if entry.identity != entry.name:
            reasons = [self._judge.explained(entry, other) for other in others]
            reason = max(reasons, key=lambda likeness: likeness.score, default=reason)
        return Recognition(
            entry.camera,
            entry.track_id,
            entry.identity,
            now_s,
            reason.score,
            reason.parts,
            beside,
        )

    def _best(
        self, query: Appearance | None, limit: int, compare: Callable[[Entry], Likeness | None]
    ) -> list[Match]:
        if query is None or limit < 1:
            return []
        matches = [
            Match(e.identity, e.camera, e.track_id, e.last_s, likeness.score, likeness.parts)
            for e in self._gallery.nearest(query.mean, MAX_VIEWS * (limit + 2))
            if (likeness := compare(e))
        ]
        return sorted(matches, key=lambda match: -match.score)[:limit]
