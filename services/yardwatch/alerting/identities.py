"""What re-ID has found, as far as incidents need it."""

from collections.abc import Iterable
from typing import NamedTuple

from yardwatch.core.alerts import Incident
from yardwatch.core.messages import Event, Recognition, track_name, track_of

Track = tuple[str, int]  # A camera, and an ID there.
_MAX_TRACKS, _MAX_BESIDE = 100_000, 16


class Known(NamedTuple):
    identity: str
    beside: tuple[str, ...] = ()  # As in `Recognition`, and whichever of two was recognised.


def tracks_of(event: Event) -> list[Track]:
    return [(event.camera, track_id) for track_id in event.track_ids]


def first_tracks(incident: Incident) -> list[Track]:
    return [(incident.cameras[0], track_id) for track_id in incident.track_ids]


class Identities:
    def __init__(self) -> None:
        self.known: dict[Track, Known] = {}

    def __getitem__(self, track: Track) -> Known:
        return self.known.get(track) or Known(track_name(*track))

    def add(self, found: Recognition) -> None:
        changed = {(found.camera, found.track_id): Known(found.identity, found.beside)}
        for other in map(track_of, found.beside):
            beside = dict.fromkeys([*self[other].beside, track_name(found.camera, found.track_id)])
            changed[other] = Known(found.identity, tuple(beside)[-_MAX_BESIDE:])
        for track, known in changed.items():
            self.known.pop(track, None)
            self.known[track] = known
        while len(self.known) > _MAX_TRACKS:
            del self.known[next(iter(self.known))]

    def identity(self, camera: str, track_ids: tuple[int, ...]) -> str | None:
        """Whom re-ID takes the person with these tracks for, if anyone."""
        for track in [(camera, track_id) for track_id in track_ids]:
            if (found := self[track].identity) != track_name(*track):
                return found
        return None

    def beside(self, tracks: Iterable[Track]) -> set[Track]:
        """The tracks on other cameras that the floor shows to be the same person."""
        return {
            other
            for track in tracks
            for other in map(track_of, self[track].beside)
            if self[other].identity == self[track].identity
        }

    def linked(self, tracks: Iterable[Track]) -> set[Track]:
        """These, and all that the floor ties to them from camera to camera."""
        found = set(tracks)
        while more := self.beside(found) - found:
            found |= more
        return found

    def agree(self, these: list[Track], those: list[Track]) -> bool:
        return any(self[a].identity == self[b].identity for a in these for b in those)
