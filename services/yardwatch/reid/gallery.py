"""The tracks that one area remembers: by name, identity, time and embedding."""

import heapq
import itertools
import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from yardwatch.reid.entry import Entry
from yardwatch.reid.index import ViewIndex


class Gallery:
    def __init__(self, saved: Iterable[Entry] = ()) -> None:
        self._entries: dict[str, Entry] = {}
        self._cameras: dict[str, OrderedDict[str, None]] = {}  # Names, in order of `last_s`.
        self._members: dict[str, set[str]] = {}
        self._index: ViewIndex | None = None
        self._changes: dict[str, Entry | None] = {}
        self._lags_s: dict[str, float] = {}
        self._newest_s = -math.inf
        for entry in sorted(saved, key=lambda entry: entry.last_s):
            self.put(entry)
            del self._changes[entry.name]
        self._stored = bool(self._entries or self._changes)  # Whether anyone keeps a copy.

    def get(self, name: str) -> Entry | None:
        return self._entries.get(name)

    def __getitem__(self, name: str) -> Entry:
        return self._entries[name]

    def members(self, identity: str) -> list[Entry]:
        """An identity's tracks, in the order in which they began."""
        entries = [self._entries[name] for name in self._members.get(identity, ())]
        return sorted(entries, key=lambda entry: entry.seniority)

    def since(self, time_s: float) -> Iterator[list[Entry]]:
        """For each camera, the tracks last seen at that time or later."""
        for _, names in sorted(self._cameras.items()):
            newest_first = (self._entries[name] for name in reversed(names))
            yield list(itertools.takewhile(lambda entry: entry.last_s >= time_s, newest_first))

    def last_s(self, camera: str) -> float:
        names = self._cameras.get(camera)
        return self._entries[next(reversed(names))].last_s if names else 0.0

    def latest(self, count: int) -> Iterator[tuple[str, list[Entry]]]:
        """Each camera, with the tracks that it saw last."""
        for camera, names in sorted(self._cameras.items()):
            yield camera, [self._entries[name] for name in itertools.islice(reversed(names), count)]

    def nearest(self, embedding: NDArray[np.float32], views: int) -> list[Entry]:
        """The tracks that have the nearest views."""
        if self._index is None or self._index.length != len(embedding):
            return []
        return [self._entries[name] for name in self._index.nearest(embedding, views)]

    def put(self, entry: Entry) -> None:
        name, old = entry.name, self._entries.get(entry.name)
        if entry.appearance and not (old and old.appearance is entry.appearance):
            embeddings = entry.appearance.embeddings
            self.require_length(embeddings.shape[1]).put(name, embeddings)
        if old := self._entries.get(name):
            self._leave(old)
        self._entries[name] = self._changes[name] = entry
        self._members.setdefault(entry.identity, set()).add(name)
        names = self._cameras.setdefault(entry.camera, OrderedDict())
        if not old or entry.last_s > old.last_s:
            names[name] = None
            names.move_to_end(name)
        if not old and entry.until_s is not None:
            for later in sorted(names, key=lambda name: self._entries[name].last_s):
                names.move_to_end(later)

    def __iter__(self) -> Iterator[Entry]:
        """Oldest first."""
        return iter(sorted(self._entries.values(), key=lambda entry: entry.last_s))

    def require_length(self, length: int) -> ViewIndex:
        """Drop what an embedder of another length made."""
        if self._index is None or self._index.length != length:
            self.remove([entry for entry in self._entries.values() if entry.appearance])
            self._index = ViewIndex(length)
        return self._index

    def remove(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._leave(self._entries.pop(entry.name))
            self._changes[entry.name] = None
            del self._cameras[entry.camera][entry.name]
            if not self._cameras[entry.camera]:
                del self._cameras[entry.camera]
        if self._index is not None:
            self._index.remove(entry.name for entry in entries)

    def expire(self, camera: str, time_s: float, keep_s: float, max_tracks: int) -> None:
        """Note a camera's time, and drop the tracks that are too old or too many.

        A camera that runs behind the others ages its tracks by its own time, and a silent one as
        fast as the others go on.
        """
        self._newest_s = max(self._newest_s, time_s)
        self._lags_s = {name: self._lags_s.get(name, 0.0) for name in self._cameras}
        self._lags_s[camera] = self._newest_s - time_s

        def times_left(camera: str) -> Iterator[tuple[float, str]]:
            limit_s = self._newest_s - self._lags_s[camera] - keep_s
            return ((self._entries[name].last_s - limit_s, name) for name in self._cameras[camera])

        gone: list[Entry] = []
        for left_s, name in heapq.merge(*map(times_left, self._cameras)):
            if left_s >= 0 and len(self._entries) - len(gone) <= max_tracks:
                break
            gone.append(self._entries[name])
        self.remove(gone)
        if not self._stored and len(self._changes) > len(self._entries) + max_tracks:
            self._changes = dict(self._entries)

    def take_changes(self) -> dict[str, Entry | None]:
        changes, self._changes, self._stored = self._changes, {}, True
        return changes

    def _leave(self, entry: Entry) -> None:
        self._members[entry.identity].remove(entry.name)
        if not self._members[entry.identity]:
            del self._members[entry.identity]
