"""A live camera as a source of frames: watched from outside the decoder, and reconnected."""

import contextlib
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending, Frame, Signal, StreamEnd, Tick
from yardwatch.core.site import Camera
from yardwatch.ingest.decoder import Decoder, stream_url
from yardwatch.ingest.stage import IngestStage
from yardwatch.ingest.timing import Timeline

_MAX_STUCK_READERS = 4


@dataclass(frozen=True)
class Patience:
    silence_s: float = 10  # A connection without a picture for this long is dead.
    first_retry_s: float = 0.5
    longest_retry_s: float = 10
    tick_s: float = 1


class _Connection(threading.Thread):
    """Reads until the stream ends or it is abandoned; a stuck read cannot be interrupted."""

    def __init__(self, live: "LiveCamera", emit: Callable[[Frame], None]) -> None:
        super().__init__(daemon=True, name=f"read {live.name}")
        self._live, self._emit = live, emit
        self._abandoned = False
        self._emitting = threading.Lock()
        self.heard_at = time.monotonic()
        self.stage: IngestStage | None = None
        self.problem = "the stream ended"
        self.bug: Exception | None = None

    def run(self) -> None:
        live = self._live
        try:
            with contextlib.closing(Decoder(live.url, live.patience.silence_s)) as decoder:
                timeline = Timeline(1 / decoder.fps, max_gap_s=live.patience.silence_s)
                for picture in decoder.pictures():
                    self.heard_at = time.monotonic()
                    with self._emitting:
                        if self._abandoned:
                            return
                        if self.stage is None:
                            self.stage = IngestStage(live.name, live.camera, timeline, live.now_s())
                        frame = self.stage.process(picture)
                        if frame.small is not None:
                            self._emit(frame)
        except InvalidInput as error:
            self.problem = str(error)
        except Exception as error:
            self.bug = error

    def abandon(self) -> None:
        """After this returns, no more frames are emitted."""
        with self._emitting:
            self._abandoned = True


class LiveCamera:
    live = True
    duration_s: float | None = None

    def __init__(self, name: str, camera: Camera, patience: Patience | None = None) -> None:
        self.name, self.camera, self.patience = name, camera, patience or Patience()
        self.url = stream_url(name, camera)
        self._latest_s = 0.0

    def now_s(self) -> float:
        """The host's clock, held back from running behind frames that were already sent."""
        return max(time.time(), self._latest_s + 0.001)

    def read(self, emit: Callable[[Frame | Signal], None], stop: threading.Event) -> None:
        """Emit frames while connected and ticks while not, until `stop` is set."""
        retry_s = self.patience.first_retry_s
        stuck: list[_Connection] = []
        while not stop.is_set():
            stuck = [connection for connection in stuck if connection.is_alive()]
            if len(stuck) < _MAX_STUCK_READERS:
                stuck.append(connection := self._watch(emit, stop))
                if connection.stage and connection.stage.offset_s > self.patience.longest_retry_s:
                    retry_s = self.patience.first_retry_s
            # Jitter, so that cameras behind one failed switch do not all return at once.
            until = time.monotonic() + retry_s * random.uniform(0.5, 1)
            while (left_s := until - time.monotonic()) > 0:
                if stop.wait(min(left_s, self.patience.tick_s)):
                    return
                emit(Tick(self.name, self.now_s()))
            retry_s = min(2 * retry_s, self.patience.longest_retry_s)

    def _watch(self, emit: Callable[[Frame | Signal], None], stop: threading.Event) -> _Connection:
        connection = _Connection(self, emit)
        connection.start()
        while connection.is_alive() and not stop.is_set():
            connection.join(self.patience.tick_s)
            if time.monotonic() - connection.heard_at > self.patience.silence_s:
                break
            if connection.stage is None:
                emit(Tick(self.name, self.now_s()))
        connection.abandon()
        if connection.bug:
            raise connection.bug
        if connection.stage:
            self._latest_s = connection.stage.time_s
        silent = time.monotonic() - connection.heard_at >= self.patience.silence_s
        problem = f"no picture for {self.patience.silence_s:g} s" if silent else connection.problem
        ended_s = self._latest_s if connection.stage else self.now_s()
        emit(StreamEnd(self.name, ended_s, Ending.SOURCE_LOST, problem))
        return connection
