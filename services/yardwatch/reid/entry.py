"""What is remembered of one track."""

import functools
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.messages import stretch_name, track_name
from yardwatch.reid.alignment import Alignment
from yardwatch.reid.mdrs import Gait, Halves, Looks, blended
from yardwatch.reid.trails import Trail

MAX_VIEWS = 5


@dataclass(frozen=True, eq=False)
class Appearance:
    embeddings: Halves  # (1 to MAX_VIEWS, length), unit rows.
    looks: Looks

    @functools.cached_property
    def mean(self) -> NDArray[np.float32]:
        total = self.embeddings.sum(0, np.float32)
        return np.asarray(total / max(np.linalg.norm(total), np.float32(1e-6)))

    def joined(self, new: "Appearance") -> Self:
        """With one more view. When there are too many, the one that adds least goes."""
        rows = np.vstack([self.embeddings, new.embeddings])
        looks = blended(self.looks, new.looks, 1 / len(rows))
        if len(rows) > MAX_VIEWS:
            alike = np.triu(rows.astype(np.float32) @ rows.T + 1, 1)
            rows = np.delete(rows, alike.max(1).argmax(), 0)
        return replace(self, embeddings=rows, looks=looks)


class Crossing(NamedTuple):
    """A step in which the tracker may have passed from one person to another."""

    from_s: float
    to_s: float
    doubt: float


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """A few kilobytes as JSON, and no pixels."""

    camera: str
    track_id: int
    identity: str
    first_s: float
    last_s: float
    appearance: Appearance | None = None
    gait: Gait | None = None
    trail: Trail | None = None
    beside: tuple[str, ...] = ()  # As last told in a `Recognition`.
    vehicle: bool = False
    crossings: tuple[Crossing, ...] = ()
    # When it was last seen with each track that the floor has firmly tied it to.
    bonds: dict[str, float] = field(default_factory=dict)
    alignments: dict[str, Alignment] = field(default_factory=dict)  # Here so as to be saved.
    until_s: float | None = None  # Only on a stretch cut off a track, which then took someone else.

    @property
    def track(self) -> str:
        return track_name(self.camera, self.track_id)

    @property
    def name(self) -> str:
        return self.track if self.until_s is None else stretch_name(self.track, self.until_s)

    @property
    def seniority(self) -> tuple[float, str, int]:
        """Sorts tracks by when they began."""
        return self.first_s, self.camera, self.track_id

    def gap_s(self, other: "Entry") -> float:
        """From the end of one to the start of the other; 0 or less if they were seen at once."""
        return max(self.first_s, other.first_s) - min(self.last_s, other.last_s)
