"""Keeps recordings of the same time in step, so that re-ID can compare their positions."""

import math
import threading
from collections.abc import Iterable

from yardwatch.core.messages import Stamp

_LEAD_S = 2.0  # A hazard that two cameras see becomes one incident only if it outlasts this.


class Abreast:
    """A still scene gives fewer frames than a busy one, and left alone would be read faster."""

    def __init__(self, cameras: Iterable[str]) -> None:
        # The times that each has yet to read. Until its first frame, they may be any.
        self._left_s = dict.fromkeys(cameras, (-math.inf, math.inf))
        self._changed = threading.Condition()

    def wait(self, stamp: Stamp, duration_s: float) -> None:
        """Until no other recording that will reach this frame's time is far behind it."""
        now_s = stamp.time_s
        with self._changed:
            self._left_s[stamp.camera] = now_s, now_s - (stamp.offset_s or 0) + duration_s
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: not any(at < now_s - _LEAD_S < end for at, end in self._left_s.values())
            )

    def leave(self, camera: str) -> None:
        with self._changed:
            self._left_s.pop(camera, None)
            self._changed.notify_all()
