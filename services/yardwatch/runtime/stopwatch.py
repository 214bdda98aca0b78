"""Adds up the process's CPU time by kind of work, for `yardwatch bench`."""

import contextlib
import threading
import time
from collections import defaultdict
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


class _Thread(threading.local):
    counted_s = 0.0


_thread, _lock, _spent_s = _Thread(), threading.Lock(), defaultdict[Work, float](float)


@contextlib.contextmanager
def timed(work: Work) -> Iterator[None]:
    """Also a decorator. What an inner one counts is not counted again."""
    began_s = time.thread_time() - _thread.counted_s
    try:
        yield
    finally:
        own_s = time.thread_time() - _thread.counted_s - began_s
        _thread.counted_s += own_s
        with _lock:
            _spent_s[work] += own_s


def spent_s() -> dict[Work, float]:
    with _lock:
        return {work: _spent_s[work] for work in Work}
