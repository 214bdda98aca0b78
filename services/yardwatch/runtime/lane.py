"""Work that is done in order, beside the thread that asks for it."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from yardwatch.runtime.stopwatch import Work, timed

T = TypeVar("T")


class Lane:
    """One thread with a bounded queue. A job's failure is raised by a later call."""

    def __init__(self, name: str, room: int, work: Work) -> None:
        self._thread, self._room, self._work = ThreadPoolExecutor(1, name), room, work
        self._jobs = deque[Future[Any]]()

    @property
    def full(self) -> bool:
        self.settle(self._room)
        return len(self._jobs) >= self._room

    def submit(self, job: Callable[..., T], *arguments: object) -> Future[T]:
        """It waits while the lane is full."""
        self.settle(self._room - 1)
        self._jobs.append(future := self._thread.submit(timed(self._work)(job), *arguments))
        return future

    def settle(self, unfinished: int) -> None:
        while self._jobs and (len(self._jobs) > unfinished or self._jobs[0].done()):
            self._jobs.popleft().result()

    def close(self) -> None:
        try:
            self.settle(0)
        finally:
            self._thread.shutdown(cancel_futures=True)
