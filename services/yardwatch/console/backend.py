"""What the console asks of a run's folder or of the services."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from yardwatch.alerting.store import Store
from yardwatch.console.site_file import SiteFile
from yardwatch.core.messages import StreamEnd, Tracks
from yardwatch.results.status import Health, View


@dataclass
class State:
    phase: Literal["waiting", "running", "finished", "stalled", "services"]
    refusal: str | None = None  # Why a changed site file is not in force.
    cameras: dict[str, Health] = field(default_factory=dict)


@dataclass
class Sighting:
    camera: str
    track_id: int
    first_s: float | None = None
    last_s: float | None = None
    recorded_id: int | None = None  # If the track had another number while it was recorded.
    span_s: tuple[float, float] = (-math.inf, math.inf)  # Outside it, the track was someone else.


class Backend(Protocol):
    """Each call blocks, and may raise NotFound, InvalidInput or Outage."""

    def store(self) -> Store | None:
        """None until a run has begun."""

    def site_file(self) -> SiteFile: ...

    def model(self) -> str:
        """The detector of the cameras that name none."""

    def state(self) -> State: ...

    def evidence(self, name: str) -> bytes | None: ...

    def view(self, camera: str) -> View:
        """Masked and blurred as evidence is."""

    def tracks(self, camera: str, tail: bool = False) -> Iterable[Tracks | StreamEnd]:
        """Those that are recorded, or only their last few seconds."""

    def sightings(self, identity: str) -> list[Sighting]: ...
