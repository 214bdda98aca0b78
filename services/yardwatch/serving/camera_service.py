"""A service that keeps state for each camera, and so must see each message exactly once."""

import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar, Generic, TypeVar

from yardwatch.core.site import Site
from yardwatch.serving import metrics, states, tracing
from yardwatch.serving.bus import Outgoing
from yardwatch.serving.codec.parts import is_future
from yardwatch.serving.service import Incoming, Service
from yardwatch.v1.common_pb2 import StateRecord

State = TypeVar("State")
_FORGET_S = 3600  # After a camera was taken out of the site.


class CameraService(Service, Generic[State]):
    state_type: ClassVar[type]
    cameras: dict[str, State]  # The stage keeps them up to date.
    _positions: dict[str, tuple[int, int]]  # The epoch and sequence that each has reached.

    @abstractmethod
    def start(self) -> None:
        """Make a stage that goes on from `cameras`."""

    @abstractmethod
    def step(self, message: Incoming, headers: tracing.Headers) -> Iterable[Outgoing]: ...

    def configure(self, site: Site) -> None:
        self.site = site
        self.start()

    async def restore(self, partitions: set[int], saved: Mapping[str, StateRecord]) -> None:
        self.cameras = states.from_records(self.state_type, saved)
        self._positions = {name: (saved[name].epoch, saved[name].sequence) for name in self.cameras}
        self._heard_at = dict.fromkeys(self.cameras, time.monotonic())
        self.start()

    async def handle(self, messages: list[Incoming]) -> list[Outgoing]:
        outputs: list[Outgoing] = []
        for message in messages:
            camera = message.envelope.camera
            position = epoch, sequence = message.envelope.epoch, message.envelope.sequence
            last = self._positions.get(camera, (0, 0))
            if position <= last and not is_future(last[0]):
                metrics.DUPLICATES.inc()
                continue
            if epoch == last[0] and sequence > last[1] + 1:
                metrics.MISSING.inc(sequence - last[1] - 1)
            self._positions[camera], self._heard_at[camera] = position, time.monotonic()
            with tracing.span(self.name, message.headers) as headers:
                outputs += self.step(message, headers)
        return outputs

    def snapshot(self, advanced: set[int]) -> dict[str, StateRecord | None]:
        assert self.state_topic
        saved: dict[str, StateRecord | None] = {}
        for name in [
            n for n in self.cameras if self.bus.partition(self.state_topic, n) in advanced
        ]:
            if name in self.site.cameras or time.monotonic() - self._heard_at[name] < _FORGET_S:
                saved[name] = states.to_record(self.cameras[name], self._positions[name])
            else:
                saved[name] = None
                del self.cameras[name], self._positions[name], self._heard_at[name]
                self.start()
        return saved
