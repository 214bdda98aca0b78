"""A camera's latest video, as it was encoded. It is unmasked, so it stays in memory."""

import itertools
import math
import threading
from collections import deque
from dataclasses import dataclass, field

from yardwatch.ingest.picture import Picture
from yardwatch.ingest.reel import Coded, Reel

_LATE_S = 0.5


@dataclass(slots=True)
class _Group:
    """A keyframe, and the packets up to the next."""

    reel: Reel
    began_s: float
    packets: list[Coded] = field(default_factory=list)
    size: int = 0


@dataclass(frozen=True)
class Cut:
    """The packets that it takes to decode a span, in the decoder's order and from a keyframe."""

    reel: Reel
    packets: list[Coded]
    start_s: float
    end_s: float
    size_wh: tuple[int, int]  # At its moment, before it is turned upright.


class Spool:
    """One thread adds, and any may cut."""

    def __init__(self, keep_s: float, max_mb: float, reached_s: float = math.inf) -> None:
        """`keep_s` counts back from `reached_s`, if whoever cuts has only got so far."""
        self.keep_s, self.max_mb, self.reached_s = keep_s, max_mb, reached_s
        self.latest_s = -math.inf
        self._groups, self._size, self._lock = deque[_Group](), 0, threading.Lock()

    def add(self, picture: Picture, time_s: float) -> None:
        if not (origin := picture.origin):
            return
        groups = self._groups
        with self._lock:
            self.latest_s = time_s
            if origin.own:
                origin.own.time_s = time_s
            for packet, before_s in origin.skipped:
                packet.time_s = time_s - before_s
            for packet in origin.packets:
                if packet.is_key:
                    groups.append(_Group(origin.reel, time_s))
                if groups and groups[-1].reel is origin.reel:
                    groups[-1].packets.append(packet)
                    groups[-1].size += len(packet.data)
                    self._size += len(packet.data)
            while self._size > self.max_mb * 1e6 or (
                len(groups) > 1 and groups[1].began_s < min(time_s, self.reached_s) - self.keep_s
            ):
                self._size -= groups.popleft().size

    def clear(self) -> None:
        with self._lock:
            self._groups.clear()
            self._size = 0

    def cut(self, start_s: float, moment_s: float, end_s: float) -> Cut | None:
        """As much of the span as the connection that saw the moment has left; or None."""
        with self._lock:
            # Not by its keyframe's time: that of a stream joined within a refresh is never shown.
            if not (begun := [g for g in self._groups if g.began_s <= moment_s]):
                return None
            reel = begun[-1].reel
            groups = [g for g in self._groups if g.reel is reel and g.began_s <= end_s + 1]
            first = reel.entry([group.packets[0] for group in groups], start_s)
            packets = list(itertools.chain(*(group.packets for group in groups[first:])))
        last_s = max((p.time_s for p in packets if p.time_s is not None), default=-math.inf)
        sizes_wh = [p.size_wh for p in packets if p.size_wh and p.shown_s <= moment_s]
        held = sizes_wh and last_s > moment_s - _LATE_S
        return Cut(reel, packets, start_s, end_s, sizes_wh[-1]) if held else None
