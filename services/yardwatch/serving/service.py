"""What each of the six services gives the runtime."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from aiohttp import web
from aiokafka import ConsumerRecord
from google.protobuf.descriptor import ServiceDescriptor

from yardwatch.core.site import Site
from yardwatch.core.strict import hint
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.failures import NotFound
from yardwatch.serving.settings import Settings
from yardwatch.serving.topics import Topic
from yardwatch.serving.tracing import Headers
from yardwatch.v1.common_pb2 import Envelope, StateRecord

Unpack = Callable[[bytes], tuple[Envelope, Any]]


@dataclass(frozen=True, slots=True)
class Incoming:
    envelope: Envelope
    body: Any  # As its topic's `Unpack` gave it.
    headers: Headers
    record: ConsumerRecord
    is_last: bool  # In its partition, when it was fetched.


class Service:
    """A stage on the bus. `restore`, `handle`, `tick` and `snapshot` are never called at once."""

    name: ClassVar[str]
    port: ClassVar[int]  # For gRPC, by default; HTTP is 100 above.
    inputs: ClassVar[Mapping[Topic, Unpack]]  # All with one kind of key.
    descriptor: ClassVar[ServiceDescriptor]
    state_topic: ClassVar[Topic | None] = None
    saves_changes_only: ClassVar[bool] = False
    checkpoint_s: float = 5
    batch: ClassVar[int] = 256
    overlap: ClassVar[int] = 1  # How many batches may be in `handle` at once, if it keeps no state.

    def __init__(self, settings: Settings, site: Site, bus: Bus) -> None:
        self.settings, self.site, self.bus = settings, site, bus
        self.api: object = self  # Has an async method, in snake case, for each of its gRPC calls.

    def configure(self, site: Site) -> None:
        """Take a changed site file into use, or raise InvalidInput."""
        self.site = site

    async def problem(self) -> str | None:
        """What keeps it from working, Kafka aside."""
        return None

    async def restore(self, partitions: set[int], saved: Mapping[str, StateRecord]) -> None:
        """Hold these partitions and no others from now on, going on from their saved state."""

    async def handle(self, messages: list[Incoming]) -> list[Outgoing]:
        """The outputs of some messages. They count as read once Kafka has the outputs."""
        return []

    async def tick(self) -> None:
        """Called after each batch, and several times a second without any."""

    def snapshot(self, advanced: set[int]) -> Mapping[str, StateRecord | None]:
        """The state of every key in the partitions that have `advanced`, and in any others that
        it chooses; or, with `saves_changes_only`, of the keys that changed. None deletes one."""
        return {}

    def routes(self) -> list[web.RouteDef]:
        """HTTP besides /metrics."""
        return []

    async def close(self) -> None:
        pass

    def require_camera(self, name: str) -> None:
        if name not in self.site.cameras:
            raise NotFound(
                f"there is no camera {name[:200]!r}; {hint(name, self.site.cameras)}"[:999]
            )
