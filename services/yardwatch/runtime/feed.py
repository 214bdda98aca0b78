"""Overlaps decoding with inference: a thread for each camera, and one pool for all of them."""

import queue
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from typing import Protocol

from yardwatch.core.messages import Detections, Frame, Signal
from yardwatch.runtime.abreast import Abreast
from yardwatch.runtime.inbox import Inbox

_POLL_S = 0.1
Item = tuple[Frame | Signal, Detections | None]


class Source(Protocol):
    live: bool
    duration_s: float | None

    def read(self, emit: Callable[[Frame | Signal], None], stop: threading.Event) -> None: ...


class Feed:
    """Gives each camera's messages in order, the analysed frames with their detections."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        detect: Callable[[Frame], Detections],
        workers: int,
        abreast: Collection[str] = (),
    ) -> None:
        """Recordings among `abreast` are read in step with each other."""
        self._abreast, self._in_step = Abreast(), abreast
        self.inbox = Inbox()
        self._detect, self._turn = detect, threading.Lock()
        self._results = queue.SimpleQueue[Future[Item]]()
        self._slots = threading.Semaphore(workers + 1)
        self._closing = threading.Event()
        self._threads = [self._start(self._work) for _ in range(workers)]
        self._threads += [self._start(self._read, name, source) for name, source in sources.items()]

    def items(self, stop: threading.Event) -> Iterator[Item]:
        """Yield until `stop` is set. A failure in any thread is raised here."""
        while not stop.is_set():
            try:
                result = self._results.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            item = result.result()
            self._slots.release()
            yield item

    def close(self) -> None:
        self._closing.set()
        self.inbox.close()
        self._slots.release(len(self._threads))
        for thread in self._threads:
            thread.join(timeout=5)

    def _read(self, name: str, source: Source) -> None:
        def put(message: Frame | Signal) -> None:
            if name in self._in_step and isinstance(message, Frame) and source.duration_s:
                self._abreast.wait(message.stamp, source.duration_s)
            self.inbox.put(name, message, source.live)

        try:
            source.read(put, self._closing)
        finally:
            self._abreast.leave(name)

    def _work(self) -> None:
        while True:
            with self._turn:  # So that results queue up in the order of their messages.
                # A slot comes first, so that frames wait in the inbox, where stale ones are shed.
                if not (self._slots.acquire() and (message := self.inbox.take())):
                    return
                self._results.put(result := Future[Item]())
            try:
                result.set_result(self._analyse(message))
            except Exception as error:
                result.set_exception(error)

    def _analyse(self, message: Frame | Signal) -> Item:
        if isinstance(message, Frame) and message.small is not None:
            return message, self._detect(message)
        return message, None

    def _start(self, work: Callable[..., None], *arguments: object) -> threading.Thread:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:
                failure: Future[Item] = Future()
                failure.set_exception(error)
                self._results.put(failure)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread
