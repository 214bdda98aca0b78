"""A live camera as a source of frames: watched from outside the decoder, and reconnected."""

import contextlib
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from yardwatch.core.camera import Camera
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending, Frame, Signal, StreamEnd, Tick
from yardwatch.ingest.decoder import Decoder, stream_url
from yardwatch.ingest.stage import IngestStage, Keeping
from yardwatch.ingest.timing import Timeline

_MAX_STUCK_READERS = 4
MAX_DRIFT_S = 30
_SHORTEST_STEP_S = 0.005


@dataclass(frozen=True)
class Patience:
    silence_s: float = 10  # A connection without a picture for this long is dead.
    first_retry_s: float = 0.5
    longest_retry_s: float = 10
    tick_s: float = 1
    keyframe_s: float = 60  # For the first picture, while packets come that need an earlier one.


class _Connection(threading.Thread):
    """Reads until the stream ends or it is abandoned; a stuck read cannot be interrupted."""

    def __init__(self, live: "LiveCamera", emit: Callable[[Frame], None]) -> None:
        super().__init__(daemon=True, name=f"read {live.name}")
        self._live, self._emit = live, emit
        self._abandoned = False
        self._emitting = threading.Lock()
        self.heard_at = self._began_at = time.monotonic()
        self.stage: IngestStage | None = None
        self.problem = "the stream ended"
        self.bug: Exception | None = None

    def run(self) -> None:
        try:
            with contextlib.closing(
                Decoder(self._live.url, self._live.patience.silence_s)
            ) as decoder:
                self._read(decoder)
        except InvalidInput as error:
            self.problem = str(error)
        except Exception as error:
            self.bug = error

    def _read(self, decoder: Decoder) -> None:
        live = self._live
        if decoder.duration_s and decoder.has_timestamps:  # Each reconnection would replay it.
            raise InvalidInput("the URL is a recording, not a live camera; download it first")
        timeline = Timeline(_SHORTEST_STEP_S, max_gap_s=live.patience.silence_s)
        decoder.on_packet = self._on_packet
        for picture in decoder.pictures(same_beat=self._same_beat):
            before, self.heard_at = self.heard_at, time.monotonic()
            # The rate that a stream claims is often wrong, so bad timestamps give way to arrival.
            timeline.step_s = max(_SHORTEST_STEP_S, self.heard_at - before)
            if not decoder.has_timestamps:
                picture = replace(picture, timestamp_s=self.heard_at)
            with self._emitting:
                if self._abandoned:
                    return
                self.stage = self.stage or IngestStage(
                    live.name, live.camera, timeline, time.time(), live.keeping
                )
                before_s, frame = self.stage.time_s, self.stage.process(picture)
                if frame.small is not None:
                    self._emit(frame)
            # A camera's clock strays by seconds a day, and would part its view from the others'.
            behind_s = time.time() - frame.stamp.time_s
            timeline.steer(behind_s, frame.stamp.time_s - before_s)
            if abs(behind_s) > MAX_DRIFT_S:  # The next connection anchors its time anew.
                raise InvalidInput(f"its time is over {MAX_DRIFT_S} s off this machine's clock")

    def _same_beat(self, earlier_s: float, later_s: float) -> bool:
        return bool(self.stage and self.stage.same_beat(earlier_s, later_s))

    def _on_packet(self) -> None:
        if self._abandoned:
            raise InvalidInput("it sends nothing that can be decoded")
        if not self.stage and time.monotonic() - self._began_at < self._live.patience.keyframe_s:
            self.heard_at = time.monotonic()

    def abandon(self) -> None:
        """After this returns, no more frames are emitted."""
        with self._emitting:
            self._abandoned = True


class LiveCamera:
    live = True
    duration_s: float | None = None

    def __init__(
        self,
        name: str,
        camera: Camera,
        patience: Patience | None = None,
        keeping: Keeping | None = None,
    ) -> None:
        self.name, self.camera, self.patience = name, camera, patience or Patience()
        self.url, self.keeping = stream_url(name, camera), keeping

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
                emit(Tick(self.name, time.time()))
            retry_s = min(2 * retry_s, self.patience.longest_retry_s)

    def _watch(self, emit: Callable[[Frame | Signal], None], stop: threading.Event) -> _Connection:
        connection = _Connection(self, emit)
        connection.start()
        while connection.is_alive() and not stop.is_set():
            connection.join(self.patience.tick_s)
            if time.monotonic() - connection.heard_at > self.patience.silence_s:
                break
            if connection.stage is None:
                emit(Tick(self.name, time.time()))
        connection.abandon()
        if connection.bug:
            raise connection.bug
        silent = time.monotonic() - connection.heard_at >= self.patience.silence_s
        problem = f"no picture for {self.patience.silence_s:g} s" if silent else connection.problem
        ended_s = connection.stage.time_s if connection.stage else time.time()
        emit(StreamEnd(self.name, ended_s, Ending.SOURCE_LOST, problem))
        return connection
