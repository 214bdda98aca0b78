"""What two tracks have in common, and what rules out that they are one person."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from yardwatch.core.reid import MdrsWeights, ReidSettings
from yardwatch.core.site import Site
from yardwatch.reid import mdrs
from yardwatch.reid.entry import Appearance, Entry
from yardwatch.reid.ruler import APART, Ruler, closeness
from yardwatch.reid.trails import separation

APART_TICKS = 3  # One wild box is no proof.
_APART_SHARE = 0.4
_PARTS = tuple(MdrsWeights.model_fields)


@dataclass(frozen=True, slots=True)
class Likeness:
    score: float
    parts: dict[str, float]


def fused(parts: dict[str, Any], settings: ReidSettings) -> Any:
    """The embedding's cosine and MDRS as one score, of numbers or of arrays.

    MDRS counts here by the parts that could be measured, so that one threshold suits cameras with
    and without a floor.
    """
    measured = mdrs.mdrs(dict.fromkeys(parts, 1.0), settings.weights)
    share = settings.mdrs_share
    return (1 - share) * parts["embedding"] + share * mdrs.mdrs(parts, settings.weights) / measured


class Judge:
    def __init__(self, site: Site, known: Iterable[Entry] = ()) -> None:
        self.settings, self.ruler = site.reid, Ruler(site, known)
        # The embedder has learnt only people, so for vehicles it just proposes candidates.
        self._mdrs_alone = site.reid.model_copy(update={"mdrs_share": 1})
        self._travel_s: dict[frozenset[str], tuple[float, float]] = {}
        for link in site.links:  # Of several routes, any will do.
            times_s = *link.travel_s, *self._travel_s.get(frozenset(link.between), ())
            self._travel_s[frozenset(link.between)] = min(times_s), max(times_s)

    def by_looks(
        self,
        a: Appearance | None,
        b: Appearance | None,
        settings: ReidSettings | None = None,
        /,
        **more: float,
    ) -> Likeness:
        parts = dict(more)
        if a and b:
            looks = mdrs.look_parts([a.looks], [b.looks])
            parts |= {name: part.item() for name, part in looks.items()}
            parts["embedding"] = float(np.clip(a.mean @ b.mean, 0, 1))
        score = fused(parts, settings or self.settings) if a and b else 0.0
        return Likeness(score, {name: parts.get(name, 0.0) for name in ("embedding", *_PARTS)})

    def likeness(self, a: Entry, b: Entry) -> Likeness:
        time = mdrs.time_part(a.gap_s(b), self.settings.time_s)
        gait = mdrs.gait_parts(a.gait, b.gait)
        settings = self._mdrs_alone if a.vehicle or b.vehicle else None
        return self.by_looks(a.appearance, b.appearance, settings, time=time, **gait)

    def score(self, a: Entry, b: Entry, least: float) -> float:
        """That of `likeness`, or 0 if the embeddings alone show that it is below `least`."""
        if a.appearance and b.appearance and not a.vehicle:
            cosine = max(0.0, float(a.appearance.mean @ b.appearance.mean))
            if 1 - (1 - self.settings.mdrs_share) * (1 - cosine) < least:
                return 0.0
        return self.likeness(a, b).score

    def explained(self, a: Entry, b: Entry) -> Likeness:
        """As `likeness`, and with `floor` for tracks that were seen in the same places."""
        likeness, separations = self.likeness(a, b), self.ruler.shared(a, b)
        if not len(separations):
            return likeness
        floor = max(0.0, float(closeness(separations).mean()))
        return Likeness(1 - (1 - likeness.score) * (1 - floor), likeness.parts | {"floor": floor})

    def support(self, a: Entry, b: Entry) -> float:
        """Above 0 if they were seen in the same places, and more the longer that lasted."""
        return float(closeness(self.ruler.shared(a, b)).sum())

    def differ(self, a: Entry, b: Entry) -> bool:
        """Whether one person cannot have made both tracks."""
        gap_s = a.gap_s(b)
        if a.vehicle != b.vehicle or (a.camera == b.camera and gap_s <= 0):
            return True
        if max(gap_s, 0) < self._travel(a, b)[0]:
            return True
        if not a.trail or not b.trail or a.trail.plane != b.trail.plane:
            return False
        apart = self.ruler.shared(a, b) > APART
        if len(apart):
            lately = apart[-APART_TICKS:].all()
            return bool(apart.sum() >= APART_TICKS and (lately or apart.mean() > _APART_SHARE))
        before, after = sorted((a.trail, b.trail), key=lambda trail: trail.seen_s)
        (time_s, end), start = after.earliest(), np.array(before.place)
        reach_m = self.settings.max_speed_mps * abs(time_s - before.seen_s)
        beyond = 1 - reach_m / max(np.hypot(*(end - start)[:2]), 1e-6)
        return bool(beyond * separation(start, end, self.settings.floor_error_m) > APART)

    def may_join_by_looks(self, these: list[Entry], those: list[Entry]) -> bool:
        """Looks do not overrule the site: not its floor, nor the time that a walk takes."""
        for a, b in itertools.product(these, those):
            same_plane = a.trail and b.trail and a.trail.plane == b.trail.plane
            if self.differ(a, b) or (same_plane and a.gap_s(b) <= 0):
                return False
        latest, *others = sorted([*these, *those], key=lambda entry: entry.seniority)
        for entry in others:
            new_step = entry.identity != latest.identity
            if new_step and entry.first_s - latest.last_s > self._travel(latest, entry)[1]:
                return False
            latest = max(latest, entry, key=lambda entry: entry.last_s)
        return True

    def _travel(self, a: Entry, b: Entry) -> tuple[float, float]:
        return self._travel_s.get(frozenset((a.camera, b.camera)), (0.0, np.inf))
