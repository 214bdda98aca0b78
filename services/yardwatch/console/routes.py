"""Which of a run's recorded tracks, and which stretches of them, were one person."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from yardwatch.console.backend import Sighting
from yardwatch.core.messages import is_stretch, stretch_name, track_name, track_of
from yardwatch.results.status import Cut

Link = tuple[str, str]  # Two names for one person.


def _stretches(camera: str, cuts: list[Cut]) -> Iterator[tuple[str, str, Sighting]]:
    """Each part of a track that was cut: its name, whom it followed, and where it is recorded."""
    since_s: dict[int, float] = {}
    for cut in sorted(cuts, key=lambda cut: cut.until_s):
        number, span_s = cut.number or cut.track_id, (since_s.get(cut.track_id, 0), cut.until_s)
        track = track_name(camera, number)
        name = track if cut.number else stretch_name(track, cut.until_s)
        yield name, cut.identity, Sighting(camera, number, None, None, cut.track_id, span_s)
        since_s[cut.track_id] = math.nextafter(cut.until_s, math.inf)
    for track_id, first_s in since_s.items():
        name = track_name(camera, track_id)
        yield name, name, Sighting(camera, track_id, span_s=(first_s, math.inf))


def sightings_of(
    identity: str, listed: list[Link], recognised: list[Link], cuts: Mapping[str, list[Cut]]
) -> list[Sighting]:
    """From identities.csv, re-ID's findings and its cuts on each of the run's cameras."""
    stretches = [stretch for camera in cuts for stretch in _stretches(camera, cuts[camera])]
    # Until its stretches have numbers, a row about a track may mean any of them.
    unclear = {track_name(n, cut.track_id) for n in cuts for cut in cuts[n] if not cut.number}
    links = defaultdict[str, set[str]](set)
    followed = ((name, person) for name, person, _ in stretches)
    for one, other in (*filter(unclear.isdisjoint, listed), *recognised, *followed):
        links[one].add(other)
        links[other].add(one)
    names, new = set[str](), {identity}
    while new:
        names |= new
        new = set[str]().union(*(links[name] for name in new)) - names
    found = {name: Sighting(*track_of(name)) for name in names if not is_stretch(name)}
    found |= {name: part for name, _, part in stretches if name in names}
    return [found[name] for name in sorted(found) if found[name].camera in cuts]
