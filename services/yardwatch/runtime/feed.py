"""Overlaps decoding with inference: a thread for each camera, and one pool for all of them."""

import threading
from collections.abc import Callable, Collection, Mapping
from typing import Protocol

from yardwatch.core.messages import Detections, Frame, Signal
from yardwatch.runtime.abreast import Abreast
from yardwatch.runtime.inbox import Inbox

_POLL_S, _PATIENCE_S = 0.1, 5
# Takes a message, and its detections if it was analysed. It says whether more are wanted.
Handler = Callable[[Frame | Signal, Detections | None], bool]


class Source(Protocol):
    live: bool
    duration_s: float | None

    def read(self, emit: Callable[[Frame | Signal], None], stop: threading.Event) -> None: ...


class Feed:
    """Detects side by side, and hands on one message at a time, each camera's in order.

    A worker hands on its own frame, since passing it to another thread costs as much as the rules.
    """

    def __init__(
        self,
        sources: Mapping[str, Source],
        detect: Callable[[Frame], Detections],
        cores: int,
        abreast: Collection[str] = (),
    ) -> None:
        """Recordings among `abreast` are read in step with each other."""
        self._sources, self._detect = sources, detect
        self._workers = cores + (cores > 1)  # One more, for when another waits for its turn.
        self._in_step = {n for n, s in sources.items() if n in abreast and s.duration_s}
        self._abreast = Abreast(self._in_step)
        self.inbox = Inbox()
        self._taking, self._handling = threading.Lock(), threading.Lock()
        self._latest = threading.Lock()  # Held until the message taken last has been handed on.
        self._ended, self._closing = threading.Event(), threading.Event()
        self._failures: list[BaseException] = []

    def run(self, handle: Handler, stop: threading.Event) -> None:
        """Until `handle` wants no more or `stop` is set. A failure in any thread is raised here."""
        threads = [self._start(self._work, handle) for _ in range(self._workers)]
        threads += [self._start(self._read, *named) for named in self._sources.items()]
        try:
            while not (self._ended.wait(_POLL_S) or stop.is_set()):
                pass
        finally:
            self._ended.set()
            with self._handling:  # From here on, the caller has the other stages to itself.
                self._closing.set()
            self.inbox.close()
            for thread in threads:
                thread.join(_PATIENCE_S)
        if self._failures:
            raise self._failures[0]

    def _read(self, name: str, source: Source) -> None:
        def put(message: Frame | Signal) -> None:
            if name in self._in_step and isinstance(message, Frame) and source.duration_s:
                self._abreast.wait(message.stamp, source.duration_s)
            self.inbox.put(name, message, source.live)

        try:
            source.read(put, self._closing)
        finally:
            self._abreast.leave(name)

    def _work(self, handle: Handler) -> None:
        while not self._ended.is_set():
            with self._taking:
                if not (message := self.inbox.take()):
                    return
                before, self._latest = self._latest, (own := threading.Lock())
                own.acquire()
            more = False
            try:
                found = None
                if isinstance(message, Frame) and message.small is not None:
                    found = self._detect(message)
                with before, self._handling:
                    more = not self._ended.is_set() and handle(message, found)
            except BaseException as error:
                self._failures.append(error)
            finally:
                if not more:
                    self._ended.set()
                own.release()

    def _start(self, work: Callable[..., None], *arguments: object) -> threading.Thread:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:
                if not self._closing.is_set():
                    self._failures.append(error)
                self._ended.set()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread
