"""Adds up the process's CPU time by kind of work, for `yardwatch bench`."""

import contextlib
import threading
import time
from collections.abc import Iterator
from enum import StrEnum


class Work(StrEnum):
    LOADING = "Loading models"
    DECODING = "Decoding"
    SCALING = "Scaling, and looking for movement"
    MODELS = "Models"
    DETECTION = "Detection, besides its models"
    TRACKING = "Tracking"
    BEHAVIOUR = "Rules"
    REID = "Re-ID, besides its model"
    EVIDENCE = "Incidents and their evidence"
    RESULTS = "Track files, console and report"


class _Thread(threading.local):
    def __init__(self) -> None:
        self.counted_s, self.began_s = 0.0, list[float | None]()


_thread, _lock = _Thread(), threading.Lock()
_accounts: list[dict[Work, float]] = []


@contextlib.contextmanager
def counting() -> Iterator[dict[Work, float]]:
    """Gives the CPU seconds as they add up. Otherwise the clock is not read, since on a busy
    machine that invites the kernel to suspend the thread while it holds the GIL."""
    _accounts.append(dict.fromkeys(Work, 0.0))
    try:
        yield _accounts[-1]
    finally:
        _accounts.pop()


class timed(contextlib.ContextDecorator):
    """Also a decorator. What an inner one counts is not counted again."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def __enter__(self) -> None:
        _thread.began_s.append(time.thread_time() - _thread.counted_s if _accounts else None)

    def __exit__(self, *_: object) -> None:
        if (began_s := _thread.began_s.pop()) is not None:
            own_s = time.thread_time() - _thread.counted_s - began_s
            _thread.counted_s += own_s
            with _lock:
                for spent_s in _accounts:
                    spent_s[self._work] += own_s
